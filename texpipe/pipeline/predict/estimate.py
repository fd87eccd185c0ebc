"""How well a model should do, from its training images, each scored by a model that never saw it."""

from collections.abc import Iterator, Sequence

import numpy as np

from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.evaluation.findings import some
from texpipe.evaluation.headline import class_figures, regression_figures
from texpipe.evaluation.samples import Samples
from texpipe.evaluation.statistics import Evidence, interval
from texpipe.models.calibration import UNKNOWN_SHARE
from texpipe.models.examples import Examples
from texpipe.models.interface import HeldOut
from texpipe.recipes.recipe import Json


def estimate(held_out: HeldOut | None, examples: Examples, samples: Samples) -> Json | None:
    """The figures of the clean images, which are the first of the `examples`."""
    if held_out is None or not (clean := held_out.rows < len(samples.labels)).any():
        return None
    rows, predicted = held_out.rows[clean], held_out.scored.predicted(examples.n_classes)[clean]
    truth, units = examples.targets[rows], examples.units[rows]
    n_twins = len(np.unique(samples.twins[rows]))
    figures = {
        "tested": len(rows),
        "held_out": "groups" if len(np.unique(units)) < n_twins else "images",
        "untested_classes": [
            samples.classes[each] for each in np.setdiff1d(samples.labels, samples.labels[rows])
        ],
    }
    if not examples.n_classes:
        return figures | regression_figures(truth, predicted)
    hits = (truth == predicted) / len(rows)
    evidence = Evidence(
        np.bincount(units) / len(rows), np.bincount(units, hits) * 1.0, n_twins, hits.sum(keepdims=True), 0
    )
    low, high = interval(evidence)
    return figures | class_figures(truth, predicted) | {"ci_low": 100 * low, "ci_high": 100 * high}


def in_words(figures: Json) -> str:
    if "mae" in figures:
        return ("" if figures["r2"] is None else f"R² {figures['r2']:.3f}, ") + f"MAE {figures['mae']:.4g}"
    low, high = figures.get("ci_low"), figures.get("ci_high")
    return (
        f"accuracy {figures['accuracy']:.2f}%{'' if low is None else f' ({low:.1f} to {high:.1f})'}, "
        f"balanced {figures['balanced_accuracy']:.2f}%, baseline {figures['majority_baseline']:.2f}%"
    )


def caveats(figures: Json | None, describers: Sequence[Describer]) -> Iterator[str]:
    if figures is None:
        yield (
            "No image can be held out, since no class has two different ones. So there is no estimate, and "
            "confidence and unknown are not calibrated."
        )
        return
    if untested := figures["untested_classes"]:
        yield f"The estimate leaves out classes with only one scene: {some([*map(repr, untested)])}."
    if figures["tested"] < 1 / UNKNOWN_SHARE:
        yield (
            f"With {figures['tested']} held-out images, about 1 in {figures['tested'] + 1} ordinary images "
            "or more will be called unknown."
        )
    if fitted := [each.name for each in describers if isinstance(each, Fitted)]:
        yield f"{fitted[0]} was fitted on the held-out images too, so the estimate may be a little high."
