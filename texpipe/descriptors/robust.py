"""The default descriptor: impulses repaired, then joint classes of the Gaussian jet, and relative contrast."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from texpipe.descriptors import repair
from texpipe.descriptors.base import Block, Codes, Descriptor
from texpipe.descriptors.letrist import CUTOFF, shape_and_strength
from texpipe.descriptors.scales import MIN_SIZE, Sigmas
from texpipe.descriptors.standardise import mean_and_deviation, standardised
from texpipe.descriptors.tile import Sums, Tile
from texpipe.kernels.gaussian import jet
from texpipe.kernels.histograms import joint, quantise
from texpipe.kernels.jets import alignment_bits, feature_labels, ratio_codes

SIGMAS = Sigmas((1.2, 2.4, 4.8))
RADII = SIGMAS.radii(CUTOFF)
CONTRAST_CUTS = 0.005 * 2.0 ** np.arange(6)
WEIGHTS = {"contrast": 0.04}


@dataclass(frozen=True, kw_only=True)
class Robust(Descriptor):
    name = "robust"
    summary = "Gaussian jet classes and contrast, with impulse noise repaired"
    citation = "texpipe; builds on letrist and bif"
    revision = 1

    def codes(self, tile: Tile) -> Iterator[Codes]:
        tile = repair.repaired(tile)
        image, area = standardised(tile, RADII[-1]), tile.area(0, RADII[-1])
        mean, deviation = mean_and_deviation(tile)
        shapes, labels, ratios = [], [], []
        for sigma, radius in zip(SIGMAS, RADII, strict=True):
            derivatives = jet(image, sigma, radius)
            shape = shape_and_strength(tile, area, sigma, derivatives)
            shapes.append((joint((shape, 12), (alignment_bits(derivatives), 2)), 24))
            labels.append((feature_labels(derivatives), 6))
            ratios.append((ratio_codes(derivatives), 5))
            if sigma == SIGMAS[1]:
                contrast = quantise(derivatives.gradient, CONTRAST_CUTS * abs(mean) / (deviation or 1))
        for variables in (*pairwise(shapes), labels, ratios):
            yield Codes(joint(*variables), area)
        yield Codes(contrast, area)

    def finish(self, sums: Sums) -> Sums:
        return super().finish(sums) * self._weights

    @cached_property
    def _weights(self) -> Sums:
        return np.concatenate([np.full(block.n_bins, WEIGHTS.get(block.name, 1.0)) for block in self.blocks])

    @property
    def blocks(self) -> tuple[Block, ...]:
        pairs = (Sigmas(pair) for pair in pairwise(SIGMAS))
        return (
            *(Block(f"shape{pair}", pair.axes(s=3, g=2, d=2, k=2)) for pair in pairs),
            Block("column", SIGMAS.axes(label=6)),
            Block("ratio", SIGMAS.axes(r=5)),
            Block("contrast", {"octave": len(CONTRAST_CUTS) + 1}),
        )

    @property
    def halo(self) -> int:
        return repair.REACH + RADII[-1]

    @property
    def min_size(self) -> int:
        return MIN_SIZE
