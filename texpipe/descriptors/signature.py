"""A few hundred bytes that identify the scene in an image, whatever its format, exposure or exact framing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.signatures import BINS, sign
from texpipe.pixels import Mask, Pixels

REVISION = 1


class Signed(NamedTuple):
    height: int
    width: int
    brightness: float  # the mean grey level
    blank: bool
    whole_detail: int  # how many cells of that view are not flat
    centre_detail: int
    codes: NDArray[np.uint8]


FACTS = np.dtype([(name, np.float32) for name in Signed._fields[:-1]])
_N_FACTS = len(Signed._fields) - 1
_PACKED = -(-BINS // 3)  # three bytes to a float32, which holds them exactly
N_VALUES = _N_FACTS + _PACKED


def signature(grey: Pixels, valid: Mask | None, shape: tuple[int, int]) -> Signed:
    """`grey` is the image of that `shape`, or a sample of it. `valid` decides only brightness and blank."""
    compiled = grey.dtype.char in "BH"
    pixels = (grey if grey.flags.carray else grey.copy()) if compiled else _unit_range(grey)
    brightness, whole, centre, codes = sign(pixels)
    blank = False
    if valid is not None or not compiled or not whole:
        values = grey if valid is None else grey[valid]
        blank = not values.size or values.min() == values.max()
        brightness = float(np.clip(values.mean(dtype=float), -1e38, 1e38)) if values.size else 0.0
    return Signed(*shape, brightness, blank, whole, centre, codes)


def as_rows(signed: Sequence[Signed]) -> NDArray[np.float32]:
    *facts, codes = zip(*signed, strict=True)
    thirds = (
        np.pad(np.array(codes), [(0, 0), (0, 3 * _PACKED - BINS)]).reshape(-1, 3, _PACKED).astype(np.int32)
    )
    packed = thirds[:, 0] | thirds[:, 1] << 8 | thirds[:, 2] << 16
    return np.concatenate([np.array(facts, np.float32).T, packed], axis=1, dtype=np.float32)


def from_rows(
    count: int, blocks: Iterable[tuple[NDArray[np.int64], NDArray[np.float32]]]
) -> tuple[NDArray[np.void], NDArray[np.uint8]]:
    """The `FACTS` and the codes in `count` rows, which come a block at a time with their positions."""
    facts, codes = np.empty((count, _N_FACTS), np.float32), np.empty((count, BINS), np.uint8)
    for positions, rows in blocks:
        packed = rows[:, _N_FACTS:].astype(np.int32)
        facts[positions] = rows[:, :_N_FACTS]
        codes[positions] = np.hstack([(packed >> shift).astype(np.uint8) for shift in (0, 8, 16)])[:, :BINS]
    return facts.view(FACTS)[:, 0], codes


def _unit_range(grey: Pixels) -> NDArray[np.float32]:
    """Any numbers as float32 without losing faint detail on a large offset. NaN takes the mean."""
    values = grey.astype(np.float64, order="C")
    finite = np.isfinite(values)
    if not finite.all():
        values[~finite] = values[finite].mean() if finite.any() else 0
    values -= values.min()
    values /= values.max() or 1
    return values.astype(np.float32)
