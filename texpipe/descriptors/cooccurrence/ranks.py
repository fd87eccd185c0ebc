"""Exact order statistics of a region, also of one that is only ever seen a tile at a time."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from texpipe.descriptors.tile import Sums, Tile
from texpipe.errors import NothingValid
from texpipe.kernels.levels import count_digits, ranked, valid_values

Ranks = NDArray[np.int64]

_ALL = "values"
_FIRST_BITS = 16  # so 8-bit and 16-bit images take one pass
_LATER_BITS = 12  # fewer, as each rank may then need a histogram of its own from every tile


class Values:
    """The valid values of a tile's core."""

    def __init__(self, tile: Tile) -> None:
        pixels, valid = tile.pixels, tile.valid
        if tile.core.shape != pixels.shape:
            core = tile.core.slices
            pixels, valid = pixels[core].copy(), None if valid is None else valid[core].copy()
        self.tile, self.own = tile, valid_values(pixels, valid)

    def at_ranks(self, ranks_among: Callable[[int], Ranks], name: str = "ranks") -> tuple[int, Sums]:
        """How many values the whole image has, and those at the ascending ranks asked of that many."""
        totals = self.tile.totals
        if (values := self.own if totals is None else totals.get(self.tile.scope + _ALL)) is not None:
            size = _some(values.size)
            return size, ranked(values, ranks_among(size))
        return self._digit_by_digit(ranks_among, name)

    def _digit_by_digit(self, ranks_among: Callable[[int], Ranks], name: str) -> tuple[int, Sums]:
        """Each pass counts the next bits of the values that start as a wanted one does."""
        dtype = self.tile.pixels.dtype
        shift, first = 8 * dtype.itemsize, True
        prefixes = np.zeros(1, np.uint64)
        while True:
            width = min(shift, _FIRST_BITS if first else _LATER_BITS)
            shift -= width
            distinct, rows = np.unique(prefixes, return_inverse=True)
            step = "first digits" if first else f"{name}/{shift}"
            counts = self.tile.total(step, partial(self._digits, distinct, shift, width))
            digits = np.arange(1 << width)
            if first:
                size = _some(int(counts[0, :-1].sum()))
                ranks = ranks_among(size).copy()
                prefixes, rows = prefixes.repeat(len(ranks)), rows.repeat(len(ranks))
            for i, row in enumerate(rows):
                # The bits of a float are a sign and a magnitude, so negative ones come first, backwards.
                order = digits
                if dtype.kind == "f" and first:
                    order = np.concatenate([digits[: len(digits) // 2 - 1 : -1], digits[: len(digits) // 2]])
                elif dtype.kind == "f" and int(prefixes[i]) >> (8 * dtype.itemsize - shift - width - 1):
                    order = digits[::-1]
                reached = counts[row, order].cumsum()
                place = np.searchsorted(reached, ranks[i], "right")
                ranks[i] -= int(reached[place - 1]) if place else 0
                prefixes[i] = int(prefixes[i]) << width | int(order[place])
            if not counts[:, -1].any():  # only zeros follow, as they soon do in whole numbers
                bits = (prefixes << np.uint64(shift)).astype(f"u{dtype.itemsize}")
                return size, bits.view(dtype).astype(np.float64)
            first = False

    def _digits(self, prefixes: NDArray[np.uint64], shift: int, width: int) -> NDArray[np.int64]:
        counts = np.zeros((len(prefixes), (1 << width) + 1), np.int64)
        count_digits(self.own.view(f"u{self.own.itemsize}"), prefixes, shift, width, counts)
        return counts


def gathered(tiles: Sequence[Tile]) -> dict[str, Sums]:
    """The total from which each of a region's tiles finds any rank without a pass."""
    return {tiles[0].scope + _ALL: np.concatenate([Values(tile).own for tile in tiles])}


def _some(size: int) -> int:
    if not size:
        raise NothingValid("the image has no valid pixel: every one is masked, NaN or infinite")
    return size
