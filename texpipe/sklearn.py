"""Descriptors and classifiers as scikit-learn estimators. Needs `texpipe[sklearn]`."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.interface import Describer, in_a_batch
from texpipe.descriptors.registry import DEFAULT, descriptor
from texpipe.errors import InputError
from texpipe.evaluation.neighbours import METRICS, check_metric, nearest
from texpipe.evaluation.samples import Samples
from texpipe.evaluation.statistics import vote
from texpipe.models.calibration import UNKNOWN_SHARE, calibrate, check_unknown_share
from texpipe.models.examples import Examples
from texpipe.models.interface import InMemory, Scored, score_all
from texpipe.models.ridge import KernelRidge
from texpipe.recipes import road
from texpipe.recipes.queue import rows_of
from texpipe.recipes.recipe import Recipe

__all__ = ["KernelClassifier", "KernelRegressor", "NeighboursClassifier", "TextureFeatures"]


class TextureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns images into the float32 features of the descriptor that `spec` names.

    X is a sequence of arrays or paths, whose sizes may differ, or one array (n, height, width[, channels]).
    A fitted descriptor learns from the images and labels given to `fit`, and is then `descriptor_`.
    """

    def __init__(self, spec: str = DEFAULT) -> None:
        self.spec = spec

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        described = descriptor(self.spec)
        if isinstance(described, Fitted):
            labels = None if y is None else np.ravel(y).tolist()
            described = described.fit_by(partial(_samples, described), _images(X), labels)
        self.descriptor_: Describer = described
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        recipe, rows = Recipe(self.descriptor_), []

        def opened() -> Iterator[Any]:
            for index, item in enumerate(_images(X)):
                with in_a_batch(index), road.opened(item, None, [recipe]) as image:
                    yield image

        for index, row in enumerate(rows_of(recipe, opened())):
            if isinstance(row, Exception):
                with in_a_batch(index):
                    raise row
            rows.append(row)
        return np.array(rows, np.float32).reshape(len(rows), self.descriptor_.n_bins)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.descriptor_.bin_labels(), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class NeighboursClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Exact k-NN under any of texpipe's metrics. Tied votes go to the class of the nearer neighbour."""

    def __init__(self, n_neighbors: int = 1, metric: str = "chi2") -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_metric(self.metric)
        self._gallery, y = validate_data(self, X, y)
        if not METRICS[self.metric].signed:
            check_non_negative(self._gallery, f"the metric {self.metric}")
        check_classification_targets(y)
        self.classes_, self._labels = np.unique(y, return_inverse=True)
        return self

    def kneighbors(self, X: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Distances and then indices, in scikit-learn's order; both are (n, n_neighbors)."""
        check_is_fitted(self)
        queries = validate_data(self, X, reset=False)
        indices, distances = nearest(queries, self._gallery, self.n_neighbors, self.metric)
        return distances, indices

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        _, indices = self.kneighbors(X)
        predicted: NDArray[Any] = self.classes_[vote(self._labels[indices])]
        return predicted

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's share of the votes."""
        _, indices = self.kneighbors(X)
        votes = np.zeros((len(indices), len(self.classes_)))
        np.add.at(votes, (np.arange(len(indices))[:, None], self._labels[indices]), 1)
        return votes / self.n_neighbors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.metric in METRICS and not METRICS[self.metric].signed
        return tags


class _Kernel(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, ridge: float | None = None, *, standardise: bool = False, unknown_share: float = UNKNOWN_SHARE
    ) -> None:
        self.ridge = ridge
        self.standardise = standardise
        self.unknown_share = unknown_share

    def novelty(self, X: ArrayLike) -> NDArray[np.float64]:
        """Higher is stranger. A row past `threshold_` is unknown."""
        scored = self._scored(X)
        return self._calibration.novelty(scored)

    def _learn(self, X: NDArray[Any], labels: NDArray[Any], values: Any, groups: ArrayLike | None) -> Self:
        check_unknown_share(self.unknown_share)
        check_consistent_length(X, groups)
        codes = None if groups is None else np.unique(np.ravel(groups), return_inverse=True)[1]
        first: dict[int, int] = {}
        copies = np.array([first.setdefault(hash(row.tobytes()), n) for n, row in enumerate(X)])
        classes = ("",) * (labels.max() + 1)
        examples = Examples.of(Samples(labels, classes, codes, (), copies, copies, values=values))
        learned = KernelRidge(ridge=self.ridge).learn(InMemory([X], [not self.standardise]), examples)
        self._scorer = learned.scorer
        self._calibration = calibrate(learned.held_out, examples, self.unknown_share)
        self.ridge_, self.threshold_ = learned.chosen["ridge"], self._calibration.threshold
        return self

    def _scored(self, X: ArrayLike) -> Scored:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        return score_all(self._scorer, InMemory([rows], [not self.standardise]))


class KernelClassifier(ClassifierMixin, _Kernel):  # type: ignore[misc]
    """The classifier `kernel`, on rows of features.

    The `ridge` is by default chosen by holding out each row, or each group, and is then `ridge_`. Set
    `standardise` for features that are no histogram. About `unknown_share` of ordinary rows get a `novelty`
    past `threshold_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, y = validate_data(self, X, y, dtype=np.float64, copy=True)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has one class: expected at least two")
        return self._learn(rows, labels, None, groups)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The best class when all weigh alike, so that a rare one is not drowned."""
        best = self._scored(X).scores.argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Calibrated on the held-out rows. Unlike `predict`, these allow for how common each class is."""
        scored = self._scored(X)
        return self._calibration.chances(scored)


class KernelRegressor(RegressorMixin, _Kernel):  # type: ignore[misc]
    """`kernel` for a number, with the parameters of `KernelClassifier`."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, values = validate_data(self, X, y, dtype=np.float64, copy=True, y_numeric=True)
        return self._learn(rows, np.zeros(len(rows), int), values.astype(float), groups)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        return self._scored(X).scores[:, 0]


def _images(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike) or getattr(X, "ndim", None) == 2:
        raise InputError(
            "X is one path or a 2-D table: expected a sequence of images or paths, as in [image], "
            "or an array (n, height, width)"
        )
    return list(X)


def _samples(method: Fitted, item: Any, index: int, class_size: int) -> list[Model]:
    with road.opened(item, None, [Recipe(method)]) as image:
        return road.samples_of(method, image, index, class_size)
