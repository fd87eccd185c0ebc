"""Joint statistics of local quantized patterns: ternary gradient levels with binary ring codes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.filters.scales import Sigmas
from texpipe.descriptors.patterns.rings import RingDescriptor, Rings
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError
from texpipe.kernels.gaussian import Map, gradient
from texpipe.kernels.histograms import joint
from texpipe.kernels.jets import ternary_codes
from texpipe.kernels.rings import ring_codes
from texpipe.pixels import Pixels

MAX_SUPPORT = 257
_TERNARY_CROP = 2  # as for the paper's ring: with it, the published figures of T alone are met exactly


@dataclass(frozen=True, kw_only=True)
class JslqpTernary(Descriptor):
    name = "jslqp-ternary"
    summary = "Ternary levels of Gaussian gradients at several scales"
    citation = "Song, Xu, Huang and Luo, IEICE Trans. Inf. & Syst. E97-D, 2014"
    revision = 1

    sigmas: Sigmas = Sigmas.parse("1+2+4")  # noqa: RUF009  (immutable)
    tau: float = 0.4
    support: int = 25

    def __post_init__(self) -> None:
        if not 0 <= self.tau < 1:
            raise InputError(f"tau={self.tau}: expected at least 0 and less than 1, as in tau=0.4")
        if self.support not in range(3, MAX_SUPPORT + 1, 2):
            raise InputError(
                f"support={self.support}: expected an odd size from 3 to {MAX_SUPPORT}, as in 25"
            )
        super().__post_init__()

    def codes(self, tile: Tile) -> Iterator[Codes]:
        yield Codes(self.ternary(tile, self.gradients(tile)), tile.area(_TERNARY_CROP, self.reach))

    def gradients(self, tile: Tile) -> list[Map]:
        """The maps R of Eq. 2, each up to a constant factor."""
        image = standardised(tile, self.reach, "zero")
        # Beyond six sigmas the taps are below float32's precision.
        return [gradient(image, sigma, min(self.reach, math.ceil(6 * sigma))) for sigma in self.sigmas]

    def ternary(self, tile: Tile, gradients: list[Map]) -> Pixels:
        """T of Eq. 3 to 5: each map below, near or above its mean; the first is the lowest digit."""
        means = tile.means("gradients", tile.area(0, self.reach), *gradients).tolist()
        levels = [
            (ternary_codes(values, (1 - self.tau) * mean, (1 + self.tau) * mean), 3)
            for values, mean in zip(gradients, means, strict=True)
        ]
        return joint(*reversed(levels))

    @property
    def reach(self) -> int:
        return self.support // 2

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("ternary", {"t": 3 ** len(self.sigmas)}),)

    @cached_property
    def halo(self) -> int:
        return self.reach

    @cached_property
    def min_size(self) -> int:
        return 2 * _TERNARY_CROP + 1


@dataclass(frozen=True, kw_only=True)
class Jslqp(JslqpTernary, RingDescriptor):
    name = "jslqp"
    summary = "Joint statistics of ternary gradient levels and binary patterns"
    revision = 1

    rings: Rings = Rings.parse("16x2")  # noqa: RUF009  (immutable)
    gradient: int = 3  # which map, counting from 1, gives the second binary code

    def __post_init__(self) -> None:
        if not 1 <= self.gradient <= len(self.sigmas):
            raise InputError(
                f"gradient={self.gradient}: expected the number of one of sigmas={self.sigmas}, "
                f"as in gradient={len(self.sigmas)}"
            )
        super().__post_init__()

    def codes(self, tile: Tile) -> Iterator[Codes]:
        gradients = self.gradients(tile)
        levels = self.ternary(tile, gradients), 3 ** len(self.sigmas)
        for ring in self.rings:
            area = tile.area(ring.reach, self.reach + ring.reach)
            # Standardising changes no sign of a difference, so B1 comes from the pixels, with exact ties.
            for source in (tile.pixels, gradients[self.gradient - 1]):
                yield Codes(joint(levels, (ring_codes(source, ring), ring.points + 2)), area)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(f"{ring}/{source}", {"t": 3 ** len(self.sigmas), "code": ring.points + 2})
            for ring in self.rings
            for source in ("image", "gradient")
        )

    @cached_property
    def halo(self) -> int:
        return self.reach + max(ring.reach for ring in self.rings)

    @cached_property
    def min_size(self) -> int:
        return 2 * (self.halo - self.reach) + 1
