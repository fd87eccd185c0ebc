"""`texpipe evaluate`: scan, extract, fit, add noise, classify, and save."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from texpipe.catalog.experiment import Experiment
from texpipe.cluster.connect import Cluster
from texpipe.errors import InputError
from texpipe.evaluation.findings import measurements
from texpipe.evaluation.results import Results, collect
from texpipe.noise import Noise
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.classify import classify
from texpipe.pipeline.evaluate.design import design_of
from texpipe.pipeline.evaluate.plan import PlannedTrial, plan
from texpipe.pipeline.evaluate.preparing import fit_on, prepare
from texpipe.pipeline.evaluate.provenance import provenance
from texpipe.pipeline.extract.run import unfitted
from texpipe.pipeline.failures import LISTED_FAILURES
from texpipe.pipeline.monitor import Monitor
from texpipe.pixels import Pixels
from texpipe.recipes.recipe import Recipe
from texpipe.report.summary import caveats
from texpipe.store.segments import Rows
from texpipe.store.state import Json


@dataclass(frozen=True)
class Evaluation:
    results: Results
    picture: Callable[[int, str | None, float | None], Pixels | None]
    classes: tuple[str, ...]  # of all the images, tested or not; none in a regression

    def as_json(self) -> Json:
        results = self.results
        return {
            "results": results.summary.to_pylist(),
            "caveats": caveats(results),
            "failed": len(results.failures),
            "failures": results.failures.slice(0, LISTED_FAILURES).to_pylist(),
            "provenance": results.provenance,
        }


def run_experiment(experiment: Experiment, cluster: Cluster, monitor: Monitor, *, command: str) -> Evaluation:
    design = design_of(experiment)
    clean = unfitted(design.descriptors.values())
    extractor, data = prepare(
        [each for each in (experiment.dataset, experiment.test_dataset) if each is not None],
        clean,
        experiment.store,
        Dispatcher(cluster, monitor),
        target=experiment.target,
        noisy=bool(design.noises or design.augment),
        depth=experiment.noise_depth,
    )
    joined, rows = extractor.joined, data.rows
    try:
        trials = list(plan(design, data.samples, partial(fit_on, extractor, data), monitor.note))
    except InputError as error:
        hints = "".join(f" {hint}" for hint in measurements(data.samples.classes))
        raise InputError(f"{error}{extractor.failures_in_brief()}{hints and '.'}{hints}") from None
    if wanted := _wanted(trials, clean, rows, len(joined)):
        noisy = any(recipe.noise for recipe in wanted)
        monitor.stage(
            "describe noisy images" if noisy else "describe images", lambda: extractor.compute(wanted)
        )
    outcomes = monitor.stage("classify", lambda: classify(design, trials, extractor, data))
    about = provenance(design, joined.scans, extractor.store, data, command)
    results = collect(outcomes, data.samples, joined.ids.take(rows), extractor.failures, about)

    def picture(row: int, kind: str | None, level: float | None) -> Pixels | None:
        noise = None if kind is None or level is None else Noise(kind, level)
        return joined.picture(int(rows[row]), noise, experiment.seed if noise and noise.random else 0)

    return Evaluation(results, picture, data.samples.classes if data.samples.values is None else ())


def _wanted(
    trials: Sequence[PlannedTrial], have: list[Recipe], rows: Rows, size: int
) -> dict[Recipe, NDArray[np.bool_]]:
    wanted: dict[Recipe, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(size, bool))
    for trial in trials:
        for recipes, side in (trial.tested, trial.split.test), (chain(*trial.trained), trial.split.train):
            for recipe in recipes:
                if recipe not in have:
                    wanted[recipe][rows[side]] = True
    return dict(wanted)
