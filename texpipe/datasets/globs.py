"""Choosing files by globs, which work as in `.gitignore`."""

import glob
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from texpipe.datasets.columns import BATCH, Texts
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError


def matching(ids: Texts, option: str, globs: Sequence[str], remarks: Remarks) -> NDArray[np.bool_]:
    """Which ids a glob matches, or lie in a folder that one matches. Without a slash, it matches any name."""
    found = np.zeros(len(ids), bool)
    for text in globs:
        fits, own = _expression(text).match, np.zeros(len(ids), bool)
        for at in range(0, len(ids), BATCH):
            batch = ids.slice(at, BATCH).to_pylist()
            own[at : at + BATCH] = [bool(fits(_composed(path).lstrip("/"))) for path in batch]
        if not own.any():
            remarks.warnings.append(f"--{option} {text} matches no file; ids look like {ids[0]}.")
        found |= own
    return found


def selected(ids: Texts, options: DatasetOptions, remarks: Remarks) -> NDArray[np.bool_]:
    """The rows that `include` and `exclude` leave."""
    kept = ~matching(ids, "exclude", options.exclude or (), remarks)
    if options.include:
        kept &= matching(ids, "include", options.include, remarks)
    if not kept.any():
        raise InputError(
            f"--include and --exclude leave no image of {options.location}; "
            f"they are matched against ids such as {ids[0]}"
        )
    remarks.skipped["excluded"] += int((~kept).sum())
    return kept


def _expression(text: str) -> re.Pattern[str]:
    path = _composed(text).replace("\\", "/").rstrip("/")
    path = path.removeprefix("./").lstrip("/") if "/" in path else f"**/{path}"
    forms = (
        glob.translate(form, recursive=True, include_hidden=True, seps="/") for form in (path, f"{path}/**")
    )
    return re.compile("|".join(forms))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
