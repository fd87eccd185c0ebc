"""The folders that hold a dataset's images, as levels of names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from texpipe.datasets import names, words
from texpipe.datasets.columns import BATCH, Texts


class Step(NamedTuple):
    """One folder on the way to an image."""

    level: int  # from 1, as in the image's id
    name: str


Folder = tuple[Step, ...]


class Folders:
    """The distinct folders of some ids, in the order in which they first occur."""

    def __init__(self, ids: Texts) -> None:
        self._numbers: dict[str, int] = {}
        for start in range(0, len(ids), BATCH):
            for path in _homes(ids.slice(start, BATCH)).unique().to_pylist():
                self._numbers.setdefault(path, len(self._numbers))

    def steps(self) -> list[Folder]:
        step = cache(lambda level, name: Step(level, words.as_seen(name)))
        return [
            tuple(step(level, name) for level, name in enumerate(filter(None, path.split("/")), 1))
            for path in self._numbers
        ]

    def places(self, ids: pa.ChunkedArray) -> pa.Array:
        """Which folder each of some of those ids is in."""
        coded = _homes(ids).combine_chunks().dictionary_encode()
        return pa.array([self._numbers[path] for path in coded.dictionary.to_pylist()]).take(coded.indices)


def _homes(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(
        [
            [path.rpartition("/")[0] for path in ids.slice(at, BATCH).to_pylist()]
            for at in range(0, len(ids), BATCH)
        ],
        pa.string(),
    )


def at_level(folders: Iterable[Folder], level: int) -> list[Step | None]:
    return [next((step for step in folder if step.level == level), None) for folder in folders]


def at_depth(folders: Iterable[Folder], depth: int) -> list[Step | None]:
    """Depth counts, from 0, only the steps that are left."""
    return [folder[depth] if depth < len(folder) else None for folder in folders]


def names_of(steps: Iterable[Step | None]) -> set[str]:
    return {step.name for step in steps if step}


def names_under(parents: Iterable[Step | None], children: Iterable[Step | None]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for parent, child in zip(parents, children, strict=True):
        if parent and child:
            found[parent.name].add(child.name)
    return found


def first_fork(folders: list[Folder]) -> int | None:
    """The first depth with several names."""
    depths = range(max(map(len, folders), default=0))
    return next((depth for depth in depths if len(names_of(at_depth(folders, depth))) > 1), None)


def without_shard(folder: Folder) -> Folder:
    """An archive is no level of the layout, unless its name is a split's, as in `train-0001.tar`."""
    kept = []
    for step in folder:
        if not step.name.lower().endswith(names.ARCHIVES):
            kept.append(step)
        elif side := next((w for w in re.split(r"[\W_\d]+", step.name.lower()) if w in words.SPLITS), None):
            kept.append(step._replace(name=side))
    return tuple(
        step
        for i, step in enumerate(kept)
        if i == 0 or step.name not in words.SPLITS or step.name != kept[i - 1].name
    )


def without_wrappers(folders: list[Folder]) -> list[Folder]:
    """Drop folders such as `Imgs`, and the inner one of `test/test`. One that has a sibling is a class."""
    idle = {
        step
        for folder in folders
        for depth, step in enumerate(folder)
        if words.is_wrapper(step.name) or (depth and _repeats(step.name, folder[depth - 1].name))
    }
    for level in {step.level for step in idle}:
        children: dict[Folder, set[Step]] = defaultdict(set)
        for folder, child in zip(folders, at_level(folders, level), strict=True):
            if child:
                children[folder[: folder.index(child)]].add(child)
        idle.difference_update(*(siblings for siblings in children.values() if len(siblings) > 1))
    return [tuple(step for step in folder if step not in idle) for folder in folders] if idle else folders


def _repeats(name: str, parent: str) -> bool:
    side = words.side_of(parent)
    return name == parent or bool(side and side == words.side_of(name))
