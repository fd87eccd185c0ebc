"""Discriminative CLBP, dis(S+M): the `ri` patterns that are dominant in every image of some class.

The model numbers patterns through all histograms in turn: S and then M of each ring.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from texpipe.descriptors.base import Block, Codes, histograms
from texpipe.descriptors.fitted import Model
from texpipe.descriptors.patterns.clbp import mean_magnitudes
from texpipe.descriptors.patterns.dlbp import Dominant
from texpipe.descriptors.tile import Sums, Tile
from texpipe.errors import InputError, NothingValid
from texpipe.kernels.mappings import bin_count, look_up
from texpipe.kernels.rings import APART, ring_codes
from texpipe.pixels import Pixels


@dataclass(frozen=True, kw_only=True)
class DisClbp(Dominant):
    name = "dis-clbp"
    summary = "The CLBP signs and magnitudes that are dominant throughout a class"
    citation = "Guo, Zhao and Pietikäinen, Pattern Recognition 45, 2012"
    revision = 1
    metric = "l1"

    coverage: float = 0.9

    def codes(self, tile: Tile) -> Iterator[Codes]:
        """Bins among the selected patterns. All other patterns share one more, which is no feature."""
        for codes, table in zip(self._patterns(tile), self._tables, strict=True):
            look_up(codes.values.ravel(), table)
            yield codes

    def tally(self, tile: Tile) -> Sums:
        return histograms(self.codes(tile), [size + 1 for size in self._sizes])

    def finish(self, sums: Sums) -> Sums:
        parts = np.split(sums, np.cumsum([size + 1 for size in self._sizes[:-1]]))
        if not all(part.any() for part in parts):
            raise NothingValid
        shares = np.concatenate([part[:-1] / part.sum() for part in parts])
        low, high = self.learned["low"], self.learned["high"]
        # Clipping adds the same to the L1 distance from every training image, and keeps χ² defined.
        scaled: Sums = np.maximum(shares - low, 0) / np.where(high > low, high - low, 1)
        return scaled

    @property
    def blocks(self) -> tuple[Block, ...]:
        names = [f"{ring}/{part}" for ring in self.rings for part in "sm"]
        sizes = np.diff(np.searchsorted(self.learned["patterns"], self._starts)).tolist()
        return tuple(Block(name, {"pattern": size}) for name, size in zip(names, sizes, strict=True))

    def sample(self, tile: Tile, rng: np.random.Generator, class_size: int) -> Model:
        counts = histograms(self._patterns(tile), np.diff(self._starts).tolist())
        parts = np.split(counts, self._starts[1:-1])
        dominant = [start + self.dominant(part) for start, part in zip(self._starts, parts, strict=False)]
        seen = np.flatnonzero(counts > 0)
        totals = np.add.reduceat(counts, self._starts[:-1])
        shares = counts[seen] / totals[np.searchsorted(self._starts, seen, side="right") - 1]
        return {"dominant": np.sort(np.concatenate(dominant)), "seen": seen, "low": shares, "high": shares}

    def learn_class(self, samples: Sequence[Model], rng: np.random.Generator) -> Model:
        seen = np.unique(np.concatenate([sample["seen"] for sample in samples]))
        dominant = reduce(np.intersect1d, (sample["dominant"] for sample in samples))
        return {"dominant": dominant, "seen": seen, **_ranges(samples, seen)}

    def combine(self, classes: Sequence[Model]) -> Model:
        patterns = np.unique(np.concatenate([c["dominant"] for c in classes]))
        if not patterns.size:
            raise InputError(
                f"coverage={self.coverage}: no pattern is dominant in every image of any class; raise it"
            )
        return {"patterns": patterns, **_ranges(classes, patterns)}

    def _patterns(self, tile: Tile) -> Iterator[Codes]:
        areas = [tile.area(ring.reach, ring.reach) for ring in self.rings]
        for ring, area, mean in zip(self.rings, areas, mean_magnitudes(tile, self.rings, areas), strict=True):
            yield Codes(ring_codes(tile.pixels, ring, "ri"), area)
            yield Codes(ring_codes(tile.pixels, ring, "ri", test=APART, offset=mean), area)

    @cached_property
    def _starts(self) -> Pixels:
        return np.cumsum([0, *(bin_count(ring.points, "ri") for ring in self.rings for _ in "sm")])

    @cached_property
    def _tables(self) -> list[Pixels]:
        patterns, tables = self.learned["patterns"], []
        for start, stop in zip(self._starts, self._starts[1:], strict=False):
            selected = patterns[(patterns >= start) & (patterns < stop)] - start
            tables.append(np.full(stop - start, len(selected), np.uint32))
            tables[-1][selected] = np.arange(len(selected))
        return tables


def _ranges(parts: Sequence[Model], patterns: Pixels) -> Model:
    """The least and greatest share of each of the sorted `patterns`; zero in a part that never saw it."""
    low, high = np.full(len(patterns), np.inf), np.zeros(len(patterns))
    seen_by = np.zeros(len(patterns), int)
    for part in parts:
        places = np.searchsorted(patterns, part["seen"]).clip(max=len(patterns) - 1)
        is_wanted = patterns[places] == part["seen"]
        places = places[is_wanted]
        low[places] = np.minimum(low[places], part["low"][is_wanted])
        high[places] = np.maximum(high[places], part["high"][is_wanted])
        seen_by[places] += 1
    return {"low": np.where(seen_by == len(parts), low, 0), "high": high}
