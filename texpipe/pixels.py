"""Pixel arrays: their types, and the one conversion from colour to grey."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Mask = NDArray[np.bool_]


class Box(NamedTuple):
    """A rectangle of pixels; `bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def to_grey(rgb: Pixels) -> Pixels:
    """Rec. 601 luma of a (height, width, 3) image at the same depth, rounded half up for integers."""
    wide = rgb.astype(np.float64 if rgb.dtype.kind == "f" else np.int64)
    luma = 299 * wide[..., 0] + 587 * wide[..., 1] + 114 * wide[..., 2]
    grey: Pixels = (luma / 1000 if rgb.dtype.kind == "f" else (luma + 500) // 1000).astype(rgb.dtype)
    return grey
