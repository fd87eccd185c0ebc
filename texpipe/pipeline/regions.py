"""Pixels for a snapshot's regions: each file opened once, and decoded once for all descriptors."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.descriptors.passes import LARGE_PIXELS
from texpipe.images.objects import Marked, labels_in
from texpipe.images.picture import Decoded, Picture
from texpipe.pipeline.failures import Failure, failure
from texpipe.pixels import Box, Pixels
from texpipe.recipes import road
from texpipe.recipes.patches import CELL

_KEPT_SECONDS = 10

# The last image that had to be decoded whole, with its labels. The next batch is likely to want more of it.
_kept: dict[object, Any] = {}


class Region(NamedTuple):
    path: str
    mask: str | None
    content: bytes | None  # None for a file that was never hashed
    version: str | None
    top: int
    left: int
    size: int  # 0 for the whole image; of an object, the longer side of its box
    value: int = 0  # of an object in the label image
    bottom: int = 0
    right: int = 0


COLUMNS = list(Region._fields)


# A `Picture` stands for a whole image that is too large to hold. It can be read until the next is taken.
Loaded = Decoded | Picture | Marked | Failure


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
        for image in (_objects if regions[0].value else _decoded)(files, regions, colour):
            given += 1
            yield image
    except Exception as error:
        yield from [failure(error)] * (len(regions) - given)


def glimpses(files: Files, regions: Sequence[Region], *, colour: bool) -> Iterator[Decoded | Failure]:
    """Each region's pixels, or the middle of it if it is too large to hold."""
    for image in load(files, regions, colour=colour):
        try:
            if isinstance(image, Picture):
                top, left = (max(side - CELL, 0) // 2 for side in image.shape)
                middle = Box(top, left, min(top + CELL, image.shape[0]), min(left + CELL, image.shape[1]))
                image = image.read(middle, colour=colour)
            elif isinstance(image, Marked):
                image = image.alone()
        except Exception as error:
            image = failure(error)
        yield image


def _objects(files: Files, regions: list[Region], colour: bool) -> Iterator[Marked]:
    path, mask, content, version = regions[0][:4]
    wanted = [(each.value, Box(each.top, each.left, each.bottom, each.right)) for each in regions]
    if (key := (content, files.decoding, colour, "objects")) not in (kept := _kept.copy()):
        _kept.clear()
        with files.open(path, mask, content) as picture:
            file = picture.labels
            assert file is not None

            def read(box: Box) -> tuple[Decoded, Pixels]:
                return picture.read(box, colour=colour), labels_in(file, box)

            if road.is_read_in_parts(picture) and file.raster.seekable:
                yield from road.objects(picture.shape, read, wanted)
                return
            kept[key] = read(Box(0, 0, *picture.shape))
        if version is None or files.version(path, mask) == version:
            _keep(key, kept[key])
    image, labels = kept[key]
    yield from road.objects(image.shape, lambda box: (image.crop(box), labels[box.slices]), wanted)


def _decoded(files: Files, regions: list[Region], colour: bool) -> Iterator[Decoded | Picture]:
    (path, mask, content, version), size = regions[0][:4], regions[0].size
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


def _keep(key: object, image: object) -> None:
    _kept[key] = image
    forget = threading.Timer(_KEPT_SECONDS, _kept.pop, (key, None))
    forget.daemon = True
    forget.start()
