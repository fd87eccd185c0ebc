"""The metrics, and lower bounds on them from one matrix product.

Each metric is a sum of one term for each bin, which `Metric.finish` then scales. With
H = Σ(√x - √y)², the sums obey

    Σ(x - y)²/(x + y) ≥ H        Σ|x - y| ≥ H        2 Σ max(x - y, 0) ≥ H + Σx - Σy

and H, like the sum behind `l2` and `hellinger`, is a squared Euclidean distance.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import InputError, unknown

FloatArray = NDArray[Any]

LARGEST = 1e15  # sums of squares must stay within float32
_ROUNDOFF = 2.0**-24
_SLACK = 0.01  # the share of each bound that is given up to rounding
_DIRECTIONS = 64


@dataclass(frozen=True)
class Metric:
    name: str
    term: Literal["chi2", "absolute", "square", "excess"]
    scale: float = 1.0
    signed: bool = False  # whether features may be negative
    of_roots: bool = False  # whether the term is taken of the features' square roots

    def check(self, features: FloatArray, what: str, rows: NDArray[np.int64]) -> None:
        """Refuse values that this metric cannot measure; `rows` name the rows of `features`."""
        floor = -LARGEST if self.signed else 0
        if not features.size or (float(features.min()) >= floor and float(features.max()) <= LARGEST):
            return
        wide = features.astype(np.float64)
        row, column = np.argwhere(~((wide >= floor) & (wide <= LARGEST)))[0]
        value = wide[row, column]
        if not np.isfinite(value):
            remedy = "features must be finite; drop or fill that row"
        elif abs(value) > LARGEST:
            remedy = f"features must be within ±{LARGEST:g}; rescale them"
        else:
            remedy = f"{self.name} needs features that are not negative; use the metric l1 or l2"
        raise InputError(f"{what}[{rows[row]}, {column}] is {value:g}: {remedy}")

    def finish(self, sums: FloatArray) -> NDArray[np.float64]:
        """Distances from the sums of terms."""
        scaled: NDArray[np.float64] = self.scale * sums.astype(np.float64)
        return np.sqrt(scaled) if self.term == "square" else scaled


METRICS = {
    metric.name: metric
    for metric in (
        Metric("chi2", "chi2", scale=0.5),
        Metric("l1", "absolute", signed=True),
        Metric("l2", "square", signed=True),
        Metric("hellinger", "square", scale=0.5, of_roots=True),
        Metric("intersection", "excess"),
    )
}


def check_metric(name: str) -> None:
    if name not in METRICS:
        raise unknown("metric", str(name), METRICS)


def bound_factors(metric: Metric, queries: FloatArray, gallery: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Two float32 matrices such that `left @ right.T` never exceeds the computed sum of terms of a pair.

    That holds in whatever order the product is summed: the margin is the worst case of its rounding.
    """
    n_bins = queries.shape[1]
    a, b = _embedded(metric, queries), _embedded(metric, gallery)
    mass_a, mass_b = _squared_norms(a), _squared_norms(b)
    margin = 8 * (n_bins + 8) * _ROUNDOFF
    # Projecting onto a few directions can only shorten a distance, and makes the product many times cheaper.
    # It pays where the bound is loose anyway, and while the directions cost less to find than they save.
    if metric.term != "square" and 3 * _DIRECTIONS <= n_bins <= 8192 and min(len(a), len(b)) >= 512:
        directions = _main_directions(a, b)
        a, b = a @ directions, b @ directions
        # An error e in a projection costs a squared distance d at most _SLACK d / 2 + 2 e² / _SLACK.
        error = math.sqrt(_DIRECTIONS) * (n_bins + 8) * _ROUNDOFF
        margin = 8 * (_DIRECTIONS + 8) * _ROUNDOFF + 4 * error**2 / _SLACK
    weight = 1 - _SLACK
    own_a, own_b = weight * _squared_norms(a) - margin * mass_a, weight * _squared_norms(b) - margin * mass_b
    own_a -= n_bins * 2.0**-120  # terms this small may underflow
    if metric.term == "excess":
        lost = 2 * (n_bins + 8) * _ROUNDOFF  # in the two masses, which no longer cancel
        weight, own_a, own_b = (
            weight / 2,
            (own_a + (1 - lost) * mass_a) / 2,
            (own_b - (1 + lost) * mass_b) / 2,
        )
    left = np.column_stack([-2 * weight * a, own_a, np.ones_like(own_a)])
    return left, np.column_stack([b, np.ones_like(own_b), own_b])


def _embedded(metric: Metric, features: FloatArray) -> FloatArray:
    if metric.term == "square":
        return features.astype(np.float32, copy=False)
    # Raising negative values to zero brings no two of them farther apart.
    roots: FloatArray = np.sqrt(np.maximum(features, 0) if metric.signed else features, dtype=np.float32)
    return roots


def _squared_norms(rows: FloatArray) -> FloatArray:
    norms: FloatArray = np.vecdot(rows, rows)
    return norms


def _main_directions(a: FloatArray, b: FloatArray) -> FloatArray:
    """Orthonormal columns along which a sample of both sets varies most. Any others would be as safe."""
    sample = np.concatenate([a[:: len(a) // 128], b[:: len(b) // 256]])
    sample -= sample.mean(axis=0)
    sample /= np.abs(sample).max() or 1
    start = sample[:: len(sample) // _DIRECTIONS][:_DIRECTIONS]
    directions, _ = np.linalg.qr((sample.T @ (sample @ start.T)).astype(np.float64))
    return directions.astype(np.float32)
