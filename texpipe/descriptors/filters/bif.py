"""Basic image features: the kind of local symmetry at each pixel, jointly across scales.

With λ = Ixx + Iyy and γ = √((Ixx - Iyy)² + 4 Ixy²), a pixel's label is the largest of
2 √(Ix² + Iy²), λ, -λ, (γ + λ)/√2, (γ - λ)/√2 and γ.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.filters.scales import MIN_SIZE, Sigmas
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Tile
from texpipe.kernels.gaussian import jets
from texpipe.kernels.histograms import joint
from texpipe.kernels.jets import feature_labels

CUTOFF = 4  # a filter's radius, in sigmas


@dataclass(frozen=True, kw_only=True)
class Bif(Descriptor):
    name = "bif"
    summary = "Columns of basic image features"
    citation = "Crosier and Griffin, IJCV 88, 2010"
    revision = 1

    sigmas: Sigmas = Sigmas.parse("1+2+4+8")  # noqa: RUF009  (immutable)

    def codes(self, tile: Tile) -> Iterator[Codes]:
        scales = jets(standardised(tile, self.halo), self.sigmas, self.sigmas.radii(CUTOFF))
        labels = [(feature_labels(jet), 6) for jet in scales]
        yield Codes(joint(*labels), tile.area(0, self.halo))

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("column", self.sigmas.axes(label=6)),)

    @cached_property
    def halo(self) -> int:
        return max(self.sigmas.radii(CUTOFF))

    @property
    def min_size(self) -> int:
        return MIN_SIZE
