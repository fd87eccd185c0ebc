"""The default descriptor: a repair, then classes of the Gaussian jet, contrast and specks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from texpipe.descriptors.base import Block, Codes, Descriptor, histograms
from texpipe.descriptors.filters.letrist import CUTOFF, jets_and_cuts
from texpipe.descriptors.filters.repair import REACH, Repair
from texpipe.descriptors.filters.scales import MIN_SIZE, Sigmas
from texpipe.descriptors.standardise import mean_and_deviation, scaled
from texpipe.descriptors.tile import Area, Sums, Tile
from texpipe.kernels.chroma import shading_and_variation
from texpipe.kernels.gaussian import pad, smooth
from texpipe.kernels.histograms import joint, quantise
from texpipe.kernels.jets import aligned_shapes_and_labels
from texpipe.pixels import Pixels, to_grey

SIGMAS = Sigmas((1.1, 2.2, 4.4))
RADII = SIGMAS.radii(CUTOFF)

_CONTRAST_CUTS = 0.005 * 2.0 ** np.arange(6)
_CHROMA_CUTS = np.outer([-1, 1], 0.02 * 2.0 ** np.arange(5)).ravel()
_VARIATION_CUTS = 0.00025 * 2.0 ** np.arange(6)
_SPECK_LEVELS, _NO_SPECKS = 5, 0.0004  # the lowest level's share of the pixels; each next has four times that
# What a block sums to, if not one. Labels ignore strength, so at full weight they would drown sparse defects.
# Contrast and colour change with lighting, so they only decide between images of like structure. Chroma also
# changes with dye, and a trained classifier leans on it far more than its weight says.
_WEIGHTS = {
    "column": 0.5,
    "contrast": 0.04,
    "chroma": 0.002,
    "shading": 0.04,
    "variation": 0.02,
    "specks": 0.1,
}


@dataclass(frozen=True, kw_only=True)
class Robust(Descriptor):
    name = "robust"
    summary = "Gaussian jet classes and contrast, with impulse noise repaired"
    citation = "texpipe; builds on letrist and bif"
    revision = 2

    colour: bool = False

    def codes(self, tile: Tile) -> Iterator[Codes]:
        """A map for each block but the last, which belongs to the whole image."""
        return self._codes(tile, self._repairs(tile))

    def tally(self, tile: Tile) -> Sums:
        """The counts of the code maps, then the pixels looked at, and the dark and the bright specks."""
        repairs = self._repairs(tile)
        counts = histograms(self._codes(tile, repairs), self._sizes[:-1])
        specks = np.array([each.specks() for each in repairs]).sum(axis=0) / len(repairs)
        return np.concatenate([counts, specks])

    def finish(self, sums: Sums) -> Sums:
        pixels, *specks = sums[-3:].tolist()
        # One speck is no evidence of a density, however small the image.
        dark, bright = (_speck_levels((count - 1) / max(pixels, 1)) for count in specks)
        votes = [one * other for one in dark for other in bright]
        return super().finish(np.concatenate([sums[:-3], votes])) * self._weights

    def _repairs(self, tile: Tile) -> list[Repair]:
        if not self.colour:
            return [Repair(tile)]
        planes = (
            replace(tile, pixels=tile.pixels[..., i].copy(), scope=f"{name}/") for i, name in enumerate("rgb")
        )
        return [Repair(plane) for plane in planes]

    def _codes(self, tile: Tile, repairs: list[Repair]) -> Iterator[Codes]:
        first = repairs[0].restored
        area = first.area(0, RADII[-1])
        if not self.colour:
            yield from _grey_codes(first, area)
            return
        channels = [each.restored.pixels for each in repairs]
        yield from _grey_codes(replace(tile, pixels=to_grey(np.dstack(channels)), valid=first.valid), area)
        yield from _colour_codes(channels, area)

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
        colour = (
            Block("chroma", {"u": levels, "v": levels}),
            Block("shading", {"u": 2, "v": 2}),
            Block("variation", {"octave": len(_VARIATION_CUTS) + 1}),
        )
        specks = Block("specks", {"dark": _SPECK_LEVELS, "bright": _SPECK_LEVELS})
        return *grey, *(colour if self.colour else ()), specks

    @property
    def uses_colour(self) -> bool:
        return self.colour

    @property
    def halo(self) -> int:
        return REACH + RADII[-1]

    @property
    def min_size(self) -> int:
        return MIN_SIZE


def _speck_levels(share: float) -> list[float]:
    """One vote, split between the two nearest levels, so that like densities have like features."""
    place = min(math.log(max(share / _NO_SPECKS, 1), 4), _SPECK_LEVELS - 1)
    return [max(0, 1 - abs(place - level)) for level in range(_SPECK_LEVELS)]


def _grey_codes(tile: Tile, area: Area) -> Iterator[Codes]:
    mean, deviation = mean_and_deviation(tile)
    image = scaled(tile.pixels, mean, deviation, RADII[-1])
    shapes, labels = [], []
    for scale, (jet, cuts) in enumerate(jets_and_cuts(tile, area, image, SIGMAS)):
        shape, label = aligned_shapes_and_labels(jet, *cuts)
        shapes.append((shape, 24))
        labels.append((label, 6))
        if scale == 1:  # the gradient as a share of the mean brightness, at a scale that blur spares
            contrast = quantise(jet.gradient, _CONTRAST_CUTS * abs(mean) / (deviation or 1))
    for variables in (*pairwise(shapes), labels):
        yield Codes(joint(*variables), area)
    yield Codes(contrast, area)


def _colour_codes(channels: list[Pixels], area: Area) -> Iterator[Codes]:
    """Opponent chromaticity, whether each of its two axes rises with brightness, and how fast it changes."""
    # A power of two changes no ratio, and keeps the sums of any image within float32's range.
    gain = 2.0 ** -max(0, math.frexp(max(float(abs(channel).max()) for channel in channels))[1])
    red, green, blue = (smooth(pad(c, RADII[1], "edge", gain=gain), SIGMAS[1], RADII[1]) for c in channels)
    brightness = np.maximum(abs(red) + abs(green) + abs(blue), np.finfo(np.float32).tiny)
    opponents = (red - green) / brightness, (red + green - 2 * blue) / brightness / 3**0.5
    yield Codes(joint(*((quantise(axis, _CHROMA_CUTS), len(_CHROMA_CUTS) + 1) for axis in opponents)), area)
    shading, variation = shading_and_variation(*opponents, brightness)
    yield Codes(shading, area)
    yield Codes(quantise(variation, _VARIATION_CUTS), area)
