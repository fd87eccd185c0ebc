"""Pixels for a snapshot's regions: each file opened once, and decoded once for all descriptors."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.descriptors.passes import LARGE_PIXELS
from texpipe.images.picture import Decoded, Picture
from texpipe.pipeline.failures import Failure, failure
from texpipe.pixels import Box
from texpipe.recipes import road
from texpipe.recipes.patches import CELL

COLUMNS = ["path", "mask", "content", "version", "top", "left", "size"]
_KEPT_SECONDS = 10

# The last large image that had to be decoded whole. The next batch is likely to want more of its patches.
_kept: dict[object, Decoded] = {}


class Region(NamedTuple):
    path: str
    mask: str | None
    content: bytes
    version: str | None
    top: int
    left: int
    size: int  # 0 for the whole image


# A `Picture` stands for a whole image that is too large to hold. It can be read until the next is taken.
Loaded = Decoded | Picture | Failure


def regions_of(table: pa.Table) -> list[Region]:
    return [Region(*row) for row in zip(*(table[name].to_pylist() for name in COLUMNS), strict=True)]


def changed(files: Files, regions: Iterable[Region]) -> set[str]:
    """The paths of large files that are not as they were when hashed. Ask after reading them."""
    large = {(region.path, region.mask, region.version) for region in regions if region.version is not None}
    return {path for path, mask, version in large if files.version(path, mask) != version}


def load(files: Files, regions: Sequence[Region], *, colour: bool) -> Iterator[Loaded]:
    """One item for each region, in order."""
    by_file = [list(same) for _, same in groupby(regions, key=lambda region: region[:3])]
    for _, wanted in zip(files.ahead.in_turn([same[0][:2] for same in by_file]), by_file, strict=True):
        yield from load_from_one_file(files, wanted, colour=colour)


def load_from_one_file(files: Files, regions: list[Region], *, colour: bool) -> Iterator[Loaded]:
    given = 0
    try:
        for image in _decoded(files, regions, colour):
            given += 1
            yield image
    except Exception as error:
        yield from [failure(error)] * (len(regions) - given)


def glimpses(files: Files, regions: Sequence[Region], *, colour: bool) -> Iterator[Decoded | Failure]:
    """Each region's pixels, or the middle of it if it is too large to hold."""
    for image in load(files, regions, colour=colour):
        if isinstance(image, Picture):
            top, left = (max(side - CELL, 0) // 2 for side in image.shape)
            middle = Box(top, left, min(top + CELL, image.shape[0]), min(left + CELL, image.shape[1]))
            try:
                image = image.read(middle, colour=colour)
            except Exception as error:
                image = failure(error)
        yield image


def _decoded(files: Files, regions: list[Region], colour: bool) -> Iterator[Decoded | Picture]:
    path, mask, content, version, *_, size = regions[0]
    corners, key = [(region.top, region.left) for region in regions], (content, files.decoding, colour)
    if size and (kept := _kept.get(key)):
        yield from road.patches(kept, corners, size, colour=colour)
        return
    _kept.clear()
    with files.open(path, mask, content) as picture:
        if not size:
            yield from [road.whole(picture, colour=colour)] * len(regions)
        elif picture.seekable or picture.shape[0] * picture.shape[1] <= LARGE_PIXELS:
            yield from road.patches(picture, corners, size, colour=colour)
        else:
            decoded = picture.read(colour=colour)
            if version is None or files.version(path, mask) == version:
                _keep(key, decoded)
            yield from road.patches(decoded, corners, size, colour=colour)


def _keep(key: object, image: Decoded) -> None:
    _kept[key] = image
    forget = threading.Timer(_KEPT_SECONDS, _kept.pop, (key, None))
    forget.daemon = True
    forget.start()
