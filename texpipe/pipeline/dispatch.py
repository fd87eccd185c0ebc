"""Handing a stage's work to the cluster: checked workers, batches of a useful size, and progress."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from texpipe.cluster.connect import Cluster
from texpipe.cluster.preflight import check_workers
from texpipe.cluster.tasks import COMPILING, Crash, run_jobs, submit, survived
from texpipe.pipeline.monitor import Monitor
from texpipe.store.segments import Rows

if TYPE_CHECKING:
    from distributed import Future


FIRST_BATCH = 32
MAX_BATCH = 16384
BATCH_SECONDS = 1.0
PATIENCE_SECONDS = 10


@dataclass
class Dispatcher:
    cluster: Cluster
    monitor: Monitor
    checks: list[Callable[[], object]] = field(default_factory=list)  # still to be run on every worker
    _done: int = 0
    _total: int = 0
    _ready: bool = False
    _compiling: bool | None = False  # None once the user has been told

    def submit[R](self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        with self.cluster.watching():
            if not self._ready:
                self._wait_for_a_worker()
                self.cluster.client.subscribe_topic(COMPILING, self._hear_of_compiling)
            if not self.cluster.is_local and (self.checks or not self._ready):
                check_workers(self.cluster.client, *self.checks)
            self._ready, self.checks = True, []
            return submit(self.cluster, function, *arguments)

    def each[J, R](
        self, work: str, start: Callable[[J], Future[R]], jobs: Iterable[J], total: int
    ) -> Iterator[tuple[J, R]]:
        """Each of `total` jobs with its result, as they finish."""
        self._done, self._total = 0, total
        for job, result in run_jobs(self.cluster, start, jobs, self._tick):
            self._done += 1
            yield job, survived(result, work)
        self._tick()

    def in_batches[R](
        self,
        function: Callable[..., R],
        arguments: Callable[[Rows], tuple[Any, ...]],
        rows: Rows,
        *,
        limit: int = MAX_BATCH,
        seconds: float = BATCH_SECONDS,
    ) -> Iterator[tuple[Rows, R | Crash]]:
        """`function(*arguments(batch))` for consecutive batches of `rows`, sized to take about `seconds`."""
        self._done, self._total = 0, len(rows)
        size = FIRST_BATCH

        def batches() -> Iterator[Rows]:
            start = 0
            while start < len(rows):
                fair_share = max((len(rows) - start) // (2 * self.cluster.size), FIRST_BATCH, size // 8)
                batch = rows[start : start + min(size, fair_share, limit, MAX_BATCH)]
                start += len(batch)
                yield batch

        for batch, outcome in run_jobs(
            self.cluster,
            lambda batch: self.submit(_timed, function, *arguments(batch)),
            batches(),
            self._tick,
            lambda batch: np.array_split(batch, min(len(batch), 8)),
        ):
            self._done += len(batch)
            if isinstance(outcome, Crash):
                yield batch, outcome
            else:
                handed = time.perf_counter()
                yield batch, outcome[1]
                # Commits take turns, so with many workers or a distant store, short batches would queue.
                queueing = 2 * self.cluster.size * (time.perf_counter() - handed)
                size = max(1, int(len(batch) * max(seconds, queueing) / outcome[0]))
        self._tick()

    def _wait_for_a_worker(self) -> None:
        remark_at = time.monotonic() + PATIENCE_SECONDS

        def tick() -> None:
            nonlocal remark_at
            if time.monotonic() > remark_at:
                remark_at = math.inf
                self.monitor.note("Waiting for a worker to join.")
            self.monitor.progress(0, 0)

        self.cluster.wait_for_a_worker(tick)

    def _hear_of_compiling(self, _event: object) -> None:
        if self._compiling is False:
            self._compiling = True

    def _tick(self) -> None:
        if self._compiling:
            self._compiling = None
            self.monitor.note("Compiling kernels for this machine; later runs reuse them.")
        self.monitor.progress(self._done, self._total)


def _timed[R](function: Callable[..., R], *arguments: Any) -> tuple[float, R]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result
