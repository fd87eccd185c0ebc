"""The default descriptor: impulses repaired, then joint classes of the Gaussian jet, and contrast."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.filters import repair
from texpipe.descriptors.filters.letrist import CUTOFF, shape_and_strength
from texpipe.descriptors.filters.scales import MIN_SIZE, Sigmas
from texpipe.descriptors.standardise import mean_and_deviation, standardised
from texpipe.descriptors.tile import Area, Sums, Tile
from texpipe.kernels.gaussian import jets, pad, smooth
from texpipe.kernels.histograms import joint, quantise
from texpipe.kernels.jets import alignment_bits, feature_labels
from texpipe.pixels import Pixels, to_grey

SIGMAS = Sigmas((1.1, 2.2, 4.4))
RADII = SIGMAS.radii(CUTOFF)

_CONTRAST_CUTS = 0.005 * 2.0 ** np.arange(6)
_CHROMA_CUTS = np.outer([-1, 1], 0.02 * 2.0 ** np.arange(5)).ravel()
# What a block sums to, if not one. Labels ignore strength, so at full weight they would drown sparse defects.
# Contrast and colour change with lighting and dye, so they only decide between images of like structure.
_WEIGHTS = {"column": 0.5, "contrast": 0.04, "chroma": 0.02, "shading": 0.04}


@dataclass(frozen=True, kw_only=True)
class Robust(Descriptor):
    name = "robust"
    summary = "Gaussian jet classes and contrast, with impulse noise repaired"
    citation = "texpipe; builds on letrist and bif"
    revision = 1

    colour: bool = False

    def codes(self, tile: Tile) -> Iterator[Codes]:
        area = tile.area(0, RADII[-1])
        if not self.colour:
            yield from _grey_codes(repair.repaired(tile), area)
            return
        planes = (
            replace(tile, pixels=tile.pixels[..., i].copy(), scope=f"{name}/") for i, name in enumerate("rgb")
        )
        channels = [repair.repaired(plane).pixels for plane in planes]
        yield from _grey_codes(replace(tile, pixels=to_grey(np.dstack(channels))), area)
        yield from _colour_codes(channels, area)

    def finish(self, sums: Sums) -> Sums:
        return super().finish(sums) * self._weights

    @cached_property
    def _weights(self) -> Sums:
        return np.concatenate([np.full(block.n_bins, _WEIGHTS.get(block.name, 1.0)) for block in self.blocks])

    @property
    def blocks(self) -> tuple[Block, ...]:
        pairs = (Sigmas(pair) for pair in pairwise(SIGMAS))
        grey = (
            *(Block(f"shape{pair}", pair.axes(s=3, g=2, d=2, k=2)) for pair in pairs),
            Block("column", SIGMAS.axes(label=6)),
            Block("contrast", {"octave": len(_CONTRAST_CUTS) + 1}),
        )
        levels = len(_CHROMA_CUTS) + 1
        colour = Block("chroma", {"u": levels, "v": levels}), Block("shading", {"u": 2, "v": 2})
        return grey + colour if self.colour else grey

    @property
    def uses_colour(self) -> bool:
        return self.colour

    @property
    def halo(self) -> int:
        return repair.REACH + RADII[-1]

    @property
    def min_size(self) -> int:
        return MIN_SIZE


def _grey_codes(tile: Tile, area: Area) -> Iterator[Codes]:
    image = standardised(tile, RADII[-1])
    mean, deviation = mean_and_deviation(tile)
    shapes, labels = [], []
    for scale, jet in enumerate(jets(image, SIGMAS, RADII)):
        shape = shape_and_strength(tile, area, scale, jet)
        shapes.append((joint((shape, 12), (alignment_bits(jet), 2)), 24))
        labels.append((feature_labels(jet), 6))
        if scale == 1:  # the gradient as a share of the mean brightness, at a scale that blur spares
            contrast = quantise(jet.gradient, _CONTRAST_CUTS * abs(mean) / (deviation or 1))
    for variables in (*pairwise(shapes), labels):
        yield Codes(joint(*variables), area)
    yield Codes(contrast, area)


def _colour_codes(channels: list[Pixels], area: Area) -> Iterator[Codes]:
    """Opponent chromaticity, and whether each of its two axes rises with brightness."""
    # A power of two changes no ratio, and keeps the sums of any image within float32's range.
    gain = 2.0 ** -max(0, math.frexp(max(float(abs(channel).max()) for channel in channels))[1])
    red, green, blue = (smooth(pad(c, RADII[1], "edge", gain=gain), SIGMAS[1], RADII[1]) for c in channels)
    brightness = np.maximum(abs(red) + abs(green) + abs(blue), np.finfo(np.float32).tiny)
    opponents = (red - green) / brightness, (red + green - 2 * blue) / brightness / 3**0.5
    yield Codes(joint(*((quantise(axis, _CHROMA_CUTS), len(_CHROMA_CUTS) + 1) for axis in opponents)), area)
    down, across = np.gradient(brightness)
    slopes = (np.gradient(axis) for axis in opponents)
    yield Codes(joint(*((dy * down + dx * across > 0, 2) for dy, dx in slopes)), area)
