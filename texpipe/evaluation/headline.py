"""The figures of one outcome."""

from functools import partial
from typing import Any

import numpy as np

from texpipe.evaluation.findings import groups_on_both_sides
from texpipe.evaluation.marks import Marker, Marks
from texpipe.evaluation.samples import Integers, Targets
from texpipe.evaluation.statistics import interval


def headline(marks: Marks, marker: Marker) -> dict[str, Any]:
    leaks = marker.leaks(marks)
    shared, groups = groups_on_both_sides(marker.samples, marks.splits)
    figures = {
        "splits": len(marks.splits),
        "tested": np.count_nonzero(np.bincount(marks.rows)),
        "duplicates": np.count_nonzero(np.bincount(marks.rows[leaks])),
        "groups": groups,
        "groups_on_both_sides": shared,
    }
    if marker.samples.values is not None:
        return figures | regression_figures(marks.truth, marks.predicted)
    accuracies = 100 * marks.by_trial(marks.merits)
    honest, hits = marks.by_trial((~leaks).astype(float)), marks.by_trial(marks.merits * ~leaks)
    low, high = interval(marker.evidence(marks, marker.clusters(marks)))
    return (
        figures
        | _classes(marks, marker)
        | {
            "accuracy": accuracies.mean(),
            "accuracy_without_twins": (100 * (hits[honest > 0] / honest[honest > 0])).mean()
            if honest.any()
            else None,
            "std": accuracies.std(ddof=1) if len(accuracies) > 1 else 0.0,
            "ci_low": min(100 * low, accuracies.mean()),
            "ci_high": max(100 * high, accuracies.mean()),
        }
    )


def regression_figures(
    truth: Targets, predicted: Targets, counts: Integers | None = None
) -> dict[str, float | None]:
    """Over all predictions together, since one split's test images may all have the same value."""
    mean = partial(np.average, weights=counts)
    errors, spread = predicted - truth, float(mean((truth - mean(truth)) ** 2))
    return {
        "r2": 1 - float(mean(errors**2)) / spread if np.ptp(truth) else None,
        "mae": float(mean(abs(errors))),
    }


def class_figures(
    truth: Targets, predicted: Targets, counts: Integers | None = None
) -> dict[str, float | None]:
    """Accuracies in percent, of predictions that each count once, or as often as `counts` says."""
    label = np.unique(truth, return_inverse=True)[1]
    sizes = np.bincount(label, counts)
    hits = np.bincount(label, (truth == predicted) * (1 if counts is None else counts))
    return {
        "accuracy": 100 * float(hits.sum() / sizes.sum()),
        "balanced_accuracy": 100 * float(np.mean(hits / sizes)),
        "majority_baseline": 100 * float(sizes.max() / sizes.sum()),
    }


def _classes(marks: Marks, marker: Marker) -> dict[str, Any]:
    labels, first = marker.samples.labels, marks.splits[0]
    trained = np.bincount(labels[first.train], minlength=len(marker.samples.classes))
    untrained = np.unique(labels[first.test][trained[labels[first.test]] == 0])
    trained[marks.truth] = 0
    counts = {"untested_classes": np.count_nonzero(trained), "untrained_classes": len(untrained)}
    return class_figures(marks.truth, marks.predicted) | counts
