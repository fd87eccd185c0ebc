"""Standardising features that are no histogram."""

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import InputError
from texpipe.evaluation.neighbours import METRICS

_ROUNDING = 1e-6  # of a feature's size. One that varies less is constant


def check_signed(metric: str) -> None:
    if not METRICS[metric].signed:
        raise InputError(f"the metric {metric} is for histograms; these features need l1 or l2")


def standard_gains(training: NDArray[np.floating]) -> NDArray[np.float32]:
    """What gives each feature a deviation of one. A constant one tells nothing, and gets zero."""
    deviations = training.std(axis=0, dtype=float)
    varies = deviations > np.maximum(_ROUNDING * abs(training).max(axis=0), 1e-30)
    return np.where(varies, 1 / np.where(varies, deviations, 1), 0).astype(np.float32)
