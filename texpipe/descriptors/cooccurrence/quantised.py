"""What `glcm` and `intensity` share: the spec's rule from values to levels, and a short way for crops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.cooccurrence.ranks import Ranks, Values, gathered
from texpipe.descriptors.inputs import as_it_is
from texpipe.descriptors.passes import LARGE_PIXELS
from texpipe.descriptors.tile import Sums, Tile
from texpipe.descriptors.tiled import Tiled
from texpipe.errors import ImageError, InputError
from texpipe.kernels.levels import NUDGE
from texpipe.pixels import Box

MAX_LEVELS = 256


@dataclass(frozen=True)
class Range:
    """The values that the levels span: fixed ones, or percentiles of each region."""

    low: float
    high: float
    relative: bool

    @classmethod
    def parse(cls, text: str) -> Range:
        ends = [end.strip() for end in ("0%..100%" if text.lower() == "own" else text).split("..")]
        relative = all(end.endswith("%") for end in ends)
        try:
            low, high = (float(end.removesuffix("%") if relative else end) + 0.0 for end in ends)
        except ValueError:
            raise InputError(
                f"range={text}: expected two values as in range=0..255, two percentiles as in "
                "range=1%..99%, or range=own"
            ) from None
        if not 0 < high - low < math.inf:
            raise InputError(f"range={text}: expected finite ends, the lower first, as in range=0..255")
        if relative and not 0 <= low < high <= 100:
            raise InputError(f"range={text}: percentiles lie from 0% to 100%, as in range=1%..99%")
        return cls(low, high, relative)

    def __str__(self) -> str:
        text = "..".join(repr(end).removesuffix(".0") + "%" * self.relative for end in (self.low, self.high))
        return "own" if text == "0%..100%" else text

    def ends(self, tile: Tile) -> list[float]:
        if not self.relative:
            return [self.low, self.high]
        values = Values(tile)
        ends: list[float] = values.at_ranks(partial(inner_ranks, self.low, self.high))[1].tolist()
        if ends[0] == ends[1]:  # a few marks on a flat ground are all the texture that there is
            ends = values.at_ranks(partial(inner_ranks, 0, 100), "extremes")[1].tolist()
        return ends


@lru_cache(4096)
def inner_ranks(low: float, high: float, size: int) -> Ranks:
    """Of two percentiles, rounded inwards, so that the smallest region too loses its one hot pixel."""
    first, last = (Fraction(repr(float(end))) * (size - 1) / 100 for end in (low, high))
    return np.array([min(math.ceil(first), math.floor(last)), math.floor(last)])


@dataclass(frozen=True, kw_only=True)
class Quantised(Tiled):
    """A tally starts with `n_settled` facts of the whole image, on which its tiles agree. Sums follow."""

    metric = "l2"
    is_histogram = False
    n_settled: ClassVar[int]

    levels: int | None = None  # 32, unless there is a width
    width: float | None = None
    range: Range = Range(1.0, 99.0, relative=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width is None:
            if self.levels is None:
                object.__setattr__(self, "levels", 32)
            elif not 2 <= self.levels <= MAX_LEVELS:
                raise InputError(f"levels={self.levels}: expected 2 to {MAX_LEVELS}, as in levels=32")
        elif self.levels is not None:
            raise InputError(f"levels={self.levels},width={self.width:g}: either sets the other; give one")
        elif self.width <= 0:
            raise InputError(f"width={self.width:g}: the width of a level must be positive, as in width=25")
        elif not self.range.relative:
            self._levels_across(self.range.low, self.range.high, self.width, InputError)

    def scale(self, low: float, high: float) -> tuple[float, float, int]:
        """For the ends of the range: where the first level starts, levels to a unit, and their number."""
        if self.width is not None:
            return low, 1 / self.width, self._levels_across(low, high, self.width, ImageError)
        assert self.levels
        return low, self.levels / (high - low) if high > low else 0.0, self.levels

    def merge(self, tallies: Sequence[Sums]) -> Sums:
        total = super().merge(tallies)
        total[: self.n_settled] = tallies[0][: self.n_settled]
        return total

    def totals_of(self, tiles: Sequence[Tile]) -> dict[str, Sums]:
        return gathered(tiles)

    def describe(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        # Preparing a cell's crop would take as long as describing it, and these kernels skip what is invalid.
        if self.channels == 1 and self.prefilter == "none" and (plain := as_it_is(image, mask)):
            pixels, valid = plain
            if pixels.size <= LARGE_PIXELS:
                self.check_size(*pixels.shape)
                return self.features(self.tally(Tile(pixels, valid, Box(0, 0, *pixels.shape))))
        return super().describe(image, mask)

    def _levels_across(self, low: float, high: float, width: float, error: type[Exception]) -> int:
        steps = (high - low) * (1 / width) + NUDGE
        if not steps < MAX_LEVELS:
            raise error(
                f"width={width:g} cuts the values from {low:g} to {high:g} into more than {MAX_LEVELS} "
                "levels; use a larger width or a narrower range"
            )
        return int(steps) + 1
