"""Median robust extended local binary patterns.

At radius r the ring's eight samples come from the image under an (r+1)x(r+1) median filter. NI compares them
with their own mean, and RD with the samples of the next smaller radius. CI compares the centre, a 3x3
median, with its mean over the image.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.patterns.rings import at_least, whole_image_mean
from texpipe.descriptors.tile import Tile
from texpipe.kernels.histograms import joint
from texpipe.kernels.order import median_filter
from texpipe.kernels.rings import extended_codes
from texpipe.kernels.sampling import Ring

RADII = (2, 4, 6, 8)
_RINGS = {radius: Ring(8, radius) for radius in (0, *RADII)}


@dataclass(frozen=True, kw_only=True)
class Mrelbp(Descriptor):
    name = "mrelbp"
    summary = "Median robust extended local binary patterns"
    citation = "Liu, Lao, Fieguth, Guo, Wang and Pietikäinen, IEEE TIP 25, 2016"
    revision = 1
    exact_ties = True

    def codes(self, tile: Tile) -> Iterator[Codes]:
        # The authors standardise first, which changes none of these comparisons.
        centre = tile.filtered(median_filter(tile.pixels, 1), 1)
        is_bright = at_least(centre, whole_image_mean(centre))
        inner = centre.pixels
        for radius in RADII:
            outer = centre.pixels if radius == 2 else median_filter(tile.pixels, radius // 2)
            intensity, radial = extended_codes(outer, _RINGS[radius], inner, _RINGS[radius - 2])
            area = tile.area(radius, radius + radius // 2)
            yield Codes(joint((intensity, 10), (radial, 10), (is_bright, 2)), area)
            inner = outer

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(str(_RINGS[radius]), {"ni": 10, "rd": 10, "ci": 2}) for radius in RADII)

    @property
    def halo(self) -> int:
        return RADII[-1] + RADII[-1] // 2

    @property
    def min_size(self) -> int:
        return 2 * RADII[-1] + 1
