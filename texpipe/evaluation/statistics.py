"""Votes, confidence intervals and paired tests.

An accuracy is uncertain in two ways: the test images are a sample, and so is each training set. Both are
estimated, and the less favourable estimate stands.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers

Floats = NDArray[np.float64]

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
_VOTES_AT_ONCE = 1 << 18


class Evidence(NamedTuple):
    """One accuracy, broken down in both ways. A cluster is a set of test rows that are not independent."""

    weights: Floats  # each cluster's share of the test; they sum to one
    hits: Floats  # the part of that share that was classified correctly
    n_images: int  # different images tested
    by_split: Floats  # each split's accuracy, from 0 to 1
    overlap: float  # test rows for each training row


def vote(labels: Integers) -> Integers:
    """The commonest label in each row of (n, k), nearest first. Ties go to the nearer; -1 is no neighbour."""
    if labels.shape[1] == 1:
        return labels[:, 0]
    if labels.size > _VOTES_AT_ONCE and len(labels) > 1:
        return np.concatenate([vote(half) for half in np.array_split(labels, 2)])
    rows = np.arange(len(labels))
    keys = rows[:, None] * (int(labels.max(initial=0)) + 2) + labels
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    winners: Integers = labels[rows, np.where(labels < 0, 0, counts[inverse]).argmax(axis=1)]
    return winners


def interval(evidence: Evidence) -> tuple[float, float]:
    """A 95% interval: Wilson's at the effective sample size, widened to cover the corrected resampled t's."""
    accuracy = float(evidence.by_split.mean())
    variance = float(np.square(evidence.hits - accuracy * evidence.weights).sum())
    n = 1 / float(np.square(evidence.weights).sum())
    if variance > 1e-24:  # otherwise the clusters agree, and show nothing of how alike their rows are
        n = min(accuracy * (1 - accuracy) / variance, evidence.n_images)
    centre = (accuracy + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(accuracy * (1 - accuracy) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
    spread = 0.0
    if len(evidence.by_split) > 1:
        spread = _t_critical(len(evidence.by_split) - 1) * _split_error(evidence.by_split, evidence.overlap)
    return max(0.0, min(centre - half, accuracy - spread)), min(1.0, max(centre + half, accuracy + spread))


def paired_p_value(a: Evidence, b: Evidence) -> float:
    """Two-sided, on the same test rows: the larger of McNemar's, by cluster, and the resampled t's."""
    gains = a.hits - b.hits
    gains = gains[np.abs(gains) > 1e-15]
    if not len(gains):
        return 1.0
    excess = max(abs(gains.sum()) - np.abs(gains).mean(), 0)  # with the correction for continuity
    p_value = math.erfc(excess / math.sqrt(2 * np.square(gains).sum()))
    differences = a.by_split - b.by_split
    if len(differences) > 1 and (error := _split_error(differences, a.overlap)):
        p_value = max(p_value, _t_tails(abs(differences.mean()) / error, len(differences) - 1))
    return p_value


def holm(p_values: Floats) -> Floats:
    """Adjust a family of p-values, so that the chance of any false finding stays at the nominal level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _split_error(scores: Floats, overlap: float) -> float:
    # Nadeau and Bengio's correction: splits share images, so more of them cannot shrink the error to zero.
    # It assumes large training sets. Small ones hardly overlap, and by Hoeffding's bound for U-statistics the
    # variance that they share is at most their share of the images.
    return math.sqrt((1 / len(scores) + min(overlap, 1 / overlap)) * scores.var(ddof=1))


def _t_tails(t: float, freedom: int) -> float:
    from scipy.special import stdtr  # slow to import, and one split needs no t

    return float(2 * stdtr(freedom, -t))


def _t_critical(freedom: int) -> float:
    """The t that leaves 5% in the two tails."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
