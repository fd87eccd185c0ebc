"""Progress on standard error: a bar for each stage on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from texpipe.cli.output import tell
from texpipe.pipeline.monitor import Monitor
from texpipe.text import visible

if TYPE_CHECKING:
    from rich.progress import Progress


LOG_EVERY_SECONDS = 30


class TerminalMonitor(Monitor):
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._name = ""
        self._logged = 0.0

    def stage[T](self, name: str, work: Callable[[], T]) -> T:
        self._name, self._logged = name, time.monotonic()
        start = self._logged
        if sys.stderr.isatty():
            with _bar() as self._bar:
                self._bar.add_task(visible(name), total=None)
                result = work()
        else:
            result = work()
        tell(f"{name}: done in {time.monotonic() - start:.1f} s")
        return result

    def progress(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total or None)
        elif time.monotonic() > self._logged + LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            tell(f"{self._name}: {done:,} of {total:,}" if total else f"{self._name}: waiting for a worker")

    def note(self, message: str) -> None:
        tell(message)


def _bar() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
