"""Locally encoded transform feature histogram: quantised invariants of Gaussian derivatives, across scales.

With g the gradient's magnitude and d the difference of the principal curvatures, the shape index is
s = ½ - atan(-(Ixx + Iyy) / d) / π, and the ratio is r = (2/π) atan(d / g).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.filters.scales import MIN_SIZE, Sigmas
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Area, Tile, means_of
from texpipe.errors import InputError
from texpipe.kernels.gaussian import Jet, Padded, jets
from texpipe.kernels.histograms import joint
from texpipe.kernels.jets import ratio_codes, shape_codes

CUTOFF = 3  # a filter's radius, in sigmas


@dataclass(frozen=True, kw_only=True)
class Letrist(Descriptor):
    name = "letrist"
    summary = "Quantised gradient, curvature and shape, jointly across scales"
    citation = "Song, Li, Meng, Wu and Cai, IEEE TCSVT 28, 2018"
    revision = 1

    sigmas: Sigmas = Sigmas.parse("1+2+4")  # noqa: RUF009  (immutable)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sigmas) < 2:
            raise InputError(f"sigmas={self.sigmas}: letrist needs two scales or more, as in sigmas=1+2+4")

    def codes(self, tile: Tile) -> Iterator[Codes]:
        image, area = standardised(tile, self.halo), tile.area(0, self.halo)
        shapes, ratios = [], []
        for jet, cuts in jets_and_cuts(tile, area, image, self.sigmas):
            shapes.append((shape_codes(jet, *cuts), 12))
            ratios.append((ratio_codes(jet), 5))
        for pair in pairwise(shapes):
            yield Codes(joint(*pair), area)
        yield Codes(joint(*ratios), area)

    @property
    def blocks(self) -> tuple[Block, ...]:
        pairs = (Sigmas(pair) for pair in pairwise(self.sigmas))
        shapes = (Block(f"shape{pair}", pair.axes(s=3, g=2, d=2)) for pair in pairs)
        return *shapes, Block("ratio", self.sigmas.axes(r=5))

    @cached_property
    def halo(self) -> int:
        return max(self.sigmas.radii(CUTOFF))

    @property
    def min_size(self) -> int:
        return MIN_SIZE


def jets_and_cuts(tile: Tile, area: Area, image: Padded, sigmas: Sigmas) -> Iterator[tuple[Jet, list[float]]]:
    """Each scale's jet, and the cuts of its g and d: twice their means over the whole image."""
    each_jet = partial(jets, image, sigmas, sigmas.radii(CUTOFF))

    def sums(jet: Jet) -> list[float]:
        return area.sums(jet.gradient, jet.anisotropy)

    # The tiles of a large image sum all scales in one pass. A whole image needs no pass: it sums as it goes.
    totals = None if tile.totals is None else tile.total("jets", lambda: [*map(sums, each_jet())])
    for scale, jet in enumerate(each_jet()):
        yield jet, (2 * means_of(np.array(sums(jet)) if totals is None else totals[scale])).tolist()
