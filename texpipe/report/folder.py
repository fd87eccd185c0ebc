"""Putting a report's files into a folder that may hold files of the user's own."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from texpipe.datasets.names import REPORT_LEDGER
from texpipe.drafts import draft_folder
from texpipe.errors import TexpipeError

DRAFT = ".texpipe-"


def fill_folder(folder: Path, write: Callable[[Path], None]) -> Path:
    """Call `write` on an empty folder, and move what it wrote into `folder`, replacing an earlier report.

    If a file that no report wrote, or one edited since, is in the way, a new subfolder is used and returned.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with draft_folder(DRAFT, folder) as draft:
            write(draft)
            new = {path.name: _digest(path) for path in draft.iterdir()}
            ours = _unchanged(folder)
            if any(os.path.lexists(folder / name) for name in new.keys() - ours):
                folder, ours = _new_subfolder(folder), set()
            for name in ours - new.keys():
                (folder / name).unlink()
            (draft / REPORT_LEDGER).write_text(json.dumps(new, indent=1))
            for name in [*new, REPORT_LEDGER]:
                shutil.move(draft / name, folder / name)
    except OSError as error:
        raise TexpipeError(f"cannot write the report to {folder}: {error.strerror or error}") from None
    return folder


def _unchanged(folder: Path) -> set[str]:
    """The files that the last report wrote here, and that still have the digests in its ledger."""
    try:
        ledger = dict(json.loads((folder / REPORT_LEDGER).read_bytes()))
    except OSError, ValueError, TypeError:
        return set()
    listed = [path for path in folder.iterdir() if path.name in ledger and path.is_file()]
    return {path.name for path in listed if _digest(path) == ledger[path.name]}


def _new_subfolder(folder: Path) -> Path:
    number = 1
    while os.path.lexists(folder / f"texpipe-report-{number}"):
        number += 1
    (folder / f"texpipe-report-{number}").mkdir()
    return folder / f"texpipe-report-{number}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
