"""Pyramid local binary patterns: every ring on every level of a Gaussian pyramid."""

from dataclasses import dataclass, replace
from functools import cached_property

from texpipe.descriptors.patterns.lbp import Lbp
from texpipe.descriptors.tile import Tile
from texpipe.kernels.pyramid import REACH, reduce
from texpipe.kernels.sampling import Ring


@dataclass(frozen=True, kw_only=True)
class Plbp(Lbp):
    name = "plbp"
    summary = "Local binary patterns on a Gaussian pyramid"
    citation = "Qian, Hua, Chen and Ke, Pattern Recognition 44, 2011"
    revision = 1
    reconstruction = True

    levels: int = 2

    @cached_property
    def layout(self) -> tuple[tuple[Ring, ...], ...]:
        return (self.rings,) * (self.levels + 1)

    def reduced(self, tile: Tile) -> Tile:
        return replace(tile.filtered(tile.pixels, REACH).halved(), pixels=reduce(tile.pixels))

    @property
    def halo(self) -> int:
        return self.reach + REACH * (self.alignment - 1)
