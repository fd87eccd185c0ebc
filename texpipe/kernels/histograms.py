"""Joint codes, and their counts over a region."""

import math
from functools import cache

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, Array, cast, flattened, load, store, sweep, unflattened
from texpipe.pixels import Box, Mask

# Neighbouring pixels often share a code. Counting them in separate tables spares each the wait for the last.
_TABLES = 4
_MOST_BINS_TO_COPY = 4096


def joint(*variables: tuple[Array, int]) -> Array:
    """One code map from several `(map, number of values)`, slowest first, in the narrowest type."""
    (codes, _), *faster = variables
    if not faster:
        return codes
    out = codes.astype(np.min_scalar_type(math.prod(size for _, size in variables)))
    for values, size in faster:
        out *= size
        np.add(out, values.view(np.uint8) if values.dtype == bool else values, out=out, casting="unsafe")
    return out


def quantise(values: Array, cuts: Array) -> Array:
    """How many of at most 255 `cuts` each value of a 2-D map exceeds, as uint8."""
    flat = flattened(values, 0)
    out = np.empty(flat.size, np.uint8)
    _quantise(flat, np.array(cuts, np.float64), out)
    return unflattened(out, values)


def add_counts(codes: Array, box: Box, valid: Mask | None, counts: Array) -> None:
    """Add the histogram of `codes[box]`, where `valid`, to the float64 `counts`."""
    if codes.dtype.kind != "u" or codes.itemsize > 4:
        codes = codes.astype(np.uint32)
    height, width = codes.shape
    if box.bottom > max(height, box.top) or box.right > max(width, box.left):
        raise ValueError(f"a {height}x{width} code map does not cover {box}")
    if valid is not None and valid.shape != codes.shape:
        raise ValueError(f"a code map of shape {codes.shape} has a mask of shape {valid.shape}")
    weights = None if valid is None else valid.ravel().view(np.uint8)
    if counts.size > _MOST_BINS_TO_COPY:
        strays = _count_directly(codes.ravel(), weights, width, tuple(box), counts)
    else:
        tables = np.zeros((_TABLES, max(counts.size + 1, 256)), np.int64)
        strays = _count(codes.ravel(), weights, width, tuple(box), tables, counts)
    if strays:
        raise ValueError(f"{strays} codes lie outside their block's {counts.size} bins")


def normalise(counts: Array, sizes: tuple[int, ...]) -> Array | None:
    """Each block of `sizes` bins divided by its sum, or None if a block is empty."""
    shares = np.array(counts, np.float64)
    if shares.shape != (sum(sizes),):
        raise ValueError(f"expected {sum(sizes)} counts, not an array of shape {shares.shape}")
    return shares if _normalise(shares, _ends(sizes)) else None


@cache
def _ends(sizes: tuple[int, ...]) -> Array:
    return np.cumsum(sizes)


@kernel(_nrt=False, fastmath={"reassoc"})  # whole numbers add up exactly in any order
def _normalise(counts: Array, ends: Array) -> bool:
    start = 0
    for end in ends:
        block, total = counts[start:end], 0.0
        for i in range(block.size):
            total += block[i]
        if not total:
            return False
        for i in range(block.size):
            block[i] /= total
        start = end
    return True


@sweep
def _quantise(flat: Array, cuts: Array, out: Array) -> None:
    for start in range(0, flat.size, LANES):
        at = min(start, flat.size - LANES)
        values, level = load(flat, at), cast(0, out)
        for i in range(len(cuts)):
            level += cast(values > cuts[i], out)
        store(out, at, level)


@sweep
def _count(
    codes: Array, weights: Array | None, width: int, box: tuple[int, ...], tables: Array, counts: Array
) -> int:
    top, left, bottom, right = box
    # Indices are unsigned, which spares each a test for being negative. No byte can exceed `spare`.
    spare = max(np.uint64(counts.size), np.uint64(255))
    for row in range(top, bottom):
        start, stop = row * width + left, row * width + right
        whole = stop - (stop - start) % _TABLES
        for at in range(start, whole, _TABLES):
            for table in range(_TABLES):
                i = np.uint64(at + table)
                tables[table, min(codes[i], spare)] += 1 if weights is None else weights[i]
        for at in range(whole, stop):
            tables[0, min(codes[at], spare)] += 1 if weights is None else weights[at]
    strays = 0
    for code in range(tables.shape[1]):
        total = 0
        for table in range(_TABLES):
            total += tables[table, code]
        if code < counts.size:
            counts[code] += total
        else:
            strays += total
    return strays


@sweep
def _count_directly(
    codes: Array, weights: Array | None, width: int, box: tuple[int, ...], counts: Array
) -> int:
    top, left, bottom, right = box
    strays = 0
    for row in range(top, bottom):
        for at in range(row * width + left, row * width + right):
            i = np.uint64(at)
            weight = 1 if weights is None else weights[i]
            if codes[i] < counts.size:
                counts[codes[i]] += weight
            else:
                strays += weight
    return strays
