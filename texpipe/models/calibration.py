"""From scores to a confidence and a verdict of unknown, by how the held-out training rows fared."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import InputError
from texpipe.evaluation.samples import Integers, Targets
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.interface import HeldOut, Scored

UNKNOWN_SHARE = 0.02
_FEW, _MOST_SPREAD = 5, 4


class Verdicts(NamedTuple):
    predicted: Targets
    confidence: Floats
    novelty: Floats
    unknown: NDArray[np.bool_]
    nearest: Integers  # training rows


@dataclass(frozen=True)
class Calibration:
    """For classes, the chances are softmax(slope × scores + offsets).

    For a number, the chance of an error within twice the held-out mean is σ(offsets[0] - slope × novelty).
    """

    slope: float
    offsets: Sequence[float]
    spreads: Sequence[float]  # how far apart each class's rows lie, where 1 is usual
    threshold: float  # of novelty

    def novelty(self, scored: Scored) -> Floats:
        return _relative_novelty(scored, self.spreads)

    def chances(self, scored: Scored) -> Floats:
        """Of each class, for each row."""
        return softmax(self.slope * scored.scores + self.offsets)

    def verdicts(self, scored: Scored) -> Verdicts:
        novelty = self.novelty(scored)
        if len(self.offsets) == 1:
            predicted, confidence = scored.predicted(0), _sigmoid(self.offsets[0] - self.slope * novelty)
        else:
            predicted = scored.predicted(len(self.offsets))
            confidence = self.chances(scored)[np.arange(len(predicted)), predicted]
        return Verdicts(predicted, confidence, novelty, novelty > self.threshold, scored.nearest)


def check_unknown_share(share: float) -> None:
    if not 0 <= share <= 0.5:
        raise InputError(f"the unknown share is {share:g}: expected 0 to 0.5, as in 0.02 for 2%")


def calibrate(
    held_out: HeldOut | None, examples: Examples, unknown_share: float = UNKNOWN_SHARE
) -> Calibration:
    outputs = len(examples.offset)
    if held_out is None:  # typical values, for want of evidence
        return Calibration(5.0 if examples.n_classes else 1.0, (0.0,) * outputs, (1.0,) * outputs, 1.0)
    truth, scored = examples.targets[held_out.rows], held_out.scored
    spreads = _spreads(scored.distance, truth, outputs) if examples.n_classes else (1.0,)
    # A new row is as likely to fall into each gap between these, or beyond the last.
    rank = min(math.ceil((len(truth) + 1) * (1 - unknown_share)), len(truth))
    threshold = float(np.sort(_relative_novelty(scored, spreads))[rank - 1])
    doubt = 1 / (len(truth) + 2)  # no number of right answers proves certainty
    if not examples.n_classes:
        errors = abs(scored.scores[:, 0] - truth)
        near = np.where(errors <= 2 * errors.mean(), 1 - doubt, doubt)

        def surprise(slope: float, offset: float) -> float:
            logits = offset - slope * scored.novelty
            return float(np.mean(np.logaddexp(0, logits) - near * logits))

        slope, offset = _least(surprise, (1, 2), [(1, 100), (-20, 20)])
        return Calibration(slope, (offset,), spreads, threshold)

    # Training weighed the classes alike, so a rare class is right less often than its score suggests.
    priors = np.log(np.bincount(examples.targets, minlength=examples.n_classes) + 1)
    priors -= priors.max()
    expected = (1 - doubt) * scored.scores[np.arange(len(truth)), truth] + doubt * scored.scores.mean(axis=1)
    expected_prior = float(np.mean((1 - doubt) * priors[truth] + doubt * priors.mean()))

    def cross_entropy(slope: float, share: float) -> float:
        totals = np.logaddexp.reduce(slope * scored.scores + share * priors, axis=1)
        return float(np.mean(totals - slope * expected)) - share * expected_prior

    slope, share = _least(cross_entropy, (5, 0), [(0.01, 1000), (0, 1)])
    return Calibration(slope, tuple((share * priors).tolist()), spreads, threshold)


def _spreads(distances: Floats, labels: Integers, n_classes: int) -> Sequence[float]:
    """Each class's median distance over that of all. A class with few rows is taken to be nearly usual."""
    usual, spreads = np.median(distances), np.ones(n_classes)
    for label in np.unique(labels) if usual > 0 else ():
        own = distances[labels == label]
        ratio = np.clip(np.median(own) / usual, 1 / _MOST_SPREAD, _MOST_SPREAD)
        spreads[label] = ratio ** (len(own) / (len(own) + _FEW))
    return tuple(spreads.tolist())


def _relative_novelty(scored: Scored, spreads: Sequence[float]) -> Floats:
    """What is far for a uniform material is near for a varied one."""
    return np.asarray(scored.novelty / np.take(spreads, scored.scores.argmax(axis=1)))


def softmax(logits: Floats) -> Floats:
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def _least(
    loss: Callable[[float, float], float], start: tuple[float, float], bounds: list[tuple[float, float]]
) -> list[float]:
    from scipy.optimize import minimize

    return list(minimize(lambda x: loss(*x), start, bounds=bounds, options={"gtol": 1e-7}).x.tolist())
