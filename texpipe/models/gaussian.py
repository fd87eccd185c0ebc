"""The Gaussian kernel, and the scorer that weighs its values.

Each descriptor has its own kernel, exp(-‖x - y‖² / w), where w is the mean squared distance between training
rows. Its x is the square root of a histogram, or else the standardised features. Fused descriptors average
their kernels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers
from texpipe.evaluation.statistics import Floats
from texpipe.models.interface import Arrays, Features, FeatureTable, Scored
from texpipe.models.standard import standard_gains

Reals = NDArray[np.floating[Any]]  # as precise as the features: float32, if they come from a store
Distances = Sequence[Reals]  # squared, (n_queries, n_centres), for each descriptor

_ENOUGH_FOR_A_MEAN = 256  # rows
_FAR = 1e12  # deviations, whose squares still add up in float32
_NO_WIDTH = 1e-10  # below this, rounding is all that tells the training rows apart


@dataclass(frozen=True, eq=False)
class Centres:
    """The training rows that queries are compared with."""

    features: Features
    histograms: Sequence[bool]

    @classmethod
    def of(cls, table: FeatureTable) -> Centres:
        return cls(table.read(), table.histograms)

    def __reduce__(self) -> tuple[Any, ...]:
        return Centres, (self.features, self.histograms)  # without what is prepared, which is as large again

    def distances(self, queries: Features | None = None) -> Distances:
        """From each query, by default from each centre."""
        found = []
        for number, (space, centres, norms) in enumerate(self._prepared):
            own = centres if queries is None else space.points(queries[number])
            squares = own @ centres.T
            squares *= -2
            squares += norms
            squares += np.vecdot(own, own)[:, None]
            found.append(np.maximum(squares, 0, out=squares))
        return found

    @cached_property
    def _prepared(self) -> list[tuple[_Space, Reals, Reals]]:
        spaces = list(map(_Space.of, self.features, self.histograms, strict=True))
        points = [space.points(each) for space, each in zip(spaces, self.features, strict=True)]
        return [(space, each, np.vecdot(each, each)) for space, each in zip(spaces, points, strict=True)]


class _Space(NamedTuple):
    """About their mean, the norms of points are no larger than their distances, so little cancels."""

    mean: Reals
    gains: Reals | None  # None for a histogram

    @classmethod
    def of(cls, training: Reals, is_histogram: bool) -> _Space:
        if is_histogram:
            return cls(_roots(training[:: -(-len(training) // _ENOUGH_FOR_A_MEAN)]).mean(axis=0), None)
        return cls(training.mean(axis=0, dtype=float).astype(training.dtype), standard_gains(training))

    def points(self, features: Reals) -> Reals:
        if self.gains is not None:
            return np.clip((features - self.mean) * self.gains, -_FAR, _FAR)
        roots = _roots(features)
        return np.subtract(roots, self.mean, out=roots)


class Compared(NamedTuple):
    kernel: Reals
    squares: Reals  # the distances in widths, averaged over the descriptors


def widths_of(distances: Distances) -> Floats:
    widths = np.array([each.mean(dtype=float) for each in distances])
    return np.where(widths > _NO_WIDTH, widths, 1)


def compared(distances: Distances, widths: Floats) -> Compared:
    squares = [each * (1 / width) for each, width in zip(distances, widths.tolist(), strict=True)]
    kernels = [np.exp(values := np.negative(each), out=values) for each in squares]
    return Compared(_mean(kernels), _mean(squares))


def scored(scores: Floats, squares: Reals, rows: Integers, *, classes: bool) -> Scored:
    """Novelty is the distance to the nearest centre, times that from the scores to a class's ideal ones.

    The second alone misses some other materials, and the first a new class that lies among the known ones.
    """
    nearest = squares.argmin(axis=1)
    distance = np.sqrt(squares[np.arange(len(squares)), nearest], dtype=float)
    misfit = np.sqrt(np.maximum(np.vecdot(scores, scores) - 2 * scores.max(axis=1) + 1, 0)) if classes else 1
    return Scored(scores, rows[nearest], distance, distance * misfit)


class Weighting(NamedTuple):
    """Scores are `kernel @ weights + bias`. A regression has one column, and classes at least two."""

    widths: Floats
    weights: Floats
    bias: Floats

    def score(self, distances: Distances, rows: Integers) -> Scored:
        kernel, squares = compared(distances, self.widths)
        return scored(kernel @ self.weights + self.bias, squares, rows, classes=len(self.bias) > 1)


@dataclass(frozen=True, eq=False)
class KernelMachine:
    centres: Centres
    rows: Integers
    weighting: Weighting

    def score(self, features: Features) -> Scored:
        return self.weighting.score(self.centres.distances(features), self.rows)

    def arrays(self) -> Arrays:
        centres = {f"features{number}": each for number, each in enumerate(self.centres.features)}
        return (
            centres
            | {"rows": self.rows, "histograms": np.array(self.centres.histograms)}
            | self.weighting._asdict()
        )

    @classmethod
    def restore(cls, arrays: Arrays) -> KernelMachine:
        weighting = Weighting(*(arrays[name] for name in Weighting._fields))
        features = [arrays[f"features{number}"] for number in range(len(weighting.widths))]
        return cls(Centres(features, arrays["histograms"].tolist()), arrays["rows"], weighting)


def _mean(arrays: list[Reals]) -> Reals:
    """Into the first of them."""
    first, *others = arrays
    for other in others:
        first += other
    if others:
        first /= len(arrays)
    return first


def _roots(features: Reals) -> Reals:
    roots: Reals = np.sqrt(np.abs(features))
    np.copysign(roots, features, out=roots)
    return roots
