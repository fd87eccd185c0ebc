"""The piece of an image that a descriptor sees: a whole image, or a haloed part of a large one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.errors import NothingValid
from texpipe.kernels.gaussian import box_sum
from texpipe.kernels.masks import erode
from texpipe.pixels import Box, Mask, Pixels, both

Sums = NDArray[np.float64]


class Area(NamedTuple):
    """The pixels that count: those in `box` where `valid`, which has the tile's shape, is true."""

    box: Box
    valid: Mask | None

    def of(self, values: Pixels) -> Pixels:
        inside = values[self.box.slices]
        return inside if self.valid is None else inside[self.valid[self.box.slices]]

    @property
    def size(self) -> int:
        if self.valid is None:
            return (self.box.bottom - self.box.top) * (self.box.right - self.box.left)
        return int(np.count_nonzero(self.valid[self.box.slices]))

    def sum(self, values: Pixels) -> float:
        if not values[self.box.slices].size:
            return 0.0
        assert self.box.bottom <= len(values), "the kernel checks no bounds"
        return box_sum(np.ascontiguousarray(values), self.valid, tuple(self.box))

    def sums(self, *maps: Pixels) -> list[float]:
        """The sum of each map, and lastly the number of pixels."""
        return [*map(self.sum, maps), self.size]

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """The same pixels as a map of the tile's `shape`."""
        counted = np.zeros(shape, np.bool_)
        counted[self.box.slices] = True if self.valid is None else self.valid[self.box.slices]
        return counted


def means_of(sums: Sums) -> Sums:
    """The means behind a whole image's `Area.sums`."""
    if not sums[-1]:
        raise NothingValid
    means: Sums = sums[:-1] / sums[-1]
    return means


class TotalNeeded(Exception):
    """A tile asked for a whole-image total that is not known yet; `part` is its own share of it."""

    def __init__(self, name: str, part: Sums, combine: np.ufunc) -> None:
        super().__init__(name, part, combine)
        self.name, self.part, self.combine = name, part, combine


@dataclass(frozen=True)
class Tile:
    """Pixels, which of them are valid, and the `core` that this tile answers for.

    Outside the core lies the halo, except along the image's own edges, so cropping or padding a tile
    gives the core exactly what it would get in the whole image. Invalid pixels hold finite values.
    Arrays are C-contiguous, and must not be changed: they may be the caller's own.
    """

    pixels: Pixels
    valid: Mask | None
    core: Box
    totals: Mapping[str, Sums] | None = None  # None when the tile is the whole image
    scope: str = ""
    inside: Mask | None = None  # the pixels of an object, if only those count. All others can still be read

    def total(self, name: str, part: ArrayLike | Callable[[], ArrayLike], combine: np.ufunc = np.add) -> Sums:
        """`part` over all tiles of the image: its sum, or with `np.minimum` or `np.maximum` its extreme.

        Each name costs a large image one more pass. A `part` that is a function runs in that pass only.
        """
        if self.totals is not None and self.scope + name in self.totals:
            return self.totals[self.scope + name]
        own = np.asarray(part() if callable(part) else part, np.float64)
        if self.totals is not None:
            raise TotalNeeded(self.scope + name, own, combine)
        return own

    def means(self, name: str, area: Area, *maps: Pixels) -> Sums:
        """The whole-image mean of each map over `area`."""
        return means_of(self.total(name, lambda: area.sums(*maps)))

    def area(self, margin: int, reach: int) -> Area:
        """Core pixels at least `margin` from the image's edge with no invalid pixel within `reach`."""
        height, width = self.pixels.shape[:2]
        top, left = max(self.core.top, margin), max(self.core.left, margin)
        bottom, right = min(self.core.bottom, height - margin), min(self.core.right, width - margin)
        box = Box(top, left, max(top, bottom), max(left, right))
        return Area(box, self.counted(None if self.valid is None else erode(self.valid, reach)))

    def counted(self, valid: Mask | None) -> Mask | None:
        """Those of some pixels that belong to the object, if there is one."""
        return self.inside if valid is None else both(valid, self.inside)

    def filtered(self, pixels: Pixels, reach: int) -> Tile:
        """This tile with the output of a padded filter, valid where all that the filter read was."""
        return replace(self, pixels=pixels, valid=None if self.valid is None else erode(self.valid, reach))

    def halved(self) -> Tile:
        """Every second row and column, unfiltered."""
        valid, inside = (
            None if each is None else each[::2, ::2].copy() for each in (self.valid, self.inside)
        )
        core = Box(*((edge + 1) // 2 for edge in self.core))
        return Tile(self.pixels[::2, ::2].copy(), valid, core, self.totals, self.scope, inside)
