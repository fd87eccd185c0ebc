"""Finding impulse noise in an image, and interpolating across it.

Nothing changes without evidence from the whole image, so a clean one keeps its thin lines and highlights.
"""

import math
from dataclasses import replace

import numpy as np

from texpipe.descriptors.standardise import mean_and_deviation, standardised
from texpipe.descriptors.tile import Tile
from texpipe.kernels.gaussian import Map, pad, separable, smooth
from texpipe.kernels.impulses import census
from texpipe.kernels.order import median_filter
from texpipe.pixels import Mask

_LEAST_SHARE = 0.01  # of the pixels: for black, for white, and for all that lies between
_LEAST_SPIKES, _FEWEST_SPIKES = 0.001, 4  # of the pixels, and in number
_OUTLIER = 4  # times the median residual nearby
_PASSES = (2.0, 1.0, 0.7, 0.7)  # sigmas of the interpolation
_RADII = [math.ceil(3 * sigma) for sigma in _PASSES]
REACH = 4 + sum(_RADII)  # detection, then interpolation


def repaired(tile: Tile) -> Tile:
    """The tile itself if the image shows no impulse noise; else with the impulses replaced, as float64."""
    image = standardised(tile)
    values, valid = image.values, np.True_ if tile.valid is None else tile.valid
    # Noise dense enough to matter puts both of the image's extremes into every tile.
    present = values if tile.valid is None else values[valid]
    black, white = float(present.min(initial=np.inf)), float(present.max(initial=-np.inf))
    counts = tile.total("impulses", census(image, *tile.area(1, 1), black, white))
    pixels, blacks, whites, pairs, spikes = counts.tolist()

    # Independent pixels make 4 × blacks × whites / pixels pairs. Shadows and highlights make hardly any.
    scattered = pairs * pixels >= 2 * blacks * whites
    if pixels - blacks - whites <= _LEAST_SHARE * pixels:
        return tile  # in a two-level image, specks are the texture
    if scattered and min(blacks, whites) > _LEAST_SHARE * pixels:
        density = min(blacks, whites) / pixels
        missing = _lone(valid & (values == black), density) | _lone(valid & (values == white), density)
    elif spikes >= max(_LEAST_SPIKES * pixels, _FEWEST_SPIKES):
        missing = _outliers(values)
    else:
        return tile
    filled = _interpolated(values, valid & ~missing).clip(black, white)
    mean, deviation = mean_and_deviation(tile)
    restored = np.where(valid, filled.astype(np.float64) * deviation + mean, 0)
    return replace(tile, pixels=restored, scope=f"{tile.scope}repaired/")


def _lone(extreme: Mask, density: float) -> Mask:
    """Extreme pixels with no more like them in a 7x7 window than chance explains. The rest are saturated."""
    others = separable(pad(extreme.view(np.uint8), 3, "zero"), np.ones(4, np.float32)) - 1
    lone: Mask = extreme & (others < 48 * density + 4 * math.sqrt(48 * density * (1 - density)) + 1)
    return lone


def _outliers(values: Map) -> Mask:
    """Pixels much further from a repeated 3x3 median than is usual in their 5x5 window."""
    residuals = np.abs(values - median_filter(median_filter(values, 1), 1))
    far: Mask = residuals > _OUTLIER * median_filter(residuals, 2)
    return far


def _interpolated(values: Map, known: Mask) -> Map:
    """Successive corrections (Barnes, 1964): each pass adds a local mean of the remaining error."""
    estimate = np.zeros_like(values)
    for sigma, radius in zip(_PASSES, _RADII, strict=True):
        errors = smooth(pad(np.where(known, values - estimate, 0), radius, "zero"), sigma, radius)
        weights = smooth(pad(known.view(np.uint8), radius, "zero"), sigma, radius)
        estimate += errors / np.maximum(weights, 1e-12)
    return np.where(known, values, estimate)
