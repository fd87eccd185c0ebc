"""Grey values one at a time: the valid ones, their ranks, their levels and their moments.

A pixel is valid where the mask says so and it is finite. Kernels take an empty mask for none, which halves
what there is to compile.
"""

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import (
    LANES,
    Array,
    cast,
    flattened,
    load,
    maximum,
    minimum,
    store,
    sweep,
    unflattened,
    where,
)
from texpipe.pixels import Mask

# Of a level. A value that rounding left just short of a boundary still reaches it, as 0.3 does in steps of
# 0.1. Whole numbers that span at most 65,535 lie on a boundary or further off than this.
NUDGE = 1e-5

_NO_MASK = np.empty(0, np.bool_)
_TABLES = 4  # neighbours often share a value, and in one table each would wait for the last
_FEW = 2048  # values, which are sorted sooner than anything cleverer starts
_CACHED = 1 << 17  # values, which can be read again and again


def valid_values(pixels: Array, valid: Mask | None) -> Array:
    """As one row, which may be a view of the pixels."""
    if valid is None and (pixels.dtype.kind == "u" or np.isfinite(pixels).all()):
        return pixels.ravel()
    values = np.empty(pixels.size, pixels.dtype)
    return values[: _gather(pixels.ravel(), _NO_MASK if valid is None else valid.ravel(), values)]


def ranked(values: Array, ranks: Array) -> Array:
    """`np.sort(values)[ranks]` as float64, for ranks that ascend."""
    if values.itemsize == 1 and len(ranks) <= 2 and _FEW < values.size <= _CACHED:
        return _ranked_by_halving(values, ranks)
    if values.itemsize == 1 or (values.itemsize == 2 and values.size > _FEW):
        return _ranked_by_counting(values, ranks)
    ordered = values.copy()
    if values.size <= _FEW or len(ranks) > 2:
        ordered.sort()
    else:
        start = 0
        for rank in sorted(set(ranks.tolist())):  # NumPy vectorises a partition at one rank only
            ordered[start:].partition(rank - start)
            start = rank + 1
    return ordered[ranks].astype(np.float64)


def level_map(pixels: Array, valid: Mask | None, low: float, gain: float, count: int) -> Array:
    """Each pixel's level, ⌊(value - low) gain⌋ clipped to `count` levels; `count` itself if it is invalid."""
    flat = flattened(pixels, 0)
    levels = np.empty(flat.size, np.uint16)
    _level_map(flat, _NO_MASK if valid is None else valid.ravel(), low, gain, count, levels)
    return unflattened(levels, pixels)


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
def count_levels(levels: Array, counts: Array) -> None:
    """Add how often each level occurs in a row of valid ones."""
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


@sweep
def _gather(pixels: Array, valid: Array, values: Array) -> int:
    size = np.uint64(0)
    for i in range(pixels.size):
        values[size] = pixels[i]
        size += np.uint64(np.isfinite(pixels[i]) & (valid[i] if valid.size else True))
    return int(size)


@sweep
def _level_map(values: Array, valid: Array, low: float, gain: float, count: int, levels: Array) -> None:
    for start in range(0, values.size, LANES):
        at = min(start, values.size - LANES)
        value = load(values, at)
        place = (cast(value, np.float64) - low) * gain + NUDGE
        place = minimum(maximum(place, cast(0, place)), cast(count - 1, place))  # NaN becomes 0
        level = cast(cast(place, np.int32), levels)
        store(levels, at, where(value - value == 0, level, cast(count, levels)))
    for i in range(valid.size):
        levels[i] = levels[i] if valid[i] else np.uint16(count)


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
        highest = values[i] if values[i] > highest else highest
    counts, found = _histogram(values, highest + 1), np.empty(ranks.size)
    value, reached = 0, np.int64(counts[0])
    for i in range(ranks.size):
        while reached <= ranks[i]:
            value += 1
            reached += counts[np.uint64(value)]
        found[i] = value
    return found


@kernel()
def _ranked_by_halving(values: Array, ranks: Array) -> Array:
    """For each bit of a byte, count the values below a guess: a vector at a time, which no histogram can."""
    found, below = np.empty(ranks.size), np.empty(LANES, values.dtype)
    whole = values.size // LANES * LANES
    for i in range(ranks.size):
        known = 0
        for bit in range(7, -1, -1):
            guess, count = known | 1 << bit, 0
            for start in range(0, whole, 255 * LANES):  # as many as a byte can count
                limit, lanes = cast(guess, values), cast(0, values)
                for at in range(start, min(start + 255 * LANES, whole), LANES):
                    lanes += cast(limit > load(values, at), values)
                store(below, 0, lanes)
                for lane in range(LANES):
                    count += int(below[lane])
            for at in range(whole, values.size):
                count += values[at] < guess
            known = guess if count <= ranks[i] else known
        found[i] = known
    return found
