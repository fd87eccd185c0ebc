"""Finding impulse noise in an image, and interpolating across it.

Nothing is changed without evidence from the whole image, so a clean one keeps every thin line and highlight.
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

_LEAST_EXTREMES = 0.01  # of the pixels, for black and for white
_LEAST_SPIKES, _FEWEST_SPIKES = 0.001, 4  # of the pixels, and in number
_OUTLIER = 4  # times the median residual nearby
_PASSES = (2.0, 1.0, 0.7, 0.7)  # sigmas of the interpolation

REACH = 4 + sum(math.ceil(3 * sigma) for sigma in _PASSES)  # detection, then interpolation


def repaired(tile: Tile) -> Tile:
    """The tile itself if the image shows no impulse noise; else its values with the impulses replaced."""
    image = standardised(tile)
    values = image.values
    # Noise dense enough to matter puts both of the image's extremes into every tile.
    present = values if tile.valid is None else values[tile.valid]
    black, white = present.min(initial=np.inf), present.max(initial=-np.inf)
    box, valid = tile.area(1, 1)
    pixels, blacks, whites, pairs, spikes = tile.total("impulses", census(image, box, valid, black, white))

    # Independent pixels would make 4 × blacks × whites / pixels pairs; shadows and highlights make next to none.
    scattered = pairs * pixels >= 2 * blacks * whites
    if scattered and min(blacks, whites, pixels - blacks - whites) > _LEAST_EXTREMES * pixels:
        density = min(blacks, whites) / pixels
        missing = _lone(values == black, density) | _lone(values == white, density)
    elif spikes >= max(_LEAST_SPIKES * pixels, _FEWEST_SPIKES):
        missing = _outliers(values)
    else:
        return tile
    mean, deviation = mean_and_deviation(tile)
    filled = _interpolated(values, missing).clip(black, white).astype(np.float64) * deviation + mean
    return replace(tile.filtered(filled, REACH), scope=f"{tile.scope}repaired/")


def _lone(extreme: Mask, density: float) -> Mask:
    """Extreme pixels with no more of their kind in a 5x5 window than chance explains. The rest are saturated."""
    others = separable(pad(extreme.view(np.uint8), 2, "zero"), np.ones(3, np.float32)) - 1
    lone: Mask = extreme & (others < 24 * density + 4 * math.sqrt(24 * density * (1 - density)) + 1)
    return lone


def _outliers(values: Map) -> Mask:
    """Pixels far from the 3x3 median, for their 5x5 neighbourhood."""
    residuals = np.abs(values - median_filter(median_filter(values, 1), 1))
    far: Mask = residuals > _OUTLIER * median_filter(residuals, 2)
    return far


def _interpolated(values: Map, missing: Mask) -> Map:
    """Successive corrections (Barnes, 1964): each pass adds a local mean of what the last one left unexplained."""
    known = (~missing).astype(np.float32)
    estimate = np.zeros_like(values)
    for sigma in _PASSES:
        radius = math.ceil(3 * sigma)
        errors, weights = (
            smooth(pad(m, radius, "zero"), sigma, radius) for m in (known * (values - estimate), known)
        )
        estimate += errors / np.maximum(weights, 1e-12)
    return np.where(missing, estimate, values)
