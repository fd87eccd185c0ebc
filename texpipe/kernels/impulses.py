"""Evidence of impulse noise and of specks, in passes that are cheap enough to spend on every clean image.

Both look at the pixels of a box, which must keep off the image's edge, where they are valid. A spike is
further from all eight neighbours than those are from each other, by more than 1. The four pairs of opposite
neighbours each predict a pixel by their mean, whatever the slope; its roughness is the range of the four.
"""

import numpy as np

from texpipe.kernels.gaussian import Map, Padded
from texpipe.kernels.lanes import LANES, Vector, callee, cast, load, maximum, minimum, store, sweep, where
from texpipe.pixels import Box, Mask, Pixels

_RUN = 127 * LANES  # a lane counts in a byte, and gains at most two at a step


def census(image: Padded, box: Box, valid: Mask | None, black: float, white: float) -> Pixels:
    """The pixels; the black and the white ones; the black-and-white pairs that they make with their right
    and lower neighbours; the spikes; and the sum of the roughness.
    """
    sums = np.zeros((6, LANES))
    _census(*_swept(image, box, valid), np.float32(black), np.float32(white), sums)
    totals: Pixels = sums.sum(axis=1)
    return totals


def speck_counts(image: Padded, box: Box, valid: Mask | None, least: float) -> tuple[int, int]:
    """The dark and bright specks: spikes, and pixels beyond all predictions by 3 × roughness + `least`."""
    sums = np.zeros((2, LANES))
    _specks(*_swept(image, box, valid), np.float32(least), sums)
    dark, bright = sums.sum(axis=1).tolist()
    return int(dark), int(bright)


def _swept(image: Padded, box: Box, valid: Mask | None) -> tuple[Map, int, Pixels, int, int]:
    """The image as one row, its width, 1 where a pixel counts, and where the box starts and stops."""
    height, width = image.shape
    assert not image.margin, "the box is in the coordinates of the values"
    counted = np.zeros(height * width + LANES, np.uint8)
    counted[:-LANES].reshape(height, width)[box.slices] = 1 if valid is None else valid[box.slices]
    start, stop = box.top * width + box.left, (box.bottom - 1) * width + box.right
    assert start >= stop or width < start < stop < (height - 1) * width, "the kernels check no bounds"
    return image.values.ravel(), width, counted, start, stop


@callee
def _around(flat: Map, at: int, width: int) -> tuple[Vector, Vector, Vector, Vector]:
    """The least and greatest neighbour of each pixel, then its least and greatest prediction."""
    before, after = load(flat, at - 1), load(flat, at + 1)
    low, high = minimum(before, after), maximum(before, after)
    under = over = before + after
    for step in range(width - 1, width + 2):
        before, after = load(flat, at - step), load(flat, at + step)
        low, high = minimum(low, minimum(before, after)), maximum(high, maximum(before, after))
        under, over = minimum(under, before + after), maximum(over, before + after)
    return low, high, under * 0.5, over * 0.5


@callee
def _add(sums: Pixels, lanes: Vector) -> None:
    store(sums, 0, load(sums, 0) + cast(lanes, sums))


@sweep
def _census(
    flat: Map,
    width: int,
    counted: Pixels,
    start: int,
    stop: int,
    black: np.float32,
    white: np.float32,
    sums: Pixels,
) -> None:
    none, zero = cast(0, counted), cast(0, flat)
    for run in range(start, stop, _RUN):
        pixels = blacks = whites = pairs = spikes = none
        roughness = zero
        for at in range(run, min(run + _RUN, stop), LANES):
            low, high, under, over = _around(flat, at, width)
            centre, one = load(flat, at), load(counted, at)
            is_black, is_white = _equal(centre, black, one), _equal(centre, white, one)
            pixels += one
            blacks += is_black
            whites += is_white
            for other in (load(flat, at + 1), load(flat, at + width)):
                pairs += _equal(other, white, is_black) | _equal(other, black, is_white)
            spikes += where(maximum(centre - high, low - centre) > high - low + 1, one, none)
            roughness += where(one > 0, over - under, zero)
        for i, count in enumerate((pixels, blacks, whites, pairs, spikes)):
            _add(sums[i], count)
        _add(sums[5], roughness)


@callee
def _equal(values: Vector, level: np.float32, one: Vector) -> Vector:
    return where(values == level, one, cast(0, one))


@sweep
def _specks(
    flat: Map, width: int, counted: Pixels, start: int, stop: int, least: np.float32, sums: Pixels
) -> None:
    none = cast(0, counted)
    for run in range(start, stop, _RUN):
        darks = brights = none
        for at in range(run, min(run + _RUN, stop), LANES):
            low, high, under, over = _around(flat, at, width)
            centre, one = load(flat, at), load(counted, at)
            spike, speck = high - low + 1, (over - under) * 3 + least
            darks += where(maximum(low - spike, under - speck) > centre, one, none)
            brights += where(centre > minimum(high + spike, over + speck), one, none)
        _add(sums[0], darks)
        _add(sums[1], brights)
