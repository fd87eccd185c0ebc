"""First-order statistics: those of a region's values, wherever in it they lie."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from texpipe.descriptors.cooccurrence.quantised import MAX_LEVELS, Quantised, inner_ranks
from texpipe.descriptors.cooccurrence.ranks import Ranks, Values
from texpipe.descriptors.tile import Sums, Tile
from texpipe.descriptors.tiled import Block
from texpipe.errors import ImageError
from texpipe.kernels.levels import count_levels, entropy_and_uniformity, level_map, power_sums

PERCENTILES = {"min": 0, "p1": 1, "p10": 10, "p25": 25, "median": 50}
PERCENTILES |= {"p75": 75, "p90": 90, "p99": 99, "max": 100}
FEATURES = (
    "mean",
    "std",
    "var",
    "skew",
    "kurt",
    "rms",
    *PERCENTILES,
    "range",
    "iqr",
    "entropy",
    "uniformity",
)

_MEDIAN = list(PERCENTILES).index("median")
_LARGEST = 1e19  # whose square is still a float32


@dataclass(frozen=True, kw_only=True)
class Intensity(Quantised):
    name = "intensity"
    summary = "Moments, percentiles and entropy of the grey values"
    citation = "Zwanenburg et al., Radiology 295, 2020"
    revision = 1
    n_settled = 1 + len(PERCENTILES)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(feature, {}) for feature in FEATURES)

    @property
    def halo(self) -> int:
        return 0

    @property
    def min_size(self) -> int:
        return 1

    def tally(self, tile: Tile) -> Sums:
        """The number of values, their percentiles, four sums of powers, and the count of each level."""
        values = Values(tile)
        size, found = values.at_ranks(self._ranks)
        ranked, plan = found.tolist(), _plan(self.range.low, self.range.high, self.range.relative, size)
        if max(-ranked[0], ranked[-1]) > _LARGEST:
            raise ImageError(
                f"the values run from {ranked[0]:g} to {ranked[-1]:g}, too large to square; "
                "scale the image down, or give --nodata if one of them marks missing pixels"
            )
        percentiles = [ranked[i] + part * (ranked[j] - ranked[i]) for i, j, part in plan.percentiles]
        low, high = (ranked[i] for i in plan.ends) if self.range.relative else self.range.ends(tile)
        if low == high:
            low, high = ranked[0], ranked[-1]
        low, gain, count = self.scale(low, high)

        start = self.n_settled
        sums = np.zeros(start + 4 + (self.levels or MAX_LEVELS))
        sums[:start] = size, *percentiles
        # The median lies within a deviation of the mean, so little cancels, and nothing in a flat region.
        power_sums(values.own, percentiles[_MEDIAN], sums[start:])
        count_levels(level_map(values.own[None], None, low, gain, count)[0], sums[start + 4 :])
        return sums

    def finish(self, sums: Sums) -> Sums:
        size, *percentiles, first, second, third, fourth = sums[: self.n_settled + 4].tolist()
        least, _, _, lower, median, upper, _, _, most = percentiles
        shift, second, third, fourth = first / size, second / size, third / size, fourth / size
        mean, variance = median + shift, max(second - shift**2, 0.0)
        skew = kurtosis = 0.0
        if variance**2:
            skew = (third - 3 * shift * second + 2 * shift**3) / variance**1.5
            kurtosis = (fourth - 4 * shift * third + 6 * shift**2 * second - 3 * shift**4) / variance**2 - 3
        moments = mean, math.sqrt(variance), variance, skew, kurtosis, math.sqrt(variance + mean**2)
        spread = entropy_and_uniformity(sums[self.n_settled + 4 :], size)
        return np.array([*moments, *percentiles, most - least, upper - lower, *spread])

    def _ranks(self, size: int) -> Ranks:
        return _plan(self.range.low, self.range.high, self.range.relative, size).ranks


@dataclass(frozen=True)
class _Plan:
    """All the ranks that are wanted, to be found at once, and each one's place among them."""

    ranks: Ranks
    percentiles: list[tuple[int, int, float]]  # the two that it lies between, and how far along
    ends: list[int]  # of the range, if that is relative


@lru_cache(4096)
def _plan(low: float, high: float, relative: bool, size: int) -> _Plan:
    places = [divmod(percent * (size - 1), 100) for percent in PERCENTILES.values()]
    between = [(rank, rank + (rest > 0), rest / 100) for rank, rest in places]
    ends = inner_ranks(low, high, size).tolist() if relative else []
    ranks = sorted({*ends, *(rank for each in between for rank in each[:2])})
    place = {rank: i for i, rank in enumerate(ranks)}
    return _Plan(
        np.array(ranks), [(place[i], place[j], part) for i, j, part in between], [place[i] for i in ends]
    )
