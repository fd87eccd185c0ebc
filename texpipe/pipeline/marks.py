"""A set of row numbers, at a bit for each row."""

import numpy as np
from numpy.typing import NDArray

from texpipe.store.segments import Rows


class Marks:
    def __init__(self, size: int) -> None:
        self._bits = np.zeros(-(-size // 8), np.uint8)

    def __len__(self) -> int:
        return int(np.bitwise_count(self._bits).sum())

    def __ior__(self, other: Marks) -> Marks:
        self._bits |= other._bits
        return self

    def add(self, rows: Rows) -> None:
        np.bitwise_or.at(self._bits, rows >> 3, (1 << (rows & 7)).astype(np.uint8))

    def has(self, rows: Rows) -> NDArray[np.bool_]:
        return np.asarray(self._bits[rows >> 3] >> (rows & 7) & 1, bool)
