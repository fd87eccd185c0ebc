"""Descriptors that give each pixel a code, and count the codes. Plug-ins build on this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.tile import Area, Sums, Tile
from texpipe.descriptors.tiled import Block, Tiled
from texpipe.errors import InputError, NothingValid
from texpipe.kernels.histograms import add_counts, normalise
from texpipe.pixels import Pixels

__all__ = ["Block", "Codes", "Descriptor", "histograms", "shares"]


class Codes(NamedTuple):
    """Each pixel's bin within one block, in a map of its tile's shape. Only `area` is meaningful."""

    values: Pixels
    area: Area


@dataclass(frozen=True, kw_only=True)
class Descriptor(Tiled):
    """A subclass gives `blocks`, `halo`, `min_size` and `codes`; its fields are the spec's parameters."""

    def codes(self, tile: Tile) -> Iterator[Codes]:
        """One map for each block. A subclass with a `tally` of its own may leave this out."""
        raise InputError(f"{self.name} is no histogram of per-pixel codes, so it has no code maps")

    def tally(self, tile: Tile) -> Sums:
        return histograms(self.codes(tile), self._sizes)

    def finish(self, sums: Sums) -> Sums:
        return shares(sums, self._sizes)

    def code_maps(self, image: ArrayLike, mask: ArrayLike | None = None) -> dict[str, NDArray[np.int32]]:
        """Each pixel's bin in each block, by the block's name; -1 where the pixel is not counted."""
        maps = {}
        for channel, tile in enumerate(self.tiles(image, mask)):
            for block, (values, area) in zip(self.blocks, self.codes(tile), strict=False):
                codes = np.where(area.mask(values.shape), values.astype(np.int32), -1)
                maps[self._prefix(channel) + block.name] = codes
        return maps


def histograms(maps: Iterable[Codes], sizes: Sequence[int]) -> Sums:
    """The counts of code maps with `sizes` bins, end to end."""
    counts, start = np.zeros(sum(sizes)), 0
    for (values, (box, valid)), size in zip(maps, sizes, strict=True):
        add_counts(values, box, valid, counts[start : start + size])
        start += size
    return counts


def shares(counts: Sums, sizes: tuple[int, ...]) -> Sums:
    """Each block of `sizes` bins divided by its sum."""
    normalised = normalise(counts, sizes)
    if normalised is None:
        raise NothingValid
    return normalised
