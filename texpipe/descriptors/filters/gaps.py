"""Small gaps in an image: holes in its valid pixels, and strays such as hot and dead pixels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from texpipe.descriptors.standardise import extremes, mean_and_deviation
from texpipe.descriptors.tile import Tile
from texpipe.kernels.gaussian import Map, Padding, pad, separable
from texpipe.kernels.masks import erode
from texpipe.pixels import Mask

_FAR = 10  # deviations from the mean
_EMPTY, _ALIEN = 4, 64  # times the range of the other pixels
_ROUNDS = 4  # the furthest strays swell the deviation, and so hide nearer ones
_STRAY_WINDOW, _HOLE_WINDOW = 6, 3  # radii
REACH = 2 * max(_STRAY_WINDOW, _HOLE_WINDOW)


class Levels(NamedTuple):
    """Of the valid pixels of the whole image."""

    mean: float
    deviation: float
    black: float
    white: float


def small_holes(valid: Mask) -> Mask:
    """Invalid pixels that lie in no 7x7 window of mostly invalid ones."""
    # With the edge repeated, a masked border is a large hole however thin it is.
    return _uncrowded(~valid, _HOLE_WINDOW, (2 * _HOLE_WINDOW + 1) ** 2 // 2, "edge")


def without_strays(tile: Tile) -> tuple[Tile, Levels]:
    """The tile with strays far outside the image's levels made invalid, and the levels of what is left."""
    kept, levels = tile, _levels(tile)
    for _ in range(_ROUNDS):
        limit = _FAR * levels.deviation
        low, high = np.float64(levels.mean - limit), np.float64(levels.mean + limit)
        if not limit or low <= levels.black <= levels.white <= high:
            break
        far = (tile.pixels < low) | (tile.pixels > high)
        if tile.valid is not None:
            far &= tile.valid
        fewer = _without(kept, far, "near")
        black, white = extremes(fewer)
        # Optics leave a mark a fringe of values in between. With none, even a column or a blot is a fault.
        if not 0 < white - black < min(limit / _EMPTY, (levels.white - levels.black) / _ALIEN):
            # Fewer than a line through the window has, so that scratches stay.
            fewer = _without(kept, _uncrowded(far, _STRAY_WINDOW, 2 * _STRAY_WINDOW, "zero"), "usual")
        narrower = _levels(fewer)
        if narrower == levels or narrower.black == narrower.white:  # on flat ground, specks are the texture
            break
        kept, levels = fewer, narrower
    return kept, levels


def window_counts(chosen: Mask, radius: int, padding: Padding) -> Map:
    """How many pixels of the square around each are chosen."""
    return separable(pad(chosen.view(np.uint8), radius, padding), np.ones(radius + 1, np.float32))


def _uncrowded(chosen: Mask, radius: int, most: int, padding: Padding) -> Mask:
    """The chosen pixels that lie in no window with more than `most` of them."""
    if not chosen.any():
        return chosen
    return chosen & erode(window_counts(chosen, radius, padding) <= most, radius)


def _without(tile: Tile, strays: Mask, name: str) -> Tile:
    return replace(
        tile, valid=~strays if tile.valid is None else tile.valid & ~strays, scope=f"{tile.scope}{name}/"
    )


def _levels(tile: Tile) -> Levels:
    return Levels(*mean_and_deviation(tile), *extremes(tile))
