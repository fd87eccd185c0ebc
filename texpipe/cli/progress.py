"""Progress on standard error: a bar for each stage on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from texpipe.cli.output import tell
from texpipe.pipeline.monitor import Monitor
from texpipe.text import visible

if TYPE_CHECKING:
    from rich.progress import Progress


SHORTEST_PAUSE = 3  # seconds between lines
LONGEST_PAUSE = 60
PAUSE_SHARE = 0.02  # of a stage's age, so that a stage of ten hours writes hundreds of lines, not thousands
_LOOK_SECONDS = 0.25


@dataclass
class Activity:
    """A stage, or the time between stages."""

    name: str
    start: float
    bar: Progress | None = None
    done: int = 0
    total: int = 0
    spoken: float = 0  # its age at the last line

    def line_due(self, now: float) -> str | None:
        age = now - self.start
        if self.bar or age - self.spoken < min(max(PAUSE_SHARE * age, SHORTEST_PAUSE), LONGEST_PAUSE):
            return None
        self.spoken = age
        state = f"{self.done:,} of {self.total:,}" if self.total else "still working"
        return f"{self.name}: {state} after {age:,.0f} s"


_under_way: list[Activity] = []  # one for the process, as standard error is; the last one speaks


@contextmanager
def signs_of_life() -> Iterator[None]:
    """Report on the work from a thread of its own, so that a busy driver is heard too."""
    ended = threading.Event()

    def speak() -> None:
        while not ended.wait(_LOOK_SECONDS):
            if line := _under_way[-1].line_due(time.monotonic()):
                tell(line)

    thread = threading.Thread(target=speak, daemon=True)
    with _doing(Activity("texpipe", time.monotonic())):
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


class TerminalMonitor(Monitor):
    def stage[T](self, name: str, work: Callable[[], T]) -> T:
        stage = Activity(name, time.monotonic(), _bar(name))
        with _doing(stage), stage.bar or nullcontext():
            result = work()
        tell(f"{name}: done in {time.monotonic() - stage.start:.1f} s")
        return result

    def progress(self, done: int, total: int) -> None:
        for stage in _under_way[-1:]:
            stage.done, stage.total = done, total
            if stage.bar:
                stage.bar.update(stage.bar.task_ids[0], completed=done, total=total or None)

    def note(self, message: str) -> None:
        tell(message)


@contextmanager
def _doing(activity: Activity) -> Iterator[None]:
    _under_way.append(activity)
    try:
        yield
    finally:
        for outer in _under_way:  # the stage has just spoken for them
            outer.spoken = time.monotonic() - outer.start
        _under_way.pop()


def _bar(name: str) -> Progress | None:
    """None where nothing can be redrawn: in a log, or on a dumb terminal."""
    if not sys.stderr.isatty():
        return None
    from rich import progress
    from rich.console import Console
    from rich.spinner import Spinner

    console = Console(stderr=True)
    if not console.is_interactive:
        return None
    bar = progress.Progress(
        progress.RenderableColumn(Spinner("line")),  # Rich's own column stops when the count is complete
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(visible(name), total=None)
    return bar
