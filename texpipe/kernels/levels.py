"""Grey values one at a time: the valid ones, their ranks, their levels and their moments.

A pixel is valid where the mask says so and it is finite. Kernels take an empty mask for none, which halves
what there is to compile.
"""

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import Array, callee, sweep
from texpipe.pixels import Mask

# Of a level. A value that rounding left just short of a boundary still reaches it, as 0.3 does in steps of
# 0.1. Whole numbers that span at most 65,535 lie on a boundary or further off than this.
NUDGE = 1e-5

_NO_MASK = np.empty((0, 0), np.bool_)
_TABLES = 4  # neighbours often share a value, and in one table each would wait for the last
_FEW = 2048  # values, which are sorted sooner than anything cleverer starts


def valid_values(pixels: Array, valid: Mask | None) -> Array:
    """As one row, which may be a view of the pixels."""
    if valid is None and pixels.dtype.kind == "u":
        return pixels.ravel()
    values = np.empty(pixels.size, pixels.dtype)
    return values[: _gather(pixels, _NO_MASK if valid is None else valid, values)]


def ranked(values: Array, ranks: Array) -> Array:
    """`np.sort(values)[ranks]` as float64, for ranks that ascend."""
    if values.itemsize == 1 or (values.itemsize == 2 and values.size > _FEW):
        return _ranked_by_counting(values, ranks)
    ordered = values.copy()
    if values.size <= _FEW or len(ranks) > 2:
        ordered.sort()
    else:
        start = 0
        for rank in np.unique(ranks).tolist():  # NumPy vectorises a partition at one rank only
            ordered[start:].partition(rank - start)
            start = rank + 1
    return ordered[ranks].astype(np.float64)


def level_map(pixels: Array, valid: Mask | None, low: float, gain: float, count: int) -> Array:
    """Each pixel's level, ⌊(value - low) gain⌋ clipped to `count` levels; `count` itself if it is invalid."""
    levels = np.empty(pixels.shape, np.uint16)
    _level_map(pixels, _NO_MASK if valid is None else valid, low, gain, count, levels)
    return levels


@kernel(_nrt=False, fastmath={"reassoc"})
def power_sums(values: Array, origin: float, sums: Array) -> None:
    """The sums of the first four powers of value - origin."""
    first = second = third = fourth = 0.0
    for i in range(values.size):
        offset = _offset(values[i], origin)
        square = offset * offset
        first += offset
        second += square
        third += square * offset
        fourth += square * square
    sums[0], sums[1], sums[2], sums[3] = first, second, third, fourth


@kernel()
def count_levels(values: Array, low: float, gain: float, counts: Array) -> None:
    """Add how many values each level of `level_map` holds."""
    levels = np.empty(values.size, np.uint16)
    for i in range(values.size):
        levels[i] = _level(values[i], low, gain, counts.size)
    found = _histogram(levels, counts.size)
    for level in range(counts.size):
        counts[level] += found[level]


@sweep
def entropy_and_uniformity(counts: Array, total: float) -> tuple[float, float]:
    """-Σ p log₂ p and Σ p²."""
    entropy = uniformity = 0.0
    for i in range(counts.size):
        share = counts[i] / total
        if share > 0:
            entropy -= share * np.log2(share)
            uniformity += share * share
    return entropy, uniformity


@sweep
def count_digits(bits: Array, prefixes: Array, shift: int, width: int, counts: Array) -> None:
    """For the unsigned `bits` that start with each prefix, count the values of their next `width` bits.

    `shift` bits follow those. The last column counts the numbers in which they are not all zero.
    """
    last = np.uint64(1 << width)
    below = np.uint64((1 << shift) - 1)
    for i in range(bits.size):
        number = np.uint64(bits[i])
        head = number >> np.uint64(shift)
        for row in range(prefixes.size):
            if head >> np.uint64(width) == prefixes[row]:
                counts[row, head & (last - np.uint64(1))] += 1
                counts[row, last] += number & below != 0


@kernel(_nrt=False, no_cpython_wrapper=True, fastmath=False)  # so that the sums' freedom stops here
def _offset(value: float, origin: float) -> float:
    return np.float64(value) - origin


@callee
def _level(value: float, low: float, gain: float, count: int) -> np.int32:
    place: float = (np.float64(value) - low) * gain + NUDGE
    place = place if place > 0 else 0.0  # as NaN is not
    return np.int32(place if place < count - 1.0 else count - 1.0)


@sweep
def _gather(pixels: Array, valid: Array, values: Array) -> int:
    size = np.uint64(0)
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            values[size] = value = pixels[row, column]
            size += np.uint64(np.isfinite(value) & (valid[row, column] if valid.size else True))
    return int(size)


@sweep
def _level_map(pixels: Array, valid: Array, low: float, gain: float, count: int, levels: Array) -> None:
    values, wanted, out = pixels.flat, valid.flat, levels.flat
    for i in range(pixels.size):
        level = _level(values[i], low, gain, count)
        out[i] = level if np.isfinite(values[i]) else np.int32(count)
    for i in range(valid.size):
        out[i] = out[i] if wanted[i] else np.uint16(count)


@kernel(no_cpython_wrapper=True)
def _histogram(values: Array, size: int) -> Array:
    copies = _TABLES if values.size > _TABLES * size else 1
    tables = np.zeros(copies * size, np.uint32)
    whole = values.size // _TABLES if copies > 1 else 0
    for group in range(whole):
        for table in range(_TABLES):
            tables[np.uint64(table * size) + values[np.uint64(group * _TABLES + table)]] += 1
    for i in range(whole * _TABLES, values.size):
        tables[values[np.uint64(i)]] += 1
    for table in range(1, copies):
        for i in range(size):
            tables[i] += tables[np.uint64(table * size + i)]
    return tables


@kernel()
def _ranked_by_counting(values: Array, ranks: Array) -> Array:
    highest = values[0]
    for i in range(values.size):
        highest = max(highest, values[i])
    counts, found = _histogram(values, highest + 1), np.empty(ranks.size)
    value, reached = 0, np.int64(counts[0])
    for i in range(ranks.size):
        while reached <= ranks[i]:
            value += 1
            reached += counts[np.uint64(value)]
        found[i] = value
    return found
