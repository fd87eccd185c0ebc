"""Local ternary patterns: neighbours well above the centre, and neighbours well below it."""

from collections.abc import Iterator
from dataclasses import dataclass

from texpipe.descriptors.base import Block, Codes
from texpipe.descriptors.patterns.rings import RingDescriptor
from texpipe.descriptors.standardise import mean_and_deviation
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError
from texpipe.kernels.mappings import bin_count
from texpipe.kernels.rings import ABOVE, BELOW, ring_codes


@dataclass(frozen=True, kw_only=True)
class Ltp(RingDescriptor):
    name = "ltp"
    summary = "Local ternary patterns"
    citation = "Tan and Triggs, IEEE TIP 19, 2010"
    revision = 1

    threshold: float = 0.25  # in standard deviations of the image

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold < 0:
            raise InputError(
                f"threshold={self.threshold}: expected 0 or more deviations, as in threshold=0.25"
            )

    def codes(self, tile: Tile) -> Iterator[Codes]:
        offset = self.threshold * mean_and_deviation(tile)[1]
        for ring in self.rings:
            area = tile.area(ring.reach, ring.reach)
            for test in (ABOVE, BELOW):
                yield Codes(ring_codes(tile.pixels, ring, test=test, offset=offset), area)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(f"{ring}/{side}", {"code": bin_count(ring.points, "riu2")})
            for ring in self.rings
            for side in ("upper", "lower")
        )
