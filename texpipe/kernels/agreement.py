"""How well the spectra of two signatures agree."""

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, Array, Vector, callee, cast, load, store, where
from texpipe.kernels.signatures import BINS, CELLS, CENTRE, waves

STEPS = 3  # shifts are tried in thirds of a cell
REACH = 2 * STEPS
_RAMPS = waves(np.arange(-REACH, REACH + 1) / STEPS, np.arange(CELLS) - 15.5)
_DOWN = np.repeat(_RAMPS, 16, axis=2)
_ACROSS = np.array(
    [np.hstack([_RAMPS[0, :, 16:], -_RAMPS[1, :, 16:]]) * (np.arange(32) % 16 < band) for band in (8, 16)]
)
_LOW_WORTH = 0.6


@kernel(fastmath=True, _nrt=False)
def agreement(first: Array, second: Array, view: int, reach: int, work: Array) -> float:
    """The phase correlation of two views at their best shift within `reach` steps: 1 if they are the same.

    A small, smooth image has only noise at high frequencies, so its whole view may agree by the low ones
    alone, at a discount for their being few. `work` is float32 (3, BINS).
    """
    real, imaginary, sums = work[0], work[1], work[2]
    for start in range(0, BINS, LANES):
        turn = (load(first, start) >> 4 * view) - (load(second, start) >> 4 * view)
        store(real, start, _cosine(turn, real))
        store(imaginary, start, _cosine(turn - 2, real))
    step = STEPS if view == CENTRE else 1
    best = 0.0
    for band in range(16, 0, -8):
        best = max(best, _peak(real, imaginary, band, reach, step, sums) * (1 if band == 16 else _LOW_WORTH))
        if view == CENTRE or reach < STEPS or best > _LOW_WORTH:
            break
    return best


@callee
def _cosine(eighths: Vector, like: Array) -> Vector:
    size = where(eighths & 1 > 0, 0.70710678, where(eighths & 3 > 0, 0, cast(1, like)))
    return where((eighths + 2) & 4 > 0, size * -1, size)


@kernel(fastmath=True, _nrt=False)
def _peak(real: Array, imaginary: Array, band: int, reach: int, step: int, sums: Array) -> float:
    """The inverse transform of the lowest `band` frequencies each way, at a few shifts only."""
    best, across = np.float32(0), _ACROSS[band // 8 - 1]
    for dy in range(REACH - reach, REACH + reach + 1, step):
        cosines, sines = _DOWN[0, dy], _DOWN[1, dy]
        a = b = cast(0, sums)
        for start in range((16 - band) * 16, (16 + band) * 16, LANES):
            re, im = load(real, start), load(imaginary, start)
            a += re * load(cosines, start) - im * load(sines, start)
            b += re * load(sines, start) + im * load(cosines, start)
        store(sums, 64, a)
        store(sums, 128, b)
        for x in range(16):
            sums[x], sums[16 + x] = sums[64 + x] + sums[80 + x], sums[128 + x] + sums[144 + x]
            if LANES == 64:
                sums[x] += sums[96 + x] + sums[112 + x]
                sums[16 + x] += sums[160 + x] + sums[176 + x]
        for dx in range(REACH - reach, REACH + reach + 1, step):
            total = np.float32(0)
            for x in range(32):
                total += sums[x] * across[dx, x]
            best = max(best, total)
    return float(best / (2 * band * band))
