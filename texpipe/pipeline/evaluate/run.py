"""`texpipe evaluate`: scan, extract, fit, add noise, classify, and save."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from texpipe.catalog.experiment import Experiment
from texpipe.cluster.connect import Cluster
from texpipe.descriptors.fitted import Fitted
from texpipe.errors import InputError
from texpipe.evaluation.results import Results, collect
from texpipe.evaluation.samples import Integers
from texpipe.noise import Noise
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.classify import classify
from texpipe.pipeline.evaluate.plan import PlannedTrial, design_of, plan
from texpipe.pipeline.evaluate.provenance import provenance
from texpipe.pipeline.evaluate.samples import samples_of
from texpipe.pipeline.extract.depth import with_depth
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.extract.run import unfitted
from texpipe.pipeline.failures import LISTED_FAILURES
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.pixels import Pixels
from texpipe.recipes.recipe import Recipe
from texpipe.store.segments import Rows
from texpipe.store.state import Json


@dataclass(frozen=True)
class Evaluation:
    results: Results
    picture: Callable[[int, str | None, float | None], Pixels | None]

    def as_json(self) -> Json:
        results = self.results
        return {
            "results": results.summary.to_pylist(),
            "failed": len(results.failures),
            "failures": results.failures.slice(0, LISTED_FAILURES).to_pylist(),
            "provenance": results.provenance,
        }


def run_experiment(experiment: Experiment, cluster: Cluster, monitor: Monitor, *, command: str) -> Evaluation:
    design = design_of(experiment)
    dispatcher = Dispatcher(cluster, monitor)
    datasets = [each for each in (experiment.dataset, experiment.test_dataset) if each is not None]
    clean = unfitted(design.descriptors.values())
    store, scans = monitor.stage(
        "read images", lambda: open_and_scan(datasets, experiment.store, dispatcher, clean, redefine=False)
    )
    if design.noises:
        scans = monitor.stage(
            "measure depth", lambda: [with_depth(scan, experiment.noise_depth, dispatcher) for scan in scans]
        )
    joined = JoinedScans(scans)
    extractor, labelled = Extractor(joined, store, dispatcher), joined.column("label").is_valid()
    rows = np.flatnonzero(
        monitor.stage("describe images", lambda: extractor.extract(clean)) & np.asarray(labelled)
    )
    if labelled.true_count and labelled.false_count:
        monitor.note(f"Images without a label are left out: {labelled.false_count:,}.")

    def fit_on(method: Fitted, training: Integers) -> Recipe:
        return monitor.stage(
            f"fit {method.name}", partial(fit, method, scans[0], rows[training], store, dispatcher)
        )

    try:
        samples = samples_of(joined, rows)
        trials = list(plan(design, samples, fit_on))
    except InputError as error:
        raise InputError(f"{error}{extractor.failures_in_brief()}") from None
    if wanted := _wanted(trials, clean, rows, len(joined)):
        monitor.stage("sweep" if design.noises else "extract fitted", lambda: extractor.compute(wanted))
    outcomes = monitor.stage("classify", lambda: classify(design, trials, extractor, rows))
    about = provenance(design, scans, store, samples, command)
    results = collect(outcomes, samples, joined.ids.take(rows), extractor.failures, about)

    def picture(row: int, kind: str | None, level: float | None) -> Pixels | None:
        noise = None if kind is None or level is None else Noise(kind, level)
        return joined.picture(int(rows[row]), noise, experiment.seed if noise and noise.random else 0)

    return Evaluation(results, picture)


def _wanted(
    trials: Sequence[PlannedTrial], have: list[Recipe], rows: Rows, size: int
) -> dict[Recipe, NDArray[np.bool_]]:
    wanted: dict[Recipe, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(size, bool))
    for trial in trials:
        for recipe, side in (trial.tested, trial.split.test), (trial.trained, trial.split.train):
            if recipe not in have:
                wanted[recipe][rows[side]] = True
    return dict(wanted)
