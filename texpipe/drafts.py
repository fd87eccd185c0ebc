"""Temporary folders that a killed run cannot leave for good: the next one removes those that nobody holds."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK = "held"
_UNHELD_SECONDS = 24 * 3600  # for a folder without a lock, which may be about to get one


@contextmanager
def draft_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """An empty folder in `parent`, or else among the system's temporary files."""
    sweep(prefix, parent or Path(tempfile.gettempdir()))
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as name,
        open(Path(name, "lock"), "wb") as lock,
    ):
        with suppress(OSError):  # a file system without locks
            fcntl.flock(lock, fcntl.LOCK_EX)
            Path(name, "lock").rename(Path(name, _LOCK))
        (draft := Path(name, "draft")).mkdir()
        yield draft


def sweep(prefix: str, parent: Path) -> None:
    """Remove the drafts of runs that have ended. `prefix` may be a glob that reaches into folders."""
    for folder in parent.glob(prefix + "[a-z0-9_]" * 8):
        with suppress(OSError):  # above all, the lock of a run that is still going
            if folder.lstat().st_uid != os.getuid():
                continue
            if (folder / _LOCK).exists():
                with open(folder / _LOCK, "r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            elif time.time() - folder.stat().st_mtime > _UNHELD_SECONDS and _is_bare(folder):
                shutil.rmtree(folder)


def _is_bare(folder: Path) -> bool:
    """A user's own folder may have such a name, but then it holds something else."""
    return {path.name for path in folder.iterdir()} <= {"lock", "draft"}
