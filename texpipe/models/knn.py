"""The vote, or the mean value, of the k nearest training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import InputError
from texpipe.evaluation.neighbours import check_metric, nearest
from texpipe.evaluation.samples import Integers, Targets
from texpipe.evaluation.statistics import Floats, vote
from texpipe.models.examples import Examples
from texpipe.models.interface import (
    Arrays,
    Classifier,
    Features,
    FeatureTable,
    HeldOut,
    Learned,
    Scored,
    Spread,
    here,
)
from texpipe.models.standard import check_signed, standard_gains

MAX_K = 1000
MAX_VALUES = 1 << 27  # of the features that a model keeps
_RIVALS = 24  # neighbours among which the nearest of each other class is looked for
_SAMPLE = 64  # rows whose distances give a descriptor's scale
_SAMPLE_VALUES = 1 << 24  # from which features are standardised
_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class Knn(Classifier):
    name = "knn"

    k: int | None = None  # by default what -k says, or 1
    metric: str | None = None  # by default what --metric says, or the descriptor's own

    def __post_init__(self) -> None:
        if self.k is not None and not 1 <= self.k <= MAX_K:
            raise InputError(f"k is {self.k}: expected 1 to {MAX_K}")
        if self.metric is not None:
            check_metric(self.metric)

    @property
    def settings(self) -> tuple[int, str]:
        return self.k or 1, self.metric or "chi2"

    def check_enough(self, rows: int) -> None:
        if rows < self.settings[0]:
            raise InputError(f"k is {self.k}, but a split has only {rows} training images")

    def scales(self, table: FeatureTable) -> Floats:
        """For each feature, the factor that gives every descriptor an equal part in the distance.

        The parts add up to about one between two training rows.
        """
        metric, scales = self.settings[1], []
        sample = _evenly(table, _SAMPLE if all(table.histograms) else _SAMPLE_VALUES // table.n_bins)
        for features, is_histogram in zip(sample.read(), table.histograms, strict=True):
            if not is_histogram:
                check_signed(metric)
            gains = np.ones(features.shape[1], np.float32) if is_histogram else standard_gains(features)
            few = features[:: -(-len(features) // _SAMPLE)] * gains
            mean = nearest(few, few, len(few), metric)[1].mean() * len(table.histograms) or 1
            scales.append(
                gains / mean ** (2 if metric == "hellinger" else 1)
            )  # others grow with the features
        return np.concatenate(scales, dtype=float)

    def learn(self, table: FeatureTable, examples: Examples, spread: Spread = here) -> Learned:
        self.check_enough(len(table))
        if len(table) * table.n_bins > MAX_VALUES:
            raise InputError(
                f"a knn model keeps its training rows, and at most {MAX_VALUES // table.n_bins:,} of these; "
                f"there are {len(table):,}, so use --classifier kernel"
            )
        scales = self.scales(table)
        features, tests, parts = side_by_side(table.read(), scales), [], []

        def gallery(rows: Integers | slice) -> Gallery:
            kept = np.arange(len(table))[rows]
            return Gallery(self, features[rows], kept, examples.targets[rows], examples.n_classes, scales)

        for train, test in examples.folds(_FOLDS):
            tests.append(test)
            parts.append(gallery(train).score_scaled(features[test]))
        held_out = HeldOut(np.concatenate(tests), Scored.joined(parts)) if tests else None
        return Learned(gallery(slice(None)), held_out, {})

    def restore(self, arrays: Arrays) -> Gallery:
        kept = arrays["features"], arrays["rows"], arrays["targets"]
        return Gallery(self, *kept, int(arrays["n_classes"]), arrays["scales"])


def side_by_side(features: Features, scales: Floats) -> NDArray[np.float32]:
    """Fused descriptors as one row each."""
    rows = np.concatenate(features, axis=1, dtype=np.float32)
    return np.multiply(rows, scales.astype(np.float32), out=rows)


def _evenly(table: FeatureTable, most: int) -> FeatureTable:
    return table.take(np.arange(0, len(table), -(-len(table) // most)))


def verdict(neighbours: Targets) -> Targets:
    """From the targets of each row's k neighbours, nearest first."""
    return neighbours.mean(axis=1) if neighbours.dtype.kind == "f" else vote(neighbours)


@dataclass(frozen=True, eq=False)
class Gallery:
    method: Knn
    features: NDArray[np.float32]  # already side by side
    rows: Integers
    targets: Targets
    n_classes: int
    scales: Floats

    def score(self, features: Features) -> Scored:
        return self.score_scaled(side_by_side(features, self.scales))

    def score_scaled(self, queries: NDArray[np.float32]) -> Scored:
        k, metric = self.method.settings
        found, distances = nearest(queries, self.features, min(max(k, _RIVALS), len(self.rows)), metric)
        targets = self.targets[found]
        scores = self._scores(targets, distances, k) if self.n_classes else verdict(targets[:, :k])[:, None]
        return Scored(scores, self.rows[found[:, 0]], distances[:, 0], distances[:, 0])

    def arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items() if name != "method"}

    def _scores(self, labels: Integers, distances: Floats, k: int) -> Floats:
        """A class's share of the votes, and how near its nearest row is beside the nearest of all."""
        rows, ratios = np.arange(len(labels)), (distances[:, :1] + 1e-12) / (distances + 1e-12)
        scores = np.tile(ratios[:, -1:], self.n_classes)
        np.maximum.at(scores, (rows[:, None], labels), ratios)
        if k > 1:
            scores /= 2 * k
            np.add.at(scores, (rows[:, None], labels[:, :k]), 1 / k)
        scores[rows, verdict(labels[:, :k])] += 1e-9  # equal distances go to the first row
        return scores
