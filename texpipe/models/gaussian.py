"""The Gaussian kernel on square roots of features, and the scorer that weighs its values.

Each descriptor has its own kernel, exp(-‖√x - √y‖² / w), where w is the mean squared distance between
training rows. Fused descriptors average their kernels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers
from texpipe.evaluation.statistics import Floats
from texpipe.models.interface import Arrays, Features, Scored

Singles = NDArray[np.float32]
Distances = Sequence[Singles]  # squared, (n_queries, n_centres), for each descriptor

_NO_WIDTH = 1e-10  # below this, rounding is all that tells the training rows apart


@dataclass(frozen=True, eq=False)
class Centres:
    """The training rows that queries are compared with."""

    features: Features

    def distances(self, queries: Features | None = None) -> Distances:
        """From each query, by default from each centre."""
        found = []
        for number, (mean, centres, norms) in enumerate(self._prepared):
            own = centres if queries is None else _roots(queries[number]) - mean
            squares = own @ centres.T
            squares *= -2
            squares += norms
            squares += np.vecdot(own, own)[:, None]
            found.append(np.maximum(squares, 0, out=squares))
        return found

    @cached_property
    def _prepared(self) -> list[tuple[Singles, Singles, Singles]]:
        # About their mean, the norms are no larger than the distances, so little is lost in cancelling.
        roots = [_roots(each) for each in self.features]
        means = [each.mean(axis=0) for each in roots]
        centred = [np.subtract(each, mean, out=each) for each, mean in zip(roots, means, strict=True)]
        return [(mean, each, np.vecdot(each, each)) for mean, each in zip(means, centred, strict=True)]


class Compared(NamedTuple):
    kernel: Singles
    squares: Singles  # the distances in widths, averaged over the descriptors


def widths_of(distances: Distances) -> Floats:
    widths = np.array([each.mean(dtype=float) for each in distances])
    return np.where(widths > _NO_WIDTH, widths, 1)


def compared(distances: Distances, widths: Floats) -> Compared:
    squares = [each * (1 / width) for each, width in zip(distances, widths.tolist(), strict=True)]
    kernels = [np.exp(values := np.negative(each), out=values) for each in squares]
    return Compared(_mean(kernels), _mean(squares))


def scored(scores: Floats, squares: Singles, rows: Integers, *, classes: bool) -> Scored:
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
        return centres | {"rows": self.rows} | self.weighting._asdict()

    @classmethod
    def restore(cls, arrays: Arrays) -> KernelMachine:
        weighting = Weighting(*(arrays[name] for name in Weighting._fields))
        centres = Centres([arrays[f"features{number}"] for number in range(len(weighting.widths))])
        return cls(centres, arrays["rows"], weighting)


def _mean(arrays: list[Singles]) -> Singles:
    """Into the first of them."""
    first, *others = arrays
    for other in others:
        first += other
    if others:
        first /= len(arrays)
    return first


def _roots(features: NDArray[np.floating]) -> Singles:
    roots: Singles = np.sqrt(np.abs(features), dtype=np.float32)
    np.copysign(roots, features, out=roots, casting="same_kind")
    return roots
