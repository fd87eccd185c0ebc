"""Mean magnitudes of Gabor filters at four scales and six orientations."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from texpipe.descriptors.base import shares
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Sums, Tile
from texpipe.descriptors.tiled import Block, Tiled
from texpipe.errors import NothingValid
from texpipe.kernels.banks import Bank, mirrored_magnitudes, parity_responses, separated, strips

FREQUENCIES = (0.05, 0.1, 0.2, 0.4)  # cycles per pixel
_ONE_OCTAVE = 3 * math.sqrt(math.log(2) / 2) / math.pi  # σ times frequency, for that width at half height


@dataclass(frozen=True, kw_only=True)
class Gabor(Tiled):
    name = "gabor"
    summary = "Mean magnitudes of a Gabor filter bank"
    citation = "Manjunath and Ma, IEEE TPAMI 18, 1996"
    revision = 1
    reconstruction = True

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("magnitudes", {"scale": len(FREQUENCIES), "orientation": 6}),)

    @property
    def halo(self) -> int:
        return _radius(FREQUENCIES[0])

    @property
    def min_size(self) -> int:
        return 2 * _radius(FREQUENCIES[-1]) + 1

    def tally(self, tile: Tile) -> Sums:
        """The sum of each magnitude, and lastly the number of pixels."""
        image, area = standardised(tile, self.halo, "zero").values, tile.area(0, self.halo)
        counted = area.mask(tile.pixels.shape)
        sums = np.zeros((len(FREQUENCIES), 4, 2))
        for frequency, own in zip(FREQUENCIES, sums, strict=True):
            radius = _radius(frequency)
            spare = self.halo - radius
            for rows, strip in strips(
                image[spare : len(image) - spare, spare : image.shape[1] - spare], radius
            ):
                weights = np.zeros((strip.rows, strip.stride), np.float32)
                weights[: rows.stop - rows.start, : counted.shape[1]] = counted[rows]
                mirrored_magnitudes(parity_responses(strip, _bank(frequency), radius), weights.ravel(), own)
        # The mirror images of 60° and 30° are 120° and 150°.
        return np.append(np.column_stack([sums[:, :, 0], sums[:, 2:0:-1, 1]]), area.size)

    def finish(self, sums: Sums) -> Sums:
        if not sums[-1]:
            raise NothingValid
        return shares(sums[:-1] if sums[:-1].any() else np.ones(len(sums) - 1), self._sizes)


def _radius(frequency: float) -> int:
    return math.ceil(3 * _ONE_OCTAVE / frequency)


@cache
def _bank(frequency: float) -> Bank:
    """Real plus imaginary part of the filters at 0°, 30°, 60° and 90°, anticlockwise from the x axis."""
    radius = _radius(frequency)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] * frequency
    bell = np.exp(-(x * x + y * y) / (2 * _ONE_OCTAVE**2))
    phases = [2 * np.pi * (x * np.cos(angle) - y * np.sin(angle)) for angle in np.radians([0, 30, 60, 90])]
    return separated([bell / bell.sum() * (np.cos(phase) + np.sin(phase)) for phase in phases], 1e-9)
