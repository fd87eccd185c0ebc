"""Telling an image's own faults from those of a server, a worker or a file that changed."""

import socket
from typing import NamedTuple

import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.errors import ImageError, InputError, TransientError

LISTED_FAILURES = 100  # in JSON


class Failure(NamedTuple):
    reason: str


def failure(error: Exception) -> Failure:
    """Whatever one image raises is its own failure, unless a server is to blame."""
    if isinstance(error, TransientError):
        raise error
    return Failure(str(error) if isinstance(error, ImageError) else f"{type(error).__name__}: {error}")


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
