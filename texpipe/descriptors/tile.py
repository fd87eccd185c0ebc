"""The piece of an image that a descriptor sees: a whole image, or a haloed part of a large one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.errors import ImageError
from texpipe.pixels import Box, Mask, Pixels

Sums = NDArray[np.float64]


class Area(NamedTuple):
    """The pixels that count: those in `box` where `valid`, which has the tile's shape, is true."""

    box: Box
    valid: Mask | None

    def of(self, values: Pixels) -> Pixels:
        inside = values[self.box.slices]
        return inside if self.valid is None else inside[self.valid[self.box.slices]]


class TotalNeeded(Exception):
    """A tile asked for a whole-image total that is not known yet; `part` is its own share of it."""

    def __init__(self, name: str, part: Sums) -> None:
        super().__init__(name, part)
        self.name, self.part = name, part


@dataclass(frozen=True)
class Tile:
    """Pixels, which of them are valid, and the `core` that this tile answers for.

    Outside the core lies the halo, except along the image's own edges, so cropping or padding a tile
    gives the core exactly what it would get in the whole image. Invalid pixels hold finite values.
    """

    pixels: Pixels
    valid: Mask | None
    core: Box
    totals: Mapping[str, Sums] | None = None  # None when the tile is the whole image
    scope: str = ""

    def total(self, name: str, part: ArrayLike) -> Sums:
        """The sum of `part` over all tiles of the image. Each name costs a large image one more pass."""
        own = np.asarray(part, np.float64)
        if self.totals is None:
            return own
        if self.scope + name not in self.totals:
            raise TotalNeeded(self.scope + name, own)
        return self.totals[self.scope + name]

    def means(self, name: str, area: Area, *maps: Pixels) -> Sums:
        """The whole-image mean of each map over `area`."""
        sums = [area.of(values).sum(dtype=np.float64) for values in maps]
        total = self.total(name, [*sums, area.of(maps[0]).size])
        if not total[-1]:
            raise ImageError("no valid pixel has its whole support inside the mask")
        means: Sums = total[:-1] / total[-1]
        return means

    def area(self, margin: int, reach: int) -> Area:
        """Core pixels at least `margin` from the image's edge with no invalid pixel within `reach`."""
        height, width = self.pixels.shape[:2]
        top, left = max(self.core.top, margin), max(self.core.left, margin)
        bottom, right = min(self.core.bottom, height - margin), min(self.core.right, width - margin)
        box = Box(top, left, max(top, bottom), max(left, right))
        if self.valid is None:
            return Area(box, None)
        from scipy.ndimage import minimum_filter

        return Area(box, minimum_filter(self.valid, 2 * reach + 1, mode="nearest"))

    def halved(self) -> "Tile":
        """Every second row and column, unfiltered."""
        valid = None if self.valid is None else np.ascontiguousarray(self.valid[::2, ::2])
        core = Box(*((edge + 1) // 2 for edge in self.core))
        return replace(self, pixels=np.ascontiguousarray(self.pixels[::2, ::2]), valid=valid, core=core)
