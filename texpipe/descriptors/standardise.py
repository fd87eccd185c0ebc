"""Zero mean and unit deviation over the valid pixels of the whole image."""

import math

import numpy as np

from texpipe.descriptors.tile import Tile
from texpipe.errors import ImageError, NothingValid
from texpipe.kernels.gaussian import Padded, Padding, moments, pad
from texpipe.pixels import Pixels


def standardised(tile: Tile, margin: int = 0, padding: Padding = "edge") -> Padded:
    """The tile as float32, ready for filters of radius `margin`. A flat image gives zeros."""
    return scaled(tile.pixels, *mean_and_deviation(tile), margin, padding)


def scaled(
    pixels: Pixels, mean: float, deviation: float, margin: int = 0, padding: Padding = "edge"
) -> Padded:
    """`standardised`, for a caller that has the mean and deviation."""
    return pad(pixels, margin, padding, mean, 1 / deviation if deviation else 0)


def mean_and_deviation(tile: Tile) -> tuple[float, float]:
    # Squares of 8-bit and 16-bit values are exact. Others are taken about a first estimate of the mean,
    # or a large offset would swamp the variance.
    origin = 0.0 if tile.pixels.itemsize <= 2 else _about(tile, "origin", 0.0)[0]
    mean, variance = _about(tile, "moments", origin)
    return mean, math.sqrt(max(variance, 0))


def extremes(tile: Tile) -> tuple[float, float]:
    """The lowest and highest valid values of the whole image."""

    def own() -> tuple[float, float]:
        values = tile.area(0, 0).of(tile.pixels)
        return (-float(values.min()), float(values.max())) if values.size else (-np.inf, -np.inf)

    negated, highest = tile.total("extremes", own, np.maximum).tolist()
    return -negated, highest


def _about(tile: Tile, name: str, origin: float) -> tuple[float, float]:
    count, total, squares = tile.total(
        name, lambda: moments(tile.pixels, tile.counted(tile.valid), tuple(tile.core), origin)
    ).tolist()
    if not count:
        raise NothingValid("the mask leaves no valid pixel")
    if not math.isfinite(squares):
        raise ImageError("the pixel values are too large to square; scale the image down")
    # Rounded once, so that a constant added to an integer image cannot move the variance.
    (a, b), (c, d), n = squares.as_integer_ratio(), total.as_integer_ratio(), int(count)
    return origin + total / count, (a * d * d * n - c * c * b) / (b * d * d * n * n)
