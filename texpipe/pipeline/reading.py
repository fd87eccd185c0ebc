"""Pixels for regions: each file opened once, and each part of it decoded once for all descriptors."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from texpipe.datasets.files import Files, Picture
from texpipe.errors import ImageError, InputError, TransientError
from texpipe.noise import Noise
from texpipe.pixels import Box, Mask, Pixels
from texpipe.store.snapshots import CELL

LARGE_PIXELS = 1 << 24  # above this an image is read in parts, if its format allows
COLUMNS = ["path", "mask", "content", "version", "top", "left", "size"]


class Region(NamedTuple):
    path: str
    mask: str | None
    content: bytes
    version: str | None
    top: int
    left: int
    size: int


class View(NamedTuple):
    pixels: Pixels
    mask: Mask | None
    picture: Picture

    def crop(self, box: Box) -> View:
        mask = None if self.mask is None else self.mask[box.slices]
        return View(self.pixels[box.slices], mask, self.picture)

    def shown(
        self, keep_channels: bool, noise: Noise | None = None, seed: int = 0, key: bytes = b""
    ) -> Pixels:
        """What a descriptor sees. Grey comes before noise, so other descriptors in a run change nothing."""
        pixels = self.pixels if keep_channels else self.picture.grey(self.pixels)
        return pixels if noise is None else noise.apply(pixels, content=key, seed=seed)


class Large(NamedTuple):
    """Stands for a whole image that is too large to hold."""

    height: int
    width: int


class Failure(NamedTuple):
    reason: str


def failure(error: Exception) -> Failure:
    """Whatever one image raises is its own failure, unless a server is to blame."""
    if isinstance(error, TransientError):
        raise error
    return Failure(str(error) if isinstance(error, ImageError) else f"{type(error).__name__}: {error}")


def changed(files: Files, regions: Iterable[Region]) -> set[str]:
    """The paths of large files that are not as they were when hashed. Ask after reading them."""
    large = {(region.path, region.mask, region.version) for region in regions if region.version is not None}
    return {path for path, mask, version in large if files.version(path, mask) != version}


def check_access(files: Files) -> None:
    """Ask after a failure: no image is to blame if the dataset went away, or this worker never had it."""
    try:
        files.check()
    except InputError as error:
        raise TransientError(
            f"a worker on {socket.gethostname()} cannot reach the dataset: {error}"
        ) from None


def regions_of(table: pa.Table) -> list[Region]:
    return [Region(*row) for row in zip(*(table[name].to_pylist() for name in COLUMNS), strict=True)]


def views(files: Files, regions: Sequence[Region], *, colour: bool) -> Iterator[View | Large | Failure]:
    """One item for each region, in order."""
    by_file = [list(same) for _, same in groupby(regions, key=lambda region: region[:3])]
    for _, wanted in zip(files.ahead.in_turn([same[0][:2] for same in by_file]), by_file, strict=True):
        yield from views_of_file(files, wanted, colour=colour)


def views_of_file(files: Files, regions: list[Region], *, colour: bool) -> Iterator[View | Large | Failure]:
    given = 0
    try:
        for view in _decoded(files, regions, colour):
            given += 1
            yield view
    except Exception as error:
        yield from [failure(error)] * (len(regions) - given)


def glimpses(files: Files, regions: Sequence[Region], *, colour: bool) -> Iterator[View | Failure]:
    """Each region's pixels, or the middle of it if it is too large to hold."""
    for region, view in zip(regions, views(files, regions, colour=colour), strict=True):
        if isinstance(view, Large):
            size = min(*view, CELL)
            middle = region._replace(top=(view.height - size) // 2, left=(view.width - size) // 2, size=size)
            [view] = views_of_file(files, [middle], colour=colour)
        assert not isinstance(view, Large)
        yield view


def _decoded(files: Files, regions: list[Region], colour: bool) -> Iterator[View | Large]:
    path, mask, content, *_, size = regions[0]
    with files.open(path, mask, content) as picture:
        height, width = picture.shape
        in_parts = picture.seekable and height * width > LARGE_PIXELS
        if size == 0:
            yield from [
                Large(height, width) if in_parts else View(*picture.read(colour=colour), picture)
            ] * len(regions)
            return
        if min(height, width) < size:
            raise ImageError(f"the image is {width}x{height}, smaller than a {size}x{size} patch")
        for _, cell in groupby(regions, key=lambda r: in_parts and (r.top // CELL, r.left // CELL)):
            corners = np.array([(region.top, region.left) for region in cell])
            box = Box(*corners.min(0).tolist(), *(corners.max(0) + size).tolist())
            part = View(*picture.read(box, colour=colour), picture)
            for top, left in (corners - box[:2]).tolist():
                yield part.crop(Box(top, left, top + size, left + size))
