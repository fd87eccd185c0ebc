"""Evidence of impulse noise and of specks, in passes that are cheap enough to spend on every clean image.

Both look at the pixels of a box, which must keep off the image's edge, where they are valid. A spike is
further from all eight neighbours than those are from each other, by more than 1. The four pairs of opposite
neighbours each predict a pixel by their mean, whatever the slope; its roughness is the range of the four.
"""

import numpy as np

from texpipe.kernels.gaussian import Map
from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import callee, sweep
from texpipe.pixels import Box, Mask, Pixels


def census(image: Map, box: Box, valid: Mask | None, black: float, white: float) -> Pixels:
    """The pixels; the black and the white ones; the black-and-white pairs that they make with their right
    and lower neighbours; the spikes; and the sum of the roughness.
    """
    sums = np.zeros(6)
    _census(image, *box, _wanted(image, valid), np.float32(black), np.float32(white), sums)
    return sums


def speck_counts(image: Map, box: Box, valid: Mask | None, least: float) -> tuple[int, int]:
    """The dark and bright specks: spikes, and pixels beyond all predictions by 3 × roughness + `least`."""
    return _specks(image, *box, _wanted(image, valid), np.float32(least))


def _wanted(image: Map, valid: Mask | None) -> Mask:
    return np.ones((1, image.shape[1]), np.bool_) if valid is None else valid


@callee
def _around(up: Map, row: Map, down: Map, x: int) -> tuple[np.float32, ...]:
    """The least and greatest neighbour of `row[x + 1]`, then its least and greatest prediction."""
    a, b, c, d, e, f, g, h = (
        up[x],
        up[x + 1],
        up[x + 2],
        row[x],
        row[x + 2],
        down[x],
        down[x + 1],
        down[x + 2],
    )
    pairs, half = (a + h, b + g, c + f, d + e), np.float32(0.5)
    return min(a, b, c, d, e, f, g, h), max(a, b, c, d, e, f, g, h), half * min(*pairs), half * max(*pairs)


@kernel(_nrt=False, fastmath={"reassoc"})  # for the sum of the roughness
def _census(
    values: Map,
    top: int,
    left: int,
    bottom: int,
    right: int,
    wanted: Mask,
    black: np.float32,
    white: np.float32,
    sums: Pixels,
) -> None:
    for y in range(top, bottom):
        up, row, down = values[y - 1, left - 1 :], values[y, left - 1 :], values[y + 1, left - 1 :]
        counted = wanted[y % len(wanted), left:right]
        # Counters as narrow as the pixels fill a vector with twice as many.
        pixels = blacks = whites = pairs = spikes = roughness = np.float32(0)
        for x in range(len(counted)):
            centre, beside, below = row[x + 1], row[x + 2], down[x + 1]
            low, high, under, over = _around(up, row, down, x)
            is_black, is_white = counted[x] & (centre == black), counted[x] & (centre == white)
            pixels += np.float32(counted[x])
            blacks += np.float32(is_black)
            whites += np.float32(is_white)
            pairs += np.float32((is_black & (beside == white)) | (is_white & (beside == black)))
            pairs += np.float32((is_black & (below == white)) | (is_white & (below == black)))
            spikes += np.float32(counted[x] & (max(centre - high, low - centre) > high - low + np.float32(1)))
            roughness += over - under if counted[x] else np.float32(0)
        for i, total in enumerate((pixels, blacks, whites, pairs, spikes, roughness)):
            sums[i] += total


@sweep
def _specks(
    values: Map, top: int, left: int, bottom: int, right: int, wanted: Mask, least: np.float32
) -> tuple[int, int]:
    darks = brights = 0
    for y in range(top, bottom):
        up, row, down = values[y - 1, left - 1 :], values[y, left - 1 :], values[y + 1, left - 1 :]
        counted = wanted[y % len(wanted), left:right]
        for x in range(len(counted)):
            low, high, under, over = _around(up, row, down, x)
            spike, speck = high - low + np.float32(1), np.float32(3) * (over - under) + least
            darks += counted[x] & (row[x + 1] < max(low - spike, under - speck))
            brights += counted[x] & (row[x + 1] > min(high + spike, over + speck))
    return darks, brights
