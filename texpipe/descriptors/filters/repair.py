"""Finding small holes, strays and impulse noise in an image, and interpolating across them.

No valid pixel changes without evidence from the whole image, so a clean one keeps its lines and highlights.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texpipe.descriptors.filters import gaps
from texpipe.descriptors.standardise import scaled
from texpipe.descriptors.tile import Area, Tile
from texpipe.kernels.gaussian import Map, Padded, pad, smooth
from texpipe.kernels.impulses import census, speck_counts
from texpipe.kernels.order import median_filter
from texpipe.pixels import Mask

_LEAST_SHARE = 0.01  # of the pixels: for black, for white, and for all that lies between
_LEAST_SPIKES, _FEWEST_SPIKES = 0.001, 4  # of the pixels, and in number
_OUTLIER = 4  # times the median residual nearby
_FAINTEST_SPECK = 0.25  # deviations
_PASSES = (2.0, 1.0, 0.7, 0.7)  # sigmas of the interpolation
_RADII = [math.ceil(3 * sigma) for sigma in _PASSES]
REACH = gaps.REACH + 4 + sum(_RADII)  # strays, then impulses, then interpolation


class _Evidence(NamedTuple):
    """Over the whole image: the sums of `census`, and the pixels in small holes."""

    pixels: float
    blacks: float
    whites: float
    pairs: float
    spikes: float
    roughness: float
    holes: float

    @property
    def is_salted(self) -> bool:
        # Independent pixels make 4 × blacks × whites / pixels pairs. Shadows and highlights make hardly any.
        scattered = self.pairs * self.pixels >= 2 * self.blacks * self.whites
        return scattered and min(self.blacks, self.whites) > _LEAST_SHARE * self.pixels

    @property
    def is_noisy(self) -> bool:
        if self.pixels - self.blacks - self.whites <= _LEAST_SHARE * self.pixels:
            return False  # in a two-level image, specks are the texture
        return self.is_salted or self.spikes >= max(_LEAST_SPIKES * self.pixels, _FEWEST_SPIKES)


class Repair:
    """What is amiss in one channel. Maps are made on demand: most passes over a large image need none."""

    def __init__(self, tile: Tile) -> None:
        self._tile = tile
        self._usual, (self._mean, self._deviation, *extremes) = gaps.without_strays(tile)
        self._black, self._white = (
            scaled(np.array([extremes]), self._mean, self._deviation).values[0].tolist()
        )
        self._found = _Evidence(*tile.total("evidence", self._evidence).tolist())

    @cached_property
    def restored(self) -> Tile:
        """The tile itself if the image has nothing to repair; else with those pixels replaced, as float64."""
        tile, usual, found = self._tile, self._usual, self._found
        if not (found.is_noisy or found.holes or usual is not tile):
            return tile
        known = np.ones(tile.pixels.shape, np.bool_) if usual.valid is None else usual.valid
        values = np.where(known, self._image.values, 0)
        if found.is_noisy:
            known = known & ~self._impulses(values, known)
        valid = None if tile.valid is None else tile.valid | self._holes
        missing = ~known if valid is None else valid & ~known
        pixels = tile.pixels.astype(np.float64)
        if missing.any():
            filled = _interpolated(values, known).clip(self._black, self._white)
            pixels = np.where(missing, filled.astype(np.float64) * self._deviation + self._mean, pixels)
        valid = None if valid is None or valid.all() else valid
        return replace(tile, pixels=pixels, valid=valid, scope=f"{tile.scope}repaired/")

    def specks(self) -> list[int]:
        """In the core, before any repair: the pixels looked at, the dark specks and the bright ones."""
        roughness = self._found.roughness / max(self._found.pixels, 1)
        dark, bright = speck_counts(self._image, *self._inner, max(2 * roughness, _FAINTEST_SPECK))
        if self._usual is self._tile:
            return [self._inner.size, dark, bright]
        area, values = self._tile.area(1, 1), self._image.values
        strays = values[area.mask(values.shape) & ~self._usual.area(0, 0).mask(values.shape)]
        return [area.size, dark + int((strays < 0).sum()), bright + int((strays > 0).sum())]

    def _evidence(self) -> list[float]:
        holes = 0 if self._tile.valid is None else Area(self._tile.core, self._holes).size
        return [*census(self._image, *self._inner, self._black, self._white), holes]

    def _impulses(self, values: Map, known: Mask) -> Mask:
        if not self._found.is_salted:
            return _outliers(values)
        density = min(self._found.blacks, self._found.whites) / self._found.pixels
        return _lone(known & (values == self._black), density) | _lone(
            known & (values == self._white), density
        )

    @cached_property
    def _image(self) -> Padded:
        return scaled(self._tile.pixels, self._mean, self._deviation)

    @cached_property
    def _inner(self) -> Area:
        return self._usual.area(1, 1)

    @cached_property
    def _holes(self) -> Mask:
        assert self._tile.valid is not None
        return gaps.small_holes(self._tile.valid)


def _lone(extreme: Mask, density: float) -> Mask:
    """Extreme pixels with no more like them in a 7x7 window than chance explains. The rest are saturated."""
    others = gaps.window_counts(extreme, 3, "zero") - 1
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
    return estimate
