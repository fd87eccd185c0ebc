"""How the stages tell their caller what is going on."""

from collections.abc import Callable


class Monitor:
    """Silent. The CLI's monitor draws progress bars, and Prefect's turns each stage into a task."""

    def stage[T](self, name: str, work: Callable[[], T]) -> T:
        """Run one stage. `work` may be called again after a `TransientError`."""
        return work()

    def progress(self, done: int, total: int) -> None:
        """Called on the stage's thread at least once a second. An exception raised here cancels the work."""

    def note(self, message: str) -> None:
        """Something that the user should know."""
