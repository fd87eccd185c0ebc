"""Time limits for work that cannot be interrupted, such as a read from a hung mount.

The work runs in a thread of its own, and marks its reads with `waiting`. When they stall, that thread is
abandoned and the work starts again, so a read that does not stall costs no more than its mark.
"""

import ctypes
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field

from texpipe.errors import ImageError, TexpipeError, TransientError

STALL_SECONDS = 60.0
TRIES = 2  # of a read that stalls
HOPELESS = 100  # files given up: the fault is in their storage


class Stalled(ImageError):
    """A file or folder was given up."""

    def __init__(self, reason: str, name: str = "") -> None:
        super().__init__(reason)
        self.name = name


class Overdue(TexpipeError):
    """Work went on for too long without a read."""


class Abandoned(BaseException):
    """Ends a thread whose work has been started again, or given up."""


@dataclass
class Stalls:
    """How often each file has stalled."""

    seconds: float = STALL_SECONDS
    counts: Counter[str] = field(default_factory=Counter)

    def given_up(self) -> list[str]:
        return [name for name, count in self.counts.items() if count >= TRIES]

    def check_storage(self) -> None:
        if len(names := self.given_up()) >= HOPELESS:
            self.counts.clear()  # for a stage that is retried
            raise TransientError(
                f"stopped, because {len(names):,} files sent no data for {self.seconds:g} s, such as "
                f"{names[0]}; check their storage, and run again to resume"
            )


@dataclass
class _Attempt:
    stalls: Stalls
    reads: dict[object, str] = field(default_factory=dict)  # those under way, in any thread
    moved: bool = False
    abandoned: bool = False


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


class waiting:
    """Marks a block that waits for the file `name`, and does nothing else. Long ones call `progress`."""

    __slots__ = "_attempt", "_name"

    def __init__(self, name: str) -> None:
        self._name, self._attempt = name, _attempt.get()

    def __enter__(self) -> None:
        if attempt := self._attempt:
            if attempt.stalls.counts.get(self._name, 0) >= TRIES:
                raise Stalled(f"no data came for {attempt.stalls.seconds:g} s, in {TRIES} tries", self._name)
            attempt.reads[self] = self._name
            attempt.moved = True

    def __exit__(self, *_error: object) -> None:
        if attempt := self._attempt:
            del attempt.reads[self]
            progress()


def progress() -> None:
    """Start the time limits afresh."""
    if attempt := _attempt.get():
        if attempt.abandoned:
            raise Abandoned
        attempt.moved = True


def stall_seconds() -> float:
    return attempt.stalls.seconds if (attempt := _attempt.get()) else STALL_SECONDS


def any_stalled() -> bool:
    return bool((attempt := _attempt.get()) and attempt.stalls.counts)


def watched[R](
    work: Callable[[], R], stalls: Stalls, seconds: float, tell: Callable[[str, int], None] = lambda *_: None
) -> R:
    """The result of `work`, which must be safe to repeat, and may take `seconds` between two reads.

    `tell` hears of each file that stalls, and how often it has.
    """
    while True:
        attempt, outcome = _Attempt(stalls), Future[R]()
        thread = threading.Thread(target=copy_context().run, args=(_run, work, attempt, outcome), daemon=True)
        thread.start()
        try:
            stalled = _watch(attempt, outcome, seconds)
        finally:
            attempt.abandoned = not outcome.done()
        if not stalled:
            if outcome.done():
                try:
                    return outcome.result()
                except Stalled as error:  # it was no image's, which would have become a failure row
                    stalls.counts.clear()
                    raise TransientError(f"{error.name}: {error}") from None
            # This ends a loop in Python. One in compiled code runs on until its process ends.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned)
            )
            raise Overdue(f"it made no progress for {seconds:g} s; if it needs longer, raise --batch-timeout")
        for name in stalled:
            stalls.counts[name] += 1
            tell(name, stalls.counts[name])
        stalls.check_storage()


def _run[R](work: Callable[[], R], attempt: _Attempt, outcome: Future[R]) -> None:
    _attempt.set(attempt)
    try:
        outcome.set_result(work())
    except BaseException as error:
        outcome.set_exception(error)


def _watch[R](attempt: _Attempt, outcome: Future[R], seconds: float) -> set[str]:
    """Wait until the work is done or overdue, or until all its reads have stalled; return their names."""
    # Steps are counted, not the clock, which also runs while a laptop sleeps or a job is suspended.
    step, still = min(1.0, attempt.stalls.seconds / 4, seconds / 4), 0.0
    while not wait([outcome], step).done:
        still, attempt.moved = 0.0 if attempt.moved else still + step, False
        if names := set(attempt.reads.copy().values()):
            if still >= attempt.stalls.seconds:
                return names
        elif still >= seconds:
            break
    return set()
