"""What the descriptors on circular neighbourhoods share: the `rings` parameter and its support."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from texpipe.descriptors.base import Descriptor
from texpipe.descriptors.standardise import mean_and_deviation
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError
from texpipe.kernels.mappings import MAX_POINTS, Mapping
from texpipe.kernels.sampling import Ring
from texpipe.pixels import Mask

MAX_RINGS = 16
MIN_RADIUS, MAX_RADIUS = 0.1, 128
MAX_BINS = 1 << 23


class Rings(tuple[Ring, ...]):
    """`8x1+16x2.5` is 8 points at radius 1 and 16 at radius 2.5; `square` is the plain 3x3 neighbourhood."""

    @classmethod
    def parse(cls, text: str) -> Self:
        rings = cls(_parse_ring(part.strip().lower(), text) for part in text.split("+"))
        if len(rings) > MAX_RINGS or len(set(rings)) < len(rings):
            raise InputError(f"rings={text}: expected at most {MAX_RINGS} rings, all different")
        return rings

    def __str__(self) -> str:
        return "+".join(map(str, self))


def _parse_ring(part: str, text: str) -> Ring:
    if part == "square":
        return Ring(8, 1.0, square=True)
    match = re.fullmatch(r"(\d{1,9})x(-?(?:\d+\.?\d*|\.\d+))", part)
    if not match:
        raise InputError(f"rings={text}: expected POINTSxRADIUS or square, joined by +, as in rings=8x1+16x2")
    points, radius = int(match[1]), float(match[2])
    if radius <= 0:
        raise InputError(f"rings={text}: a radius must be positive, as in rings=8x1")
    if not MIN_RADIUS <= radius <= MAX_RADIUS:
        raise InputError(f"rings={text}: a radius must be from {MIN_RADIUS} to {MAX_RADIUS}, as in rings=8x1")
    if points < 2:
        raise InputError(f"rings={text}: a ring needs at least 2 points, as in rings=8x1")
    return Ring(points, radius)


@dataclass(frozen=True, kw_only=True)
class RingDescriptor(Descriptor):
    exact_ties = True

    rings: Rings = Rings.parse("8x1+16x2+24x3")  # noqa: RUF009  (immutable)

    def __post_init__(self) -> None:
        super().__post_init__()
        mapping = self.ring_mapping
        if max(ring.points for ring in self.rings) > MAX_POINTS[mapping]:
            raise InputError(
                f"rings={self.rings}: the mapping {mapping} takes at most {MAX_POINTS[mapping]} points; "
                "use fewer, as in rings=8x1"
            )
        if (self.known_bins or 0) > MAX_BINS:
            raise InputError(
                f"{self.spec} has {self.n_bins:,} bins, over the limit of {MAX_BINS:,}; use fewer points"
            )

    @property
    def ring_mapping(self) -> Mapping:
        return "riu2"

    @cached_property
    def reach(self) -> int:
        """How far the widest ring looks, in pixels of the image: what is cropped from its edges."""
        return max(ring.reach for ring in self.rings)

    @property
    def halo(self) -> int:
        return self.reach

    @property
    def min_size(self) -> int:
        return 2 * self.reach + 1


def whole_image_mean(tile: Tile) -> float:
    return mean_and_deviation(tile)[0]


def at_least(tile: Tile, level: float) -> Mask:
    """Where pixels reach `level`, compared at their own depth."""
    is_float = tile.pixels.dtype.kind == "f"
    return tile.pixels >= (level if is_float else math.ceil(level))
