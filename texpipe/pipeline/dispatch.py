"""Handing a stage's work to the cluster: checked workers, batches of a useful size, and progress."""

import math
import os
import queue
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from texpipe.cluster.connect import Cluster
from texpipe.cluster.preflight import check_workers
from texpipe.cluster.tasks import COMPILING, STALLED, Crash, Limits, run_jobs, submit, survived
from texpipe.datasets.names import printable
from texpipe.pipeline.monitor import Monitor
from texpipe.stalls import TRIES, Stalls, watched
from texpipe.store.segments import Rows

if TYPE_CHECKING:
    from distributed import Future


FIRST_BATCH = 32
MAX_BATCH = 16384
BATCH_SECONDS = 1.0
PATIENCE_SECONDS = 10
LONG_JOB = 24  # batch timeouts, for a job that is no batch of images, such as fitting a model


@dataclass
class Dispatcher:
    cluster: Cluster
    monitor: Monitor
    checks: list[Callable[[], object]] = field(default_factory=list)  # still to be run on every worker
    _done: int = 0
    _total: int = 0
    _client: object = None  # the one whose workers have been checked
    _compiling: bool | None = False  # None once the user has been told
    _run: str = field(default_factory=lambda: uuid.uuid4().hex)
    _stalled: queue.SimpleQueue[tuple[str, int]] = field(default_factory=queue.SimpleQueue)

    def __post_init__(self) -> None:
        self._stalls = Stalls(self.cluster.timeouts.stall)

    def submit[R](self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        """Run `function(*arguments)` on a worker. It must be safe to repeat."""
        return self._submit(LONG_JOB * self.cluster.timeouts.batch, function, *arguments)

    def _submit[R](self, seconds: float, function: Callable[..., R], *arguments: Any) -> Future[R]:
        cluster = self.cluster
        with cluster.watching():
            if is_new := self._client is not cluster.client:
                self._wait_for_a_worker()
                cluster.client.subscribe_topic(COMPILING, self._hear_of_compiling)
                cluster.client.subscribe_topic(STALLED, self._hear_of_stall)
            if not cluster.is_local and (self.checks or is_new):
                check_workers(cluster, self._tick, *self.checks)
            self._client, self.checks = cluster.client, []
            return submit(cluster, Limits(self._run, self._stalls, seconds), function, *arguments)

    def here[R](self, function: Callable[..., R], *arguments: Any) -> R:
        """Like `submit`, but in the driver, with a worker's time limits. It must be safe to repeat."""
        seconds = LONG_JOB * self.cluster.timeouts.batch
        return watched(lambda: function(*arguments), self._stalls, seconds, self._note_stall)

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
        rows: Rows | range,
        *,
        limit: int = MAX_BATCH,
        seconds: float = BATCH_SECONDS,
    ) -> Iterator[tuple[Rows, R | Crash]]:
        """`function(*arguments(batch))` for consecutive batches of `rows`, sized to take about `seconds`."""
        self._done, self._total = 0, len(rows)
        size, single = FIRST_BATCH, 0.0

        def batches() -> Iterator[Rows]:
            start = 0
            while start < len(rows):
                fair_share = max((len(rows) - start) // (2 * self.cluster.size), FIRST_BATCH, size // 8)
                batch = np.asarray(rows[start : start + min(size, fair_share, limit, MAX_BATCH)])
                start += len(batch)
                yield batch

        for batch, outcome in run_jobs(
            self.cluster,
            lambda batch: self._submit(self.cluster.timeouts.batch, _timed, function, *arguments(batch)),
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
                # Where a batch's writes alone take `seconds`, batches would dwindle to a single row.
                single = outcome[0] if len(batch) == 1 else single
                aim = max(seconds, queueing, min(4 * single, 10 * seconds))
                size = max(1, int(len(batch) * aim / outcome[0]))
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

    def _hear_of_stall(self, event: tuple[float, tuple[str, bytes, int]]) -> None:
        run, name, count = event[1]
        if run == self._run:
            self._stalled.put((os.fsdecode(name), count))

    def _note_stall(self, name: str, count: int) -> None:
        if count < TRIES:
            self.monitor.note(f"{printable(name)} sent no data for {self._stalls.seconds:g} s; trying again.")

    def _tick(self) -> None:
        while not self._stalled.empty():
            name, count = self._stalled.get()
            if name not in self._stalls.counts:
                self._note_stall(name, count)
            # Later batches, such as the other tiles of a large image, need not wait for it again.
            self._stalls.counts[name] = max(count, self._stalls.counts[name])
            self._stalls.check_storage()
        if self._compiling:
            self._compiling = None
            self.monitor.note("Compiling kernels for this machine; later runs reuse them.")
        self.monitor.progress(self._done, self._total)


def _timed[R](function: Callable[..., R], *arguments: Any) -> tuple[float, R]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result
