"""The one ring sampler: where a ring's neighbours lie, and their exact bilinear values."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.lanes import Array, Vector, callee, load, widen, zero_if_integer

# Weights are whole numbers that sum to ONE, so a weighted difference of 16-bit pixels is exact in int32.
ONE = 1 << 15

Taps = NDArray[np.int32]
ROW, COLUMN, WEIGHT = range(3)


@dataclass(frozen=True)
class Ring:
    """Neighbour p lies at (row, column) offset (-R sin 2πp/P, R cos 2πp/P), and has weight 2^p.

    A `square` ring has its eight neighbours on the pixels of the 3x3 square instead.
    """

    points: int
    radius: float
    square: bool = False

    def __str__(self) -> str:
        return "square" if self.square else f"{self.points}x{repr(self.radius).removesuffix('.0')}"

    @cached_property
    def reach(self) -> int:
        return math.ceil(self.radius)

    @cached_property
    def taps(self) -> Taps:
        """`[neighbour, corner]` holds a ROW, COLUMN and WEIGHT; the heaviest corner comes first."""
        taps = []
        for p in range(self.points):
            angle = 2 * math.pi * p / self.points
            row, column = -self.radius * math.sin(angle), self.radius * math.cos(angle)
            taps.append(_corners(round(row), round(column)) if self.square else _corners(row, column))
        return np.array(taps, np.int32)


def _corners(row: float, column: float) -> list[tuple[int, int, int]]:
    """Weights depend only on the distances from the axes, so mirrored and turned neighbours share them."""
    # Rounding removes the last digits, in which sines and cosines of symmetric angles disagree.
    (top, down), (left, across) = (divmod(round(abs(offset), 9), 1) for offset in (row, column))
    # The two shares are rounded, and their product, so that both marginals and hence the position hold.
    below, beside, both = round(down * ONE), round(across * ONE), round(down * across * ONE)
    weights = {(0, 0): ONE - below - beside + both, (1, 0): below - both, (0, 1): beside - both, (1, 1): both}
    if weights[0, 0] < 0:
        weights = {(1, 0): ONE - beside, (0, 1): ONE - below, (1, 1): below + beside - ONE}
    corners = [
        (int(math.copysign(top + i, row)), int(math.copysign(left + j, column)), weight)
        for (i, j), weight in sorted(weights.items(), key=lambda corner: -corner[1])
        if weight
    ]
    return corners + [(0, 0, 0)] * (4 - len(corners))


@callee
def difference(flat: Array, at: int, width: int, taps: Taps, p: int, threshold: Vector) -> Vector:
    """ONE * (neighbour p - threshold), for the pixels from `at` on. `threshold` is already widened."""
    if not taps[p, 1, WEIGHT]:
        return (_corner(flat, at, width, taps, p, 0) - threshold) * ONE
    # Floats interpolate differences, so that a tie is exactly zero. Integers are exact in any order.
    origin = zero_if_integer(threshold)
    total = (origin - threshold) * ONE
    for corner in range(4):
        # The mask changes no weight, but lets 8-bit pixels use the processor's 16-bit multiply-add.
        total += (_corner(flat, at, width, taps, p, corner) - origin) * (taps[p, corner, WEIGHT] & (ONE - 1))
    return total


@callee
def _corner(flat: Array, at: int, width: int, taps: Taps, p: int, corner: int) -> Vector:
    return widen(load(flat, at + taps[p, corner, ROW] * width + taps[p, corner, COLUMN]))
