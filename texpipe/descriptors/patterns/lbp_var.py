"""LBP jointly with the variance of the ring, in bins that hold equal shares of the training pixels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from texpipe.descriptors.base import Block, Codes
from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.patterns.rings import RingDescriptor
from texpipe.descriptors.standardise import mean_and_deviation
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError, NothingValid
from texpipe.kernels.histograms import joint, quantise
from texpipe.kernels.mappings import bin_count
from texpipe.kernels.rings import ring_codes, ring_moments

_PIXELS_PER_CLASS = 1 << 16
_CLASS_QUANTILES = (np.arange(1024) + 0.5) / 1024


@dataclass(frozen=True, kw_only=True)
class LbpVar(RingDescriptor, Fitted):
    name = "lbp-var"
    summary = "Local binary patterns jointly with local variance"
    citation = "Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24, 2002"
    revision = 1
    reconstruction = True

    bins: int = 16

    def __post_init__(self) -> None:
        if not 2 <= self.bins <= 256:
            raise InputError(f"bins={self.bins}: expected 2 to 256 bins of variance, as in bins=16")
        super().__post_init__()

    def codes(self, tile: Tile) -> Iterator[Codes]:
        # Cuts are relative to the image's own variance. Each is the value of some training pixel, and the
        # margin keeps rounding from moving its equals across it.
        all_cuts = self.learned["cuts"] * (mean_and_deviation(tile)[1] ** 2 * (1 + 2**-30))
        for ring, cuts in zip(self.rings, all_cuts, strict=True):
            pattern = ring_codes(tile.pixels, ring), bin_count(ring.points, "riu2")
            variance = quantise(ring_moments(tile.pixels, ring, variance=True), cuts), self.bins
            yield Codes(joint(pattern, variance), tile.area(ring.reach, ring.reach))

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(str(ring), {"code": bin_count(ring.points, "riu2"), "variance": self.bins})
            for ring in self.rings
        )

    def sample(self, tile: Tile, rng: np.random.Generator, class_size: int) -> Model:
        deviation = mean_and_deviation(tile)[1] or 1.0
        drawn = []
        for ring in self.rings:
            area = tile.area(ring.reach, ring.reach)
            if not area.size:
                raise NothingValid
            variances = area.of(ring_moments(tile.pixels, ring, variance=True)).ravel()
            drawn.append(rng.choice(variances, math.ceil(_PIXELS_PER_CLASS / class_size)))
        return {"variances": np.maximum(drawn, 0) / deviation**2}

    def learn_class(self, samples: Sequence[Model], rng: np.random.Generator) -> Model:
        variances = np.concatenate([sample["variances"] for sample in samples], axis=1)
        quantiles = np.quantile(variances, _CLASS_QUANTILES, axis=1, method="inverted_cdf")
        return {"quantiles": quantiles, "weights": np.full(len(quantiles), len(samples))}

    def combine(self, classes: Sequence[Model]) -> Model:
        values, weights = (np.concatenate([c[key] for c in classes]) for key in ("quantiles", "weights"))
        shares = np.arange(1, self.bins) / self.bins
        return {"cuts": np.quantile(values, shares, axis=0, method="inverted_cdf", weights=weights).T}
