"""`texpipe evaluate`: scan, extract, fit, add noise, classify, and save."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.catalog.experiment import DEFAULT_REPORTS, Experiment
from texpipe.cluster.connect import Cluster
from texpipe.descriptors.fitted import Fitted
from texpipe.errors import InputError, TransientError
from texpipe.evaluation.results import Outcome, Results, Trial, collect
from texpipe.evaluation.samples import Integers
from texpipe.noise import Noise
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.plan import Condition, Design, PlannedTrial, design_of, plan
from texpipe.pipeline.evaluate.pool import Pool
from texpipe.pipeline.evaluate.provenance import provenance
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.extract.run import LISTED_FAILURES, failure_table, open_and_scan, unfitted
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.recipes import Recipe
from texpipe.pipeline.search.nearest import nearest_in_store
from texpipe.pixels import Pixels
from texpipe.report.folder import fill_folder
from texpipe.store.segments import Rows
from texpipe.store.selection import Selection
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
        "scan", lambda: open_and_scan(datasets, experiment.store, dispatcher, clean, redefine=False)
    )
    pool = Pool(scans, store, dispatcher)
    rows = np.flatnonzero(monitor.stage("extract", lambda: pool.extract(clean)))
    samples = pool.samples(rows)
    if unlabelled := pool.column("label").null_count:
        monitor.note(f"Images without a label are left out: {unlabelled:,}.")

    def fit_on(method: Fitted, training: Integers) -> Recipe:
        return monitor.stage(
            f"fit {method.name}", partial(fit, method, scans[0].snapshot, rows[training], store, dispatcher)
        )

    try:
        trials = list(plan(design, samples, fit_on))
    except InputError as error:
        raise InputError(f"{error}{pool.failures_in_brief()}") from None
    if wanted := _wanted(trials, clean, rows, pool.starts[-1]):
        monitor.stage("sweep" if design.noises else "extract fitted", lambda: pool.compute(wanted))
    outcomes = monitor.stage("classify", lambda: _classify(design, trials, pool, rows))
    about = provenance(design, scans, store, samples, command)
    results = collect(outcomes, samples, pool.ids.take(rows), failure_table(pool.ids, pool.reasons), about)

    def picture(row: int, kind: str | None, level: float | None) -> Pixels | None:
        noise = None if kind is None or level is None else Noise(kind, level)
        return pool.picture(int(rows[row]), noise, experiment.seed if noise and noise.random else 0)

    return Evaluation(results, picture)


def save(
    evaluation: Evaluation,
    folder: Path | None,
    monitor: Monitor,
    *,
    report: bool,
    published: pa.Table | None = None,
) -> Path:
    """Write the tables, and with `report` the page too. Returns the page, or else the folder."""
    results = evaluation.results
    target = folder or new_folder(Path(DEFAULT_REPORTS), results.provenance["name"])
    if not report:
        return fill_folder(target, results.save)
    from texpipe.report.write import write_report

    return monitor.stage(
        "report", lambda: write_report(results, target, picture=evaluation.picture, published=published)
    )


def new_folder(parent: Path, name: str) -> Path:
    """A folder for one run's results that no other run has."""
    stem = re.sub(r"[^\w.-]+", "-", name)[:80] + time.strftime("-%Y%m%d-%H%M%S")
    for number in count(1):
        folder = parent / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def _wanted(
    trials: Sequence[PlannedTrial], have: list[Recipe], rows: Rows, size: int
) -> dict[Recipe, NDArray[np.bool_]]:
    wanted: dict[Recipe, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(size, bool))
    for trial in trials:
        for recipe, side in (trial.tested, trial.split.test), (trial.trained, trial.split.train):
            if recipe not in have:
                wanted[recipe][rows[side]] = True
    return dict(wanted)


def _classify(design: Design, planned: Sequence[PlannedTrial], pool: Pool, rows: Rows) -> list[Outcome]:
    experiment = design.experiment
    # All trials that compare the same features share one pass over the distances.
    passes: dict[tuple[Recipe, Recipe], list[PlannedTrial]] = defaultdict(list)
    trials: dict[Condition, list[Trial]] = {}
    for trial in planned:
        passes[trial.tested, trial.trained].append(trial)
        trials[trial.condition] = []
    costs: dict[Condition, tuple[int, float]] = {}
    for (tested, trained), group in passes.items():
        queries = _of_samples(pool, tested, rows)
        gallery = queries if trained == tested else _of_samples(pool, trained, rows)
        splits = [
            replace(
                t.split,
                train=_described(t.split.train, gallery, pool, rows, t),
                test=_described(t.split.test, queries, pool, rows, t),
            )
            for t in group
        ]
        if (fewest := min(len(split.train) for split in splits)) < experiment.k:
            raise InputError(f"k is {experiment.k}, but a split has only {fewest} training images")
        wanted, member = np.zeros((2, len(splits), len(rows)), bool)
        for number, split in enumerate(splits):
            wanted[number, split.test] = member[number, split.train] = True
        metric = experiment.metric or tested.descriptor.metric
        found = nearest_in_store(pool.dispatcher, queries, wanted, gallery, member, experiment.k, metric)
        for trial, split, neighbours in zip(group, splits, found, strict=True):
            trials[trial.condition].append(Trial(split, trial.repeat, neighbours.rows, neighbours.distances))
            costs.setdefault(trial.condition, (queries.n_bins, queries.seconds_per_image))
    return [_outcome(design, condition, found, *costs[condition]) for condition, found in trials.items()]


def _of_samples(pool: Pool, recipe: Recipe, rows: Rows) -> Selection:
    selection = pool.select(recipe)
    return replace(selection, places=selection.places[rows])


def _described(side: Integers, features: Selection, pool: Pool, rows: Rows, trial: PlannedTrial) -> Integers:
    """One side of a split without its failed images."""
    found = features.places[side] >= 0
    absent = rows[side[~found]].tolist()
    if not pool.reasons.keys() >= set(absent):
        raise TransientError("another run removed features from the store during this one; run again")
    if not found.any():
        cause = (
            f"{pool.ids[absent[0]]}: {pool.reasons[absent[0]]}" if absent else "all are reserved for fitting"
        )
        raise InputError(f"{trial.condition.descriptor} has no image left on one side of a split; {cause}")
    return side[found] if absent else side


def _outcome(
    design: Design, condition: Condition, trials: list[Trial], n_bins: int, seconds: float
) -> Outcome:
    method, noise = design.descriptors[condition.descriptor], condition.noise
    return Outcome(
        descriptor=condition.descriptor,
        spec=method.spec,
        protocol=condition.protocol,
        problem=condition.problem,
        noise=noise.kind if noise else None,
        level=noise.level if noise else None,
        metric=design.experiment.metric or method.metric,
        k=design.experiment.k,
        n_bins=n_bins,
        seconds_per_image=seconds,
        fitting=condition.fitting,
        trials=tuple(sorted(trials, key=lambda trial: (trial.repeat, trial.split.index))),
    )
