"""Evidence of impulse noise, in one pass that is cheap enough to spend on every clean image."""

import numpy as np

from texpipe.kernels.gaussian import Map, Padded
from texpipe.kernels.lanes import sweep
from texpipe.pixels import Box, Mask, Pixels


def census(image: Padded, box: Box, valid: Mask | None, black: float, white: float) -> Pixels:
    """Counts over `box`, which must keep off the image's edge, where `valid`.

    They are the pixels; the black and the white ones; the black-and-white pairs that they make with
    their right and lower neighbours; and the spikes, which are further from all eight neighbours than
    those are from each other, by more than 1.
    """
    counts = np.zeros(5, np.int64)
    wanted = np.ones((1, image.shape[1]), np.bool_) if valid is None else valid
    _census(image.values, image.margin, *box, wanted, np.float32(black), np.float32(white), counts)
    return counts


@sweep
def _census(
    values: Map,
    margin: int,
    top: int,
    left: int,
    bottom: int,
    right: int,
    wanted: Mask,
    black: np.float32,
    white: np.float32,
    counts: Pixels,
) -> None:
    for y in range(top, bottom):
        start = margin + left - 1
        up, row, down = (
            values[y + margin - 1, start:],
            values[y + margin, start:],
            values[y + margin + 1, start:],
        )
        counted = wanted[y % len(wanted), left:right]
        pixels = blacks = whites = pairs = spikes = 0
        for x in range(len(counted)):
            centre, beside, below = row[x + 1], row[x + 2], down[x + 1]
            around = up[x], up[x + 1], up[x + 2], row[x], beside, down[x], below, down[x + 2]
            low, high = min(*around), max(*around)
            is_black, is_white = counted[x] & (centre == black), counted[x] & (centre == white)
            pixels += counted[x]
            blacks += is_black
            whites += is_white
            pairs += (is_black & (beside == white)) | (is_white & (beside == black))
            pairs += (is_black & (below == white)) | (is_white & (below == black))
            spikes += counted[x] & (max(centre - high, low - centre) > high - low + np.float32(1))
        for i, count in enumerate((pixels, blacks, whites, pairs, spikes)):
            counts[i] += count
