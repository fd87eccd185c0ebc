"""The pipeline's stages as Prefect tasks, with progress, logs, retries and cancellation."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import get_run_logger, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort
from prefect.states import Cancelled

from texpipe.errors import TexpipeError, TransientError
from texpipe.pipeline.monitor import Monitor

_REPORT_EVERY = 2.0  # seconds


class RunCancelled(TexpipeError):
    """Someone cancelled the flow run on the server."""


def _is_transient(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError)


@task(
    retries=2,
    retry_delay_seconds=[2, 10],
    retry_condition_fn=_is_transient,
    cache_policy=NO_CACHE,
    persist_result=False,
)
def _stage(work: Callable[[], None]) -> None:
    work()


class FlowMonitor(Monitor):
    """To be made inside a flow. It passes everything on to `terminal` too."""

    def __init__(self, terminal: Monitor) -> None:
        context = FlowRunContext.get()
        assert context
        assert context.flow_run
        assert isinstance(context.client, SyncPrefectClient)
        self._client, self._run = context.client, context.flow_run.id
        self._deployed = context.flow_run.deployment_id is not None
        self._terminal = terminal
        self._bar: UUID | None = None
        self._name = ""
        self._reported = time.monotonic()

    def stage[T](self, name: str, work: Callable[[], T]) -> T:
        # Kept out of the task's return value, which Prefect would walk through item by item.
        results: list[T] = []

        def run() -> None:
            self._name, self._bar = name, None
            results.append(self._terminal.stage(name, work))
            if self._bar:
                update_progress_artifact(self._bar, 100, description=name)

        self.stop_if_cancelled()
        _stage.with_options(name=name, task_run_name=name.replace("{", "{{").replace("}", "}}"))(run)
        return results[0]

    def progress(self, done: int, total: int) -> None:
        self._terminal.progress(done, total)
        if self._bar and time.monotonic() < self._reported + _REPORT_EVERY:
            return
        percent, text = 100 * min(done / max(total, 1), 1), f"{self._name}: {done:,} of {total:,}"
        # Hours of work must not be lost because the server missed a progress report.
        with suppress(httpx.HTTPError):
            self.stop_if_cancelled()
            if self._bar:
                update_progress_artifact(self._bar, percent, description=text)
            else:
                self._bar = cast(UUID, create_progress_artifact(percent, description=text))
        self._reported = time.monotonic()

    def note(self, message: str) -> None:
        self._terminal.note(message)
        get_run_logger().info("%s", message)

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        try:
            yield
        except (RunCancelled, KeyboardInterrupt) as error:
            if isinstance(error, KeyboardInterrupt) and not self._deployed:
                raise  # it is the caller's to handle
            self._client.set_flow_run_state(self._run, Cancelled(), force=True)
            raise Abort(str(error)) from None  # after any other exception, Prefect would mark the run failed

    def stop_if_cancelled(self) -> None:
        """Prefect signals only the runs that a deployment started; `texpipe run` has to ask."""
        state = self._client.read_flow_run(self._run).state
        if state and (state.is_cancelling() or state.is_cancelled()):
            raise RunCancelled("the run was cancelled; what it had finished stays in the store")
