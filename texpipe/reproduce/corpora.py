"""Recognising the papers' corpora under a folder, by the layouts that their publishers ship."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from texpipe.datasets.manifest import find_manifest
from texpipe.datasets.names import is_stray_folder
from texpipe.datasets.options import DatasetOptions

MAX_DEPTH = 4


class Corpus(NamedTuple):
    images: int
    publisher: str  # as the papers give it


_OUTEX = "the University of Oulu offers it at http://www.outex.oulu.fi"
_KTH = "KTH offers it at http://www.nada.kth.se/cvap/databases/kth-tips"
CORPORA = {
    "Outex TC10": Corpus(4320, _OUTEX),
    "Outex TC12": Corpus(9120, _OUTEX),
    "CUReT": Corpus(
        5612, "Oxford offers the cropped edition at http://www.robots.ox.ac.uk/~vgg/research/texclass"
    ),
    "KTH-TIPS2-a": Corpus(4608, _KTH),
    "KTH-TIPS2-b": Corpus(4752, _KTH),
    "UIUC": Corpus(1000, "the Ponce group of the University of Illinois offers it on its data page"),
}


def find_corpora(data: Path) -> dict[str, Path]:
    """The folder of each corpus that is `data` or lies under it. Of two copies, a grey one is preferred."""
    found: list[tuple[str, Path]] = []
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        kinds = [(_recognise(folder), folder) for folder in level]
        found += [(kind, folder) for kind, folder in kinds if kind]
        level = [inner for kind, folder in kinds if not kind for inner in _folders(folder)]
    found.sort(key=lambda entry: not re.search("gr[ae]y", entry[1].name.lower()))
    return dict(reversed(found))


def _folders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(e.path) for e in entries if e.is_dir() and not is_stray_folder(e.name))
    except OSError:  # what cannot be searched is reported as a corpus that was not found
        return []


def _recognise(folder: Path) -> str | None:
    inner = _folders(folder)
    names, title = [path.name.lower() for path in inner], re.sub(r"[\W_]", "", folder.name.lower())

    def classes(pattern: str) -> bool:
        return sum(bool(re.fullmatch(pattern, name)) for name in names) >= max(2, len(names) - 1)

    def edition(*kinds: str) -> str | None:
        images = len(find_manifest(DatasetOptions(location=str(folder))).table)
        return next((kind for kind in kinds if CORPORA[kind].images == images), None)

    if {"images", "000"} <= set(names):
        if number := re.search(r"tc0*(\d+)", title):
            return f"Outex TC{number[1]}"
        return edition("Outex TC10", "Outex TC12")
    if sum(os.path.isdir(path / "sample_a") for path in inner) > 1:
        if letter := re.search("tips2([ab])", title):
            return f"KTH-TIPS2-{letter[1]}"
        return edition("KTH-TIPS2-a", "KTH-TIPS2-b")
    # A user's own folders may well be called sample01 and sample02.
    if classes(r"sample\d\d") and (
        "curet" in str(folder).lower() or any(folder.glob("sample01/01-[0-9][0-9][0-9].*"))
    ):
        return "CUReT"
    return "UIUC" if classes(r"t\d\d_.+") else None
