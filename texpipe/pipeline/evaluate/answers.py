"""How each kind of classifier answers the tests of many splits, sharing the distances between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np

from texpipe.evaluation.neighbours import Neighbours
from texpipe.evaluation.samples import Integers, Samples, Targets
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.interface import BLOCK_ROWS, Classifier, Scored, pieces, score_all
from texpipe.models.kernel_method import KernelMethod
from texpipe.models.knn import Knn, side_by_side, verdict
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.shared_kernels import SharedKernel, sharing
from texpipe.pipeline.search.nearest import nearest_in_store
from texpipe.pipeline.tables import OnWorkers, StoredTable
from texpipe.store.segments import Features, Rows


class Question(NamedTuple):
    """One trial. Those that differ only in their noise share their training set."""

    training: int  # a position among the lesson's training sets
    table: int  # a position among its tested tables
    rows: Integers  # ascending


class Answer(NamedTuple):
    predicted: Targets
    neighbours: Integers  # samples
    distances: Floats


@dataclass(frozen=True)
class Lesson:
    """All trials of one classifier that train on the same features."""

    samples: Samples
    trained: StoredTable  # the samples, then their degraded copies
    trainings: Sequence[Integers]  # ascending rows of `trained`
    tested: Sequence[StoredTable]
    questions: Sequence[Question]

    def examples(self, training: int) -> Examples:
        clean, copies = np.unique(self.trainings[training] % len(self.samples.labels), return_inverse=True)
        return Examples.of(self.samples.take(clean)).take(copies)

    def vote(self, found: Neighbours) -> Answer:
        rows = found.rows % len(self.samples.labels)
        return Answer(verdict(self.samples.targets[rows]), rows[:, 0], found.distances[:, 0])

    def answer(self, scored: Scored) -> Answer:
        predicted = scored.predicted(len(self.samples.classes) if self.samples.values is None else 0)
        return Answer(predicted, scored.nearest % len(self.samples.labels), scored.distance)


def answers(method: Classifier, lesson: Lesson, dispatcher: Dispatcher) -> dict[int, Answer]:
    """By the position of the question."""
    if isinstance(method, Knn):
        return dict(_by_neighbours(method, lesson, dispatcher))
    if isinstance(method, KernelMethod) and max(map(len, lesson.trainings)) <= method.exact_rows:
        return dict(_by_shared_kernels(method, lesson, dispatcher))
    return dict(_one_by_one(method, lesson, dispatcher))


@dataclass(frozen=True)
class _SideBySide:
    """Stored rows as the search takes them."""

    table: StoredTable
    scales: Floats | None  # None for one histogram, whose distances stay as they are

    def __len__(self) -> int:
        return len(self.table)

    @property
    def n_bins(self) -> int:
        return self.table.n_bins

    @property
    def places(self) -> Rows:
        return self.table.columns[0].places

    def take(self, positions: Rows) -> _SideBySide:
        return _SideBySide(self.table.take(positions), self.scales)

    def read(self) -> Features:
        return self.table.read()[0] if self.scales is None else side_by_side(self.table.read(), self.scales)


def _by_neighbours(method: Knn, lesson: Lesson, dispatcher: Dispatcher) -> Iterator[tuple[int, Answer]]:
    method.check_enough(min(map(len, lesson.trainings)))
    n_samples, scaled = len(lesson.samples.labels), lesson.trained.histograms != (True,)
    # The scales of fused or standardised features come from the training rows, so each set has its own pass.
    passes: dict[tuple[int, int | None], list[int]] = {}
    for number, question in enumerate(lesson.questions):
        passes.setdefault((question.table, question.training if scaled else None), []).append(number)
    for (table, training), numbers in passes.items():
        scales = None if training is None else method.scales(lesson.trained.take(lesson.trainings[training]))
        wanted, member = (np.zeros((len(numbers), n), bool) for n in (n_samples, len(lesson.trained)))
        for split, question in enumerate(lesson.questions[number] for number in numbers):
            wanted[split, question.rows] = member[split, lesson.trainings[question.training]] = True
        queries, gallery = _SideBySide(lesson.tested[table], scales), _SideBySide(lesson.trained, scales)
        found = nearest_in_store(dispatcher, queries, wanted, gallery, member, *method.settings, lesson.vote)
        yield from zip(numbers, starmap(Answer, found), strict=True)


def _by_shared_kernels(
    method: KernelMethod, lesson: Lesson, dispatcher: Dispatcher
) -> Iterator[tuple[int, Answer]]:
    for trainings in sharing(lesson.trained, lesson.trainings):
        kernel = SharedKernel(
            lesson.trained, {each: lesson.trainings[each] for each in trainings}, dispatcher
        )
        weightings = kernel.weigh(method, lesson.examples)
        numbers = [
            number for number, question in enumerate(lesson.questions) if question.training in trainings
        ]
        found = kernel.score(weightings, lesson.tested, [lesson.questions[number] for number in numbers])
        yield from zip(numbers, map(lesson.answer, found), strict=True)


def _one_by_one(method: Classifier, lesson: Lesson, dispatcher: Dispatcher) -> Iterator[tuple[int, Answer]]:
    spread = OnWorkers(dispatcher, f"the classifier {method.name}")
    for training, rows in enumerate(lesson.trainings):
        scorer = method.learn(lesson.trained.take(rows), lesson.examples(training), spread).scorer
        for number, question in enumerate(lesson.questions):
            if question.training == training:
                blocks = pieces(question.rows, 2 * BLOCK_ROWS)
                found = dict(
                    spread(score_all, [(scorer, lesson.tested[question.table].take(b)) for b in blocks])
                )
                scored = Scored.joined([found[block] for block in range(len(blocks))])
                yield number, lesson.answer(scored._replace(nearest=rows[scored.nearest]))
