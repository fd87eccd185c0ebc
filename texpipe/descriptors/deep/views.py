"""An image as a network is shown it: nearly square views of one size, with no holes."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from texpipe.descriptors.cooccurrence.quantised import Range
from texpipe.descriptors.tile import Tile
from texpipe.pixels import Box, Mask, Pixels

_NARROWEST = 16  # pixels. A thinner strip is stretched across, not cut into ever more views
# Values may lie this many ranges beyond black and white: a glint or a pit stands out, a hot pixel no more.
_HEADROOM = 1


class View(NamedTuple):
    pixels: torch.Tensor  # (1, 1 or 3, size, size), where 0 is black and 1 is white
    valid: torch.Tensor | None  # (1, 1, size, size): the share of each pixel that is valid
    n_valid: int  # pixels of the image


def views_of(tile: Tile, values: Range, window: int, size: int) -> Iterator[View]:
    """Those of the tile's core in which any pixel is valid."""
    black, white = values.ends(_channels_abreast(tile))
    whole = tile.totals is None
    for box in _cut(_around(tile.valid) if whole and tile.valid is not None else tile.core, window):
        valid = None if tile.valid is None or tile.valid[box.slices].all() else tile.valid[box.slices]
        if valid is not None and not valid.any():
            continue
        pixels = _brightness(tile.pixels[box.slices], black, white)
        if valid is None:
            yield View(_resized(pixels, size, "bicubic"), None, box.shape[0] * box.shape[1])
        else:
            shares = torch.from_numpy(valid.astype(np.float32))[None, None]
            filled = _resized(_filled(pixels * shares, shares), size, "bicubic")
            yield View(filled, _resized(shares, size, "bilinear"), int(np.count_nonzero(valid)))


def _channels_abreast(tile: Tile) -> Tile:
    """As one plane, so that the channels share a range, and colours keep their hue."""
    if tile.pixels.ndim == 2:
        return tile
    core = tile.core._replace(left=3 * tile.core.left, right=3 * tile.core.right)
    valid = None if tile.valid is None else tile.valid.repeat(3, axis=1)
    return Tile(tile.pixels.reshape(len(tile.pixels), -1), valid, core, tile.totals, tile.scope)


def _around(valid: Mask) -> Box:
    rows, columns = (np.flatnonzero(valid.any(axis)).tolist() for axis in (1, 0))
    return Box(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)


def _cut(box: Box, window: int) -> list[Box]:
    short = min(box.shape)
    side = max(short / max(1, round(short / window)), _NARROWEST)

    def edges(start: int, stop: int) -> list[int]:
        count = max(1, round((stop - start) / side))
        return [start + (stop - start) * i // count for i in range(count + 1)]

    rows, columns = pairwise(edges(box.top, box.bottom)), pairwise(edges(box.left, box.right))
    return [Box(top, left, bottom, right) for (top, bottom), (left, right) in product(rows, columns)]


def _brightness(pixels: Pixels, black: float, white: float) -> torch.Tensor:
    if white == black:
        black, white = black - max(1, abs(black)), black + max(1, abs(black))  # a flat image is mid-grey
    # Floats are shifted in full precision, or a large offset would swamp the texture.
    with np.errstate(over="ignore"):
        shifted = np.subtract(pixels, black, dtype=np.float32 if pixels.itemsize <= 2 else np.float64)
        shifted /= white - black
    clipped = shifted.clip(-_HEADROOM, 1 + _HEADROOM, out=shifted).astype(np.float32, copy=False)
    return torch.from_numpy(np.atleast_3d(clipped))[None].permute(0, 3, 1, 2)


def _filled(sums: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Each gap takes the blur of what lies around it, so that the network finds no edge there."""
    if shares.all():
        return sums / shares
    coarse = _filled(*(functional.avg_pool2d(each, 2, ceil_mode=True) for each in (sums, shares)))
    return torch.where(
        shares > 0, sums / shares, functional.interpolate(coarse, sums.shape[2:], mode="bilinear")
    )


def _resized(pixels: torch.Tensor, size: int, mode: str) -> torch.Tensor:
    resized: torch.Tensor = functional.interpolate(pixels, (size, size), mode=mode, antialias=True)
    return resized
