"""Dominant local binary patterns: the frequencies of the commonest `ri` patterns, whichever they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from texpipe.descriptors.base import Block, Codes, histograms
from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.patterns.rings import RingDescriptor, Rings
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Sums, Tile
from texpipe.errors import InputError, NothingValid
from texpipe.kernels import circular_gabor
from texpipe.kernels.mappings import Mapping, bin_count
from texpipe.kernels.rings import ring_codes


@dataclass(frozen=True, kw_only=True)
class Dominant(RingDescriptor, Fitted):
    """A descriptor that keeps the `ri` patterns which make up `coverage` of a training image."""

    coverage: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.coverage <= 1:
            raise InputError(f"coverage={self.coverage}: expected a share above 0 and up to 1, such as 0.8")

    @property
    def ring_mapping(self) -> Mapping:
        return "ri"

    def dominant(self, counts: Sums) -> NDArray[np.intp]:
        """The fewest patterns that reach the coverage, commonest first; ties go to the lower pattern."""
        patterns = np.flatnonzero(counts > 0)
        if not patterns.size:
            raise NothingValid
        patterns = patterns[np.argsort(-counts[patterns], kind="stable")]
        covered = np.cumsum(counts[patterns])
        return patterns[: np.searchsorted(covered / covered[-1], self.coverage) + 1]


@dataclass(frozen=True, kw_only=True)
class Dlbp(Dominant):
    name = "dlbp"
    summary = "Dominant local binary patterns"
    citation = "Liao, Law and Chung, IEEE TIP 18, 2009"
    revision = 1
    reconstruction = True

    rings: Rings = Rings.parse("16x2")  # noqa: RUF009  (immutable)
    coverage: float = 0.8

    def codes(self, tile: Tile) -> Iterator[Codes]:
        """The `ri` bins. Their ranks are known only once the whole image is counted."""
        for ring in self.rings:
            yield Codes(ring_codes(tile.pixels, ring, "ri"), tile.area(ring.reach, ring.reach))

    def tally(self, tile: Tile) -> Sums:
        return histograms(self.codes(tile), self._pattern_bins)

    def finish(self, sums: Sums) -> Sums:
        """Shares of all pixels, so that how much the dominant patterns cover is part of the description."""
        features = []
        for counts, kept in zip(self._by_ring(sums), self.learned["kept"], strict=True):
            ranked = np.sort(counts[counts > 0])[::-1]
            if not ranked.size:
                raise NothingValid
            features += [ranked[:kept] / ranked.sum(), np.zeros(max(kept - ranked.size, 0))]
        return np.concatenate(features)

    @property
    def blocks(self) -> tuple[Block, ...]:
        pairs = zip(self.rings, self.learned["kept"].tolist(), strict=True)
        return tuple(Block(str(ring), {"rank": kept}) for ring, kept in pairs)

    def sample(self, tile: Tile, rng: np.random.Generator, class_size: int) -> Model:
        by_ring = self._by_ring(Dlbp.tally(self, tile))
        return {
            "needed": np.array([len(self.dominant(counts)) for counts in by_ring]),
            "images": np.ones(1, int),
        }

    def learn_class(self, samples: Sequence[Model], rng: np.random.Generator) -> Model:
        return _added(samples)

    def combine(self, classes: Sequence[Model]) -> Model:
        total = _added(classes)
        return {"kept": -(-total["needed"] // total["images"])}  # the mean, rounded up

    @cached_property
    def _pattern_bins(self) -> list[int]:
        return [bin_count(ring.points, "ri") for ring in self.rings]

    def _by_ring(self, sums: Sums) -> list[Sums]:
        return np.split(sums, np.cumsum(self._pattern_bins))[:-1]


@dataclass(frozen=True, kw_only=True)
class DlbpNgf(Dlbp):
    name = "dlbp-ngf"
    summary = "dlbp with the normalised responses of circularly symmetric Gabor filters"
    revision = 1

    def tally(self, tile: Tile) -> Sums:
        area = tile.area(0, circular_gabor.REACH)
        responses = circular_gabor.magnitudes(standardised(tile, circular_gabor.REACH))
        return np.concatenate([super().tally(tile), [*map(area.sum, responses), area.size]])

    def finish(self, sums: Sums) -> Sums:
        energies, pixels = sums[-1 - len(circular_gabor.FREQUENCIES) : -1], sums[-1]
        if not pixels:
            raise NothingValid
        return np.concatenate([super().finish(sums), energies / (energies.sum() or 1)])

    @property
    def blocks(self) -> tuple[Block, ...]:
        return *super().blocks, Block("gabor", {"frequency": len(circular_gabor.FREQUENCIES)})

    @property
    def halo(self) -> int:
        return max(self.reach, circular_gabor.REACH)


def _added(models: Sequence[Model]) -> Model:
    return {key: np.sum([model[key] for model in models], axis=0) for key in models[0]}
