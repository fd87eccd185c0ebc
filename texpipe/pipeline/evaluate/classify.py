"""Running the planned trials on stored features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from texpipe.errors import InputError, TransientError
from texpipe.evaluation.results import Outcome, Trial
from texpipe.evaluation.samples import Integers
from texpipe.pipeline.evaluate.plan import Condition, Design, PlannedTrial
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.search.nearest import nearest_in_store
from texpipe.recipes.recipe import Recipe
from texpipe.store.segments import Rows
from texpipe.store.selection import Selection


def classify(
    design: Design, planned: Sequence[PlannedTrial], extractor: Extractor, rows: Rows
) -> list[Outcome]:
    experiment = design.experiment
    # All trials that compare the same features share one pass over the distances.
    passes: dict[tuple[Recipe, Recipe], list[PlannedTrial]] = defaultdict(list)
    trials: dict[Condition, list[Trial]] = {}
    for trial in planned:
        passes[trial.tested, trial.trained].append(trial)
        trials[trial.condition] = []
    costs: dict[Condition, tuple[int, float]] = {}
    for (tested, trained), group in passes.items():
        queries = _of_samples(extractor, tested, rows)
        gallery = queries if trained == tested else _of_samples(extractor, trained, rows)
        splits = [
            replace(
                t.split,
                train=_described(t.split.train, gallery, extractor, rows, t),
                test=_described(t.split.test, queries, extractor, rows, t),
            )
            for t in group
        ]
        if (fewest := min(len(split.train) for split in splits)) < experiment.k:
            raise InputError(f"k is {experiment.k}, but a split has only {fewest} training images")
        wanted, member = np.zeros((2, len(splits), len(rows)), bool)
        for number, split in enumerate(splits):
            wanted[number, split.test] = member[number, split.train] = True
        metric = experiment.metric or tested.descriptor.metric
        found = nearest_in_store(extractor.dispatcher, queries, wanted, gallery, member, experiment.k, metric)
        for trial, split, neighbours in zip(group, splits, found, strict=True):
            trials[trial.condition].append(Trial(split, trial.repeat, neighbours.rows, neighbours.distances))
            costs.setdefault(trial.condition, (queries.n_bins, queries.seconds_per_image))
    return [_outcome(design, condition, found, *costs[condition]) for condition, found in trials.items()]


def _of_samples(extractor: Extractor, recipe: Recipe, rows: Rows) -> Selection:
    selection = extractor.select(recipe)
    return replace(selection, places=selection.places[rows])


def _described(
    side: Integers, features: Selection, extractor: Extractor, rows: Rows, trial: PlannedTrial
) -> Integers:
    """One side of a split without its failed images."""
    found = features.places[side] >= 0
    absent = rows[side[~found]].tolist()
    if not extractor.reasons.keys() >= set(absent):
        raise TransientError("another run removed features from the store during this one; run again")
    if not found.any():
        cause = (
            f"{extractor.joined.ids[absent[0]]}: {extractor.reasons[absent[0]]}"
            if absent
            else "all are reserved for fitting"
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
