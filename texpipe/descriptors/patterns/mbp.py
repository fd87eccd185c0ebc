"""Median binary patterns: each neighbour against the median of the 3x3 square, at every radius."""

from collections.abc import Iterator
from dataclasses import dataclass

from texpipe.descriptors.base import Codes
from texpipe.descriptors.patterns.lbp import Lbp
from texpipe.descriptors.tile import Tile
from texpipe.kernels.histograms import joint
from texpipe.kernels.mappings import bin_count
from texpipe.kernels.order import window_medians
from texpipe.kernels.rings import ring_codes
from texpipe.kernels.sampling import Ring
from texpipe.pixels import Pixels


@dataclass(frozen=True, kw_only=True)
class Mbp(Lbp):
    name = "mbp"
    summary = "Median binary patterns"
    citation = "Hafiane, Seetharaman and Zavidovique, ICIAR 2007"
    revision = 1

    centre: bool = False  # whether the centre pixel gives one more, highest, bit

    def codes(self, tile: Tile) -> Iterator[Codes]:
        for level, rings in self.pyramid(tile):
            medians = window_medians(level.pixels, 1)
            for ring in rings:
                yield self.thresholded(level, ring, medians)

    def thresholded(self, level: Tile, ring: Ring, thresholds: Pixels, *context: tuple[Pixels, int]) -> Codes:
        """A ring's codes against `thresholds`, jointly with any maps of `context`."""
        code = ring_codes(level.pixels, ring, self.mapping, thresholds), bin_count(ring.points, self.mapping)
        centre = [(level.pixels >= thresholds, 2)] if self.centre else []
        return Codes(joint(*centre, code, *context), level.area(self.margin(ring), self.margin(ring)))

    def axes(self, ring: Ring) -> dict[str, int]:
        return ({"centre": 2} if self.centre else {}) | super().axes(ring)
