"""Kernel methods on several training sets, from one set of distances among all their rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from texpipe.evaluation.samples import Integers
from texpipe.models.examples import Examples
from texpipe.models.gaussian import Centres, Distances, Weighting
from texpipe.models.interface import BLOCK_ROWS, Scored, pieces
from texpipe.models.kernel_method import KernelMethod
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.tables import OnWorkers, StoredTable

if TYPE_CHECKING:
    from distributed import Future

SHARED_ROWS = 7000  # whose distances take 200 MB for each descriptor


def sharing(table: StoredTable, trainings: Sequence[Integers]) -> Iterator[list[int]]:
    """Runs of training sets that together have few enough rows."""
    most = SHARED_ROWS if all(table.histograms) else 0  # each set standardises other features by itself
    run, rows = [0], trainings[0]
    for number, own in enumerate(trainings[1:], 1):
        if len(rows := np.union1d(rows, own)) > most:
            yield run
            run, rows = [], own
        run.append(number)
    yield run


@dataclass(frozen=True)
class SharedKernel:
    table: StoredTable
    trainings: Mapping[int, Integers]  # ascending rows of the table
    dispatcher: Dispatcher

    def weigh(self, method: KernelMethod, examples: Callable[[int], Examples]) -> dict[int, Weighting]:
        distances: list[Future[Distances]] = []

        def start(training: int) -> Future[Weighting]:
            # Computed once, then passed from worker to worker; and again if its worker died.
            if not distances or distances[0].status == "error":
                distances[:] = [self.dispatcher.submit(_distances, self._centres)]
            return self.dispatcher.submit(
                _weigh, distances[0], method, self._own[training], examples(training)
            )

        work = f"the classifier {method.name}"
        return dict(self.dispatcher.each(work, start, self.trainings, len(self.trainings)))

    def score(
        self,
        weightings: Mapping[int, Weighting],
        tested: Sequence[StoredTable],
        questions: Sequence[tuple[int, int, Integers]],
    ) -> list[Scored]:
        """For each training set, table and rows of it. A row's distances serve all that test it."""
        jobs, askers = [], []
        for table in dict.fromkeys(table for _, table, _ in questions):
            own = {number: question for number, question in enumerate(questions) if question[1] == table}
            wanted = np.unique(np.concatenate([rows for *_, rows in own.values()]))
            for block in pieces(wanted, BLOCK_ROWS):
                asked = [
                    (weightings[training], self._own[training], np.flatnonzero(np.isin(block, rows)))
                    for training, _, rows in own.values()
                ]
                jobs.append((self._centres, tested[table].take(block), asked, self._rows))
                askers.append(list(own))
        done, parts = dict(OnWorkers(self.dispatcher, "testing")(_score, jobs)), defaultdict(list)
        for job, numbers in enumerate(askers):
            for number, scored in zip(numbers, done.pop(job), strict=True):
                parts[number].append(scored)
        return [Scored.joined(parts[number]) for number in range(len(questions))]

    @cached_property
    def _rows(self) -> Integers:
        return np.unique(np.concatenate(list(self.trainings.values())))

    @cached_property
    def _centres(self) -> StoredTable:
        return self.table.take(self._rows)

    @cached_property
    def _own(self) -> dict[int, Integers]:
        """Each training set as positions among the centres."""
        return {training: np.searchsorted(self._rows, rows) for training, rows in self.trainings.items()}


def _distances(centres: StoredTable) -> Distances:
    return Centres.of(centres).distances()


def _weigh(distances: Distances, method: KernelMethod, own: Integers, examples: Examples) -> Weighting:
    return method.weigh([each[np.ix_(own, own)] for each in distances], examples)


def _score(
    centres: StoredTable,
    queries: StoredTable,
    asked: list[tuple[Weighting, Integers, Integers]],
    rows: Integers,
) -> list[Scored]:
    distances = Centres.of(centres).distances(queries.read())
    return [
        weighting.score([each[np.ix_(tested, own)] for each in distances], rows[own])
        for weighting, own, tested in asked
    ]
