"""Completed local binary patterns and counts.

S is the sign of neighbour - centre. M is whether its magnitude reaches the mean magnitude, over all pixels
and neighbours of that ring. C is whether the centre reaches the mean of the image.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from texpipe.descriptors.base import Block, Codes
from texpipe.descriptors.patterns.rings import RingDescriptor, at_least, whole_image_mean
from texpipe.descriptors.tile import Area, Tile
from texpipe.errors import NothingValid
from texpipe.kernels.histograms import joint
from texpipe.kernels.mappings import Mapping, bin_count
from texpipe.kernels.rings import APART, ring_codes, ring_moments
from texpipe.kernels.sampling import Ring


@dataclass(frozen=True, kw_only=True)
class Clbp(RingDescriptor):
    name = "clbp"
    summary = "Completed local binary patterns: signs, magnitudes and centres"
    citation = "Guo, Zhang and Zhang, IEEE TIP 19, 2010"
    revision = 1
    mappings: ClassVar[tuple[Mapping, ...]] = ("riu2",)

    joint: Literal["s", "m", "m/c", "s/m", "s/m/c"] = "s/m/c"

    def codes(self, tile: Tile) -> Iterator[Codes]:
        areas = [tile.area(ring.reach, ring.reach) for ring in self.rings]
        means = mean_magnitudes(tile, self.rings, areas) if "m" in self.joint else [0.0] * len(areas)
        centre = [(at_least(tile, whole_image_mean(tile)), 2)] if "c" in self.joint else []
        for mapping in self.mappings:
            for ring, area, mean in zip(self.rings, areas, means, strict=True):
                size, variables = bin_count(ring.points, mapping), []
                if "s" in self.joint:
                    variables.append((ring_codes(tile.pixels, ring, mapping), size))
                if "m" in self.joint:
                    variables.append((ring_codes(tile.pixels, ring, mapping, test=APART, offset=mean), size))
                yield Codes(joint(*variables, *centre), area)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(
                f"{ring}/{mapping}",
                {
                    axis: 2 if axis == "c" else bin_count(ring.points, mapping)
                    for axis in self.joint.split("/")
                },
            )
            for mapping in self.mappings
            for ring in self.rings
        )


@dataclass(frozen=True, kw_only=True)
class Clbc(Clbp):
    name = "clbc"
    summary = "Completed local binary counts"
    citation = "Zhao, Huang and Jia, IEEE TIP 21, 2012"
    revision = 1
    mappings: ClassVar[tuple[Mapping, ...]] = ("ones",)


@dataclass(frozen=True, kw_only=True)
class ClbcClbp(Clbc):
    name = "clbc-clbp"
    summary = "The histograms of clbc and clbp, concatenated"
    revision = 1
    mappings: ClassVar[tuple[Mapping, ...]] = ("ones", "riu2")


def mean_magnitudes(tile: Tile, rings: Sequence[Ring], areas: Sequence[Area]) -> list[float]:
    """Each ring's mean |neighbour - centre| over the whole image, all in one pass of a tiled one."""
    parts = [
        (area.sum(ring_moments(tile.pixels, ring, variance=False)), area.size)
        for ring, area in zip(rings, areas, strict=True)
    ]
    sums, sizes = tile.total("magnitudes", parts).T
    if not sizes.all():
        raise NothingValid
    return [float(mean) for mean in sums / sizes]
