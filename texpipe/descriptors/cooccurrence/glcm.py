"""Haralick's grey-level co-occurrence features, as IBSI defines them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from texpipe.descriptors.cooccurrence.quantised import MAX_LEVELS, Quantised
from texpipe.descriptors.tile import Sums, Tile
from texpipe.descriptors.tiled import Block
from texpipe.errors import InputError, NothingValid
from texpipe.kernels.haralick import FEATURES, matrix_features
from texpipe.kernels.levels import level_map
from texpipe.kernels.pairs import ANGLES, count_pairs

MAX_DISTANCE = 128
MAX_DISTANCES = 16


class Distances(tuple[int, ...]):
    """In steps along a row, a column or a diagonal."""

    @classmethod
    def parse(cls, text: str) -> Distances:
        try:
            distances = cls(map(int, text.split("+")))
        except ValueError:
            raise InputError(f"distances={text}: expected whole numbers, as in distances=1+2+4") from None
        if not 1 <= min(distances) <= max(distances) <= MAX_DISTANCE:
            raise InputError(f"distances={text}: expected 1 to {MAX_DISTANCE} pixels, as in distances=1+2+4")
        if not len(set(distances)) == len(distances) <= MAX_DISTANCES:
            raise InputError(f"distances={text}: expected at most {MAX_DISTANCES} distances, each once")
        return distances

    def __str__(self) -> str:
        return "+".join(map(str, self))


@dataclass(frozen=True, kw_only=True)
class Glcm(Quantised):
    name = "glcm"
    summary = "The 25 co-occurrence (Haralick) features of IBSI"
    citation = "Haralick, Shanmugam and Dinstein, IEEE TSMC 3, 1973; Zwanenburg et al., Radiology 295, 2020"
    revision = 1
    n_settled = 1

    distances: Distances = Distances([1])  # noqa: RUF009  (a tuple)
    directions: Literal["mean", "each"] = "mean"
    symmetric: bool = True

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        angles = [f"/{angle}deg" for angle in ANGLES] if self.directions == "each" else [""]
        return tuple(
            Block(f"d{distance}{angle}/{feature}", {})
            for distance in self.distances
            for angle in angles
            for feature in FEATURES
        )

    @cached_property
    def halo(self) -> int:
        return max(self.distances)

    @cached_property
    def min_size(self) -> int:
        return self.halo + 1

    def tally(self, tile: Tile) -> Sums:
        """The number of levels, and then a matrix of ordered pairs for each distance and angle."""
        low, gain, count = self.scale(*self.range.ends(tile))
        levels, side = level_map(tile.pixels, tile.valid, low, gain, count), self._side(count)
        sums = np.zeros(1 + len(self.distances) * len(ANGLES) * side * side)
        sums[0], matrices = count, sums[1:].reshape(-1, len(ANGLES), side, side)
        for i, distance in enumerate(self.distances):
            count_pairs(levels, count, tuple(tile.core), distance, matrices[i])
        return sums

    def finish(self, sums: Sums) -> Sums:
        count = int(sums[0])
        side = self._side(count)
        matrices = sums[1:].reshape(-1, len(ANGLES), side, side)
        rows = np.empty((len(matrices), len(ANGLES) if self.directions == "each" else 1, len(FEATURES)))
        for i, distance in enumerate(self.distances):
            if not matrix_features(matrices[i], count, self.symmetric, rows[i]):
                raise NothingValid(
                    f"no valid pixel has a valid neighbour at distance {distance}; "
                    "use a larger region or a smaller distance"
                )
        return rows.ravel()

    def _side(self, count: int) -> int:
        """Channels need tallies of one size, though a width may give each another number of levels."""
        return MAX_LEVELS if self.channels > 1 and self.width and self.range.relative else count
