"""The faults that texpipe explains to its user. Anything else that escapes is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class TexpipeError(Exception):
    """The work failed. The message says why, and the CLI prints it without a traceback."""

    exit_status = 1


class InputError(TexpipeError, ValueError):
    """A spec, path, catalog or argument is wrong."""

    exit_status = 2


class ImageError(InputError):
    """One image cannot be read or described. In a dataset it becomes a failure row."""


class NothingValid(ImageError):
    """No pixel counts. An image then fails, but a patch or an object is merely empty."""

    def __str__(self) -> str:
        usual = (
            "no valid pixel has its whole support inside the mask; use a larger region or a smaller support"
        )
        return super().__str__() or usual


class NoImages(InputError):
    """A folder or bucket holds no image. For a scheduled run, that is merely nothing to do."""


class StoreError(TexpipeError):
    """A store is damaged or cannot be written."""


class NoRoom(StoreError):
    """The disk or server that holds a store is full."""


class TransientError(TexpipeError):
    """A server or worker went away. The same work may succeed when repeated."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    choices = sorted(known)
    swapped = [choice for choice in choices if sorted(choice) == sorted(name.lower())]
    close = swapped or get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f"; did you mean {close[0]!r}?" if close else "."
    return InputError(f"unknown {kind} {name!r}{hint} Choose from: {', '.join(choices) or '(none)'}")
