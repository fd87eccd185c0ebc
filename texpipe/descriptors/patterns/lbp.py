"""Local binary patterns: each neighbour against the centre, on several rings and pyramid levels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from texpipe.descriptors.base import Block, Codes
from texpipe.descriptors.patterns.rings import RingDescriptor
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError
from texpipe.kernels.mappings import Mapping, bin_count
from texpipe.kernels.rings import ring_codes
from texpipe.kernels.sampling import Ring

MAX_LEVELS = 8


@dataclass(frozen=True, kw_only=True)
class Lbp(RingDescriptor):
    name = "lbp"
    summary = "Local binary patterns"
    citation = "Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24, 2002"
    revision = 1

    mapping: Literal["none", "ri", "u2", "riu2"] = "riu2"
    levels: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.levels <= MAX_LEVELS:
            raise InputError(f"levels={self.levels}: expected 0 to {MAX_LEVELS} halvings, as in levels=1")
        super().__post_init__()

    def codes(self, tile: Tile) -> Iterator[Codes]:
        for level, rings in self.pyramid(tile):
            for ring in rings:
                yield Codes(ring_codes(level.pixels, ring, self.mapping), level.area(ring.reach, ring.reach))

    def pyramid(self, tile: Tile) -> Iterator[tuple[Tile, tuple[Ring, ...]]]:
        """The tile at each level, with that level's rings."""
        for level, rings in enumerate(self.layout):
            tile = self.reduced(tile) if level else tile
            yield tile, rings

    def reduced(self, tile: Tile) -> Tile:
        return tile.halved()

    @cached_property
    def layout(self) -> tuple[tuple[Ring, ...], ...]:
        """All rings on the image, then only the largest on each further level (Hafiane et al., Eq. 11)."""
        largest = max(self.rings, key=lambda ring: (ring.radius, ring.points))
        return self.rings, *[(largest,)] * self.levels

    def axes(self, ring: Ring) -> dict[str, int]:
        return {"code": bin_count(ring.points, self.mapping)}

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(f"level{level}/{ring}" if level else str(ring), self.axes(ring))
            for level, rings in enumerate(self.layout)
            for ring in rings
        )

    @property
    def ring_mapping(self) -> Mapping:
        return self.mapping

    def margin(self, ring: Ring) -> int:
        """How far a code of this ring looks, in pixels of its level."""
        return ring.reach

    @cached_property
    def reach(self) -> int:
        return max(map(self.margin, self.rings)) << self.levels

    @property
    def alignment(self) -> int:
        return 1 << self.levels
