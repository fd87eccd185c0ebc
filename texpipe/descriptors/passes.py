"""An image too large to work on at once: haloed tiles, and a pass over them for each whole-image total."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texpipe.descriptors.inputs import as_mask
from texpipe.descriptors.tile import Sums, TotalNeeded
from texpipe.pixels import Box, Mask, Pixels

LARGE_PIXELS = 1 << 24  # above this an image is described in tiles
TILE = 2048
SHIFT = 128  # off the grid of a file's own tiles, a haloed tile touches one row and column fewer of them

Totals = Mapping[str, Sums]


class LargeImage(NamedTuple):
    shape: tuple[int, int]
    read: Callable[[Box], tuple[Pixels, Mask | None]]  # the pixels of a box, and which are valid


def if_large(image: ArrayLike, mask: ArrayLike | None) -> LargeImage | None:
    if not (
        isinstance(image, np.ndarray) and image.ndim > 1 and image.shape[0] * image.shape[1] > LARGE_PIXELS
    ):
        return None
    shape = image.shape[0], image.shape[1]
    valid = None if mask is None else as_mask(mask, shape)
    return LargeImage(shape, lambda box: (image[box.slices], None if valid is None else valid[box.slices]))


def cores(shape: tuple[int, int]) -> list[Box]:
    """Tiles that cover an image. A thin remainder joins the last, which could be smaller than a support."""
    rows, columns = (pairwise([0, *range(TILE + SHIFT, side - TILE // 2, TILE), side]) for side in shape)
    return [Box(top, left, bottom, right) for (top, bottom), (left, right) in product(rows, columns)]


def haloed(core: Box, shape: tuple[int, int], halo: int, alignment: int) -> tuple[Box, Box]:
    """The box of the image to read for a core, and the core's place within that box."""
    top, left = (max(edge - halo, 0) // alignment * alignment for edge in core[:2])
    outer = Box(top, left, min(core.bottom + halo, shape[0]), min(core.right + halo, shape[1]))
    return outer, Box(core.top - top, core.left - left, core.bottom - top, core.right - left)


def settle[T](outcomes: Sequence[T | TotalNeeded], totals: dict[str, Sums]) -> list[T] | None:
    """The tiles' results if none asked for a total; else None, with that total added to `totals`.

    Outcomes come in the order of the tiles, so that sums are reproducible.
    """
    if needs := [each for each in outcomes if isinstance(each, TotalNeeded)]:
        totals[needs[0].name] = needs[0].combine.reduce([need.part for need in needs])
        return None
    return [each for each in outcomes if not isinstance(each, TotalNeeded)]


def in_passes[T](
    image: LargeImage, halo: int, alignment: int, work: Callable[[Pixels, Mask | None, Box, Totals], T]
) -> list[T]:
    """`work(pixels, mask, core, totals)` for each tile, in this process."""
    totals: dict[str, Sums] = {}

    def on_tile(core: Box) -> T:
        outer, inner = haloed(core, image.shape, halo, alignment)
        return work(*image.read(outer), inner, totals)

    return until_settled(on_tile, cores(image.shape), totals)


def until_settled[P, T](work: Callable[[P], T], parts: Sequence[P], totals: dict[str, Sums]) -> list[T]:
    """`work` on each part, again and again until `totals` has all that it asks for."""

    def attempt(part: P) -> T | TotalNeeded:
        try:
            return work(part)
        except TotalNeeded as needed:
            return needed.with_traceback(None)  # whose frames hold the tile's maps

    while (results := settle(list(map(attempt, parts)), totals)) is None:
        pass
    return results
