"""Running the planned trials on stored features."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from texpipe.errors import InputError, TransientError
from texpipe.evaluation.results import Outcome, Trial
from texpipe.evaluation.samples import Integers
from texpipe.models.knn import Knn
from texpipe.pipeline.evaluate.answers import Lesson, Question, answers
from texpipe.pipeline.evaluate.design import FUSED, Design, for_descriptors
from texpipe.pipeline.evaluate.plan import Condition, PlannedTrial
from texpipe.pipeline.evaluate.samples import Labelled
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.tables import Fused, StoredTable


def classify(
    design: Design, planned: Sequence[PlannedTrial], extractor: Extractor, data: Labelled
) -> list[Outcome]:
    lessons: dict[tuple[str, tuple[Fused, ...]], list[PlannedTrial]] = defaultdict(list)
    for trial in planned:
        lessons[trial.condition.classifier, trial.trained].append(trial)
    trials: dict[Condition, list[Trial]] = {trial.condition: [] for trial in planned}
    costs: dict[Condition, tuple[int, float]] = {}
    for (classifier, trained), group in lessons.items():
        table_of = cache(lambda versions: StoredTable.of(extractor, versions, data.rows))
        tested = {each: table_of((each,)) for each in dict.fromkeys(trial.tested for trial in group)}
        splits = [
            replace(
                trial.split,
                train=_described(trial.split.train, table_of(trained), extractor, data, trial),
                test=_described(trial.split.test, tested[trial.tested], extractor, data, trial),
            )
            for trial in group
        ]
        sets = {split.train.tobytes(): split.train for split in splits}
        trainings = [table_of(trained).with_copies(rows, len(data.rows)) for rows in sets.values()]
        training_of, position_of = _positions(list(sets)), _positions(list(tested))
        questions = [
            Question(training_of(split.train.tobytes()), position_of(trial.tested), split.test)
            for trial, split in zip(group, splits, strict=True)
        ]
        method = for_descriptors(design.classifiers[classifier], [recipe.descriptor for recipe in trained[0]])
        lesson = Lesson(data.samples, table_of(trained), trainings, list(tested.values()), questions)
        for number, answer in answers(method, lesson, extractor.dispatcher).items():
            trials[group[number].condition].append(Trial(splits[number], group[number].repeat, *answer))
        for trial in group:
            if trial.condition not in costs:
                table = tested[trial.tested]
                costs[trial.condition] = table.n_bins, sum(each.seconds_per_image for each in table.columns)
    return [_outcome(design, condition, found, *costs[condition]) for condition, found in trials.items()]


def _positions[T](items: list[T]) -> Callable[[T], int]:
    return {item: position for position, item in enumerate(items)}.__getitem__


def _described(
    side: Integers, table: StoredTable, extractor: Extractor, data: Labelled, trial: PlannedTrial
) -> Integers:
    """One side of a split without its failed images."""
    found = table.found[side]
    absent, reasons = data.rows[side[~found]].tolist(), extractor.reasons
    if not reasons.keys() >= set(absent):
        raise TransientError("another run removed features from the store during this one; run again")
    if not np.any(found):
        first = f"{extractor.joined.ids[absent[0]]}: {reasons[absent[0]]}" if absent else None
        raise InputError(
            f"{trial.condition.descriptor} has no image left on one side of a split; "
            f"{first or 'all are reserved for fitting'}"
        )
    return side[found] if absent else side


def _outcome(
    design: Design, condition: Condition, trials: list[Trial], n_bins: int, seconds: float
) -> Outcome:
    describers, noise = design.describers[condition.descriptor], condition.noise
    method = for_descriptors(design.classifiers[condition.classifier], describers)
    k, metric = method.settings if isinstance(method, Knn) else (None, None)
    return Outcome(
        descriptor=condition.descriptor,
        spec=FUSED.join(each.spec for each in describers),
        classifier=condition.classifier,
        protocol=condition.protocol,
        problem=condition.problem,
        noise=noise.kind if noise else None,
        level=noise.level if noise else None,
        metric=metric,
        k=k,
        n_bins=n_bins,
        seconds_per_image=seconds,
        fitting=condition.fitting,
        trials=tuple(sorted(trials, key=lambda trial: (trial.repeat, trial.split.index))),
    )
