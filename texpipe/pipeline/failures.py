"""Telling an image's own faults from those of a server, a worker or a file that changed."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from traceback import format_exception
from typing import NamedTuple

import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.errors import InputError, TexpipeError, TransientError
from texpipe.store import EMPTY as EMPTY

LISTED_FAILURES = 100  # in JSON
HOPELESS = 300  # images that fail before any succeeds


class Failure(NamedTuple):
    reason: str


def failure(error: Exception) -> Failure:
    """Whatever one image raises is its own failure, unless a server is to blame."""
    if isinstance(error, TransientError):
        raise error
    if isinstance(error, TexpipeError):
        return Failure(str(error))
    if isinstance(error, MemoryError):
        return Failure("too large for the memory")
    # Decoders' faults are `ImageError`s by now, so this is a descriptor's bug, which its author must see.
    return Failure(f"{type(error).__name__}: {error}\n{''.join(format_exception(error)).rstrip()}")


class Hopeless(InputError):
    """The first hundreds of images all failed."""


@dataclass
class EarlyStop:
    """Ends a run in which nothing works, before it has read a whole dataset in vain."""

    armed: bool
    failed: set[str] = field(default_factory=set)

    def see(self, images: Sequence[str], reasons: Mapping[int, str]) -> None:
        """Take in a batch: the image of each of its rows, and why some of those rows failed."""
        self.armed = self.armed and len(reasons) == len(images)
        if self.armed:
            self.failed.update(images)
            if len(self.failed) >= HOPELESS:
                raise Hopeless(
                    f"stopped, because the first {len(self.failed):,} images all failed (if only they are at "
                    f"fault, leave them out with --exclude); {images[0]}: {reasons[0]}"
                )


def check_access(files: Files) -> None:
    """Ask after a failure: no image is to blame if the dataset went away, or this worker never had it."""
    try:
        files.check()
    except InputError as error:
        raise TransientError(
            f"a worker on {socket.gethostname()} cannot reach the dataset: {error}"
        ) from None


def failure_table(ids: pa.Array, reasons: dict[int, str]) -> pa.Table:
    rows = sorted(reasons)
    why = pa.array([reasons[row] for row in rows], pa.string())
    return pa.table({"id": ids.take(pa.array(rows, pa.int64())), "reason": why})


def failed_only(reasons: dict[int, str]) -> dict[int, str]:
    return {row: reason for row, reason in reasons.items() if reason != EMPTY}
