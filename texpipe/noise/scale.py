"""Black and white: the range that levels of noise are relative to. Hot pixels never widen it."""

from typing import NamedTuple

import numpy as np

from texpipe.errors import InputError
from texpipe.pixels import Mask, Pixels

MAX_DEPTH = 32
_STRAYS = 0.001  # the share of the pixels, at each end, that may lie outside the range


class Scale(NamedTuple):
    """The values that stand for black and white."""

    black: float
    white: float

    @property
    def step(self) -> float:
        """One grey level of an 8-bit image."""
        return (self.white - self.black) / 255


def check_depth(depth: int | None) -> None:
    if depth is not None and not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"noise depth is {depth}: expected 1 to {MAX_DEPTH} bits, as in 12")


def depth_of(pixels: Pixels, valid: Mask | None) -> int | None:
    """The bits that an image of wide integers uses: 8, 10, 12 and so on. None for any other type."""
    if not _is_wide(pixels):
        return None
    low, high = _extent(pixels, valid)
    bits = high.bit_length() if low >= 0 else max(~low, high).bit_length() + 1
    return max(8, bits + bits % 2)


def scale_of(pixels: Pixels, valid: Mask | None, depth: int | None) -> Scale:
    """`depth` is that of the image's dataset; by default its own."""
    if pixels.dtype.kind not in "ui":
        return _float_scale(pixels if valid is None else pixels[valid])
    limits = np.iinfo(pixels.dtype.name)
    if not _is_wide(pixels):
        return Scale(float(limits.min), float(limits.max))
    levels = 1 << min(depth or depth_of(pixels, valid) or 0, limits.bits)
    black = -levels // 2 if limits.min and _extent(pixels, valid)[0] < 0 else min(0, limits.max + 1 - levels)
    return Scale(float(black), float(black + levels - 1))


def _is_wide(pixels: Pixels) -> bool:
    return pixels.dtype.kind in "ui" and pixels.itemsize > 1


def _extent(pixels: Pixels, valid: Mask | None) -> tuple[int, int]:
    """The lowest and highest values that fill a 2x2 square, as no hot pixel or column does."""
    values = np.atleast_3d(pixels) if valid is None else np.atleast_3d(pixels) * valid[..., None]
    corners = [values[1:, 1:], values[1:, :-1], values[:-1, 1:], values[:-1, :-1]]
    if not corners[0].size:
        corners = [values]
    low = np.quantile(np.maximum.reduce(corners), _STRAYS, method="higher") if values.min() < 0 else 0
    return int(low), int(np.quantile(np.minimum.reduce(corners), 1 - _STRAYS, method="lower"))


def _float_scale(values: Pixels) -> Scale:
    """0 to 1, widened to hold all values but those that lie further from the others than those span."""
    if values.min() >= 0 and values.max() <= 1:
        return Scale(0.0, 1.0)
    values = values.astype(np.float64)
    low, high = np.quantile(values, [_STRAYS, 1 - _STRAYS], method="nearest")
    span = max(high, 1) - min(low, 0)
    usual = values[(values >= low - span) & (values <= high + span)]
    return Scale(min(0.0, float(usual.min())), max(1.0, float(usual.max())))
