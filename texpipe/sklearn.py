"""Descriptors and the exact neighbour search as scikit-learn estimators. Needs `texpipe[sklearn]`."""

import os
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.interface import Describer, in_a_batch
from texpipe.descriptors.registry import DEFAULT, descriptor
from texpipe.errors import InputError
from texpipe.evaluation.neighbours import METRICS, check_metric, nearest
from texpipe.evaluation.statistics import vote
from texpipe.recipes import road
from texpipe.recipes.recipe import Recipe

__all__ = ["NeighboursClassifier", "TextureFeatures"]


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
        for index, item in enumerate(_images(X)):
            with in_a_batch(index), road.opened(item, None, [recipe]) as image:
                rows.append(road.row_of(recipe, image))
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
