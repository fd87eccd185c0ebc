"""Banks of linear filters, applied to one strip of rows at a time.

A strip is swept as one flat array, straight across the ends of its rows. Every response is therefore
(rows, stride), where column x belongs to the window whose left edge is column x of the image, and
the columns whose window would leave the image hold finite junk.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.gaussian import Map
from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, ROOMY, Vector, cast, load, store

Filter = NDArray[np.float64]

fused = kernel(_nrt=False, fastmath={"contract"})
fused_callee = kernel(_nrt=False, fastmath={"contract"}, forceinline=True, no_cpython_wrapper=True)

_LINE = 16  # float32 values in a cache line; a load that straddles two lines costs double
_STRIP = 8192  # pixels, so that some fifty responses to a strip stay in cache


class Strip(NamedTuple):
    """The windows whose top edges lie in `rows` rows of an image, the first of which starts `flat`."""

    flat: Map
    stride: int
    rows: int  # with the stride, a whole number of vectors, so some may lie below the image's last window

    def offsets(self, side: int) -> NDArray[np.int64]:
        """Where a window's pixels lie, counted from its first."""
        return (np.arange(side)[:, None] * self.stride + np.arange(side)).ravel()


class Bank(NamedTuple):
    """Filters as sums of separable terms.

    A term is three pairs of an even and an odd 1-D filter: a vertical pair, and a horizontal pair for each
    of its two results. The filters of a pair share their loads, which are what a pass spends its time on.
    """

    pairs: Map  # (terms, 3, 2, radius + 1), from the centre outwards
    lengths: NDArray[np.int64]  # (terms, 2): how many taps of each horizontal pair matter
    starts: NDArray[np.int64]  # each filter's first term, and then the number of terms


def aligned(size: int) -> Map:
    """Uninitialised values that start on a cache line."""
    buffer = np.empty(size + _LINE, np.float32)
    return buffer[-buffer.ctypes.data // 4 % _LINE :][:size]


def strips(image: Map, radius: int) -> Iterator[tuple[slice, Strip]]:
    """All windows of that radius inside an image, strip by strip, with the rows of their top edges."""
    height, width = image.shape
    stride = -(-width // _LINE) * _LINE
    stride += _LINE * (stride % 256 == 0)  # or the rows of a window compete for the same cache sets
    unit = LANES // math.gcd(LANES, stride)
    flat = aligned((height + unit) * stride)
    flat.fill(0)
    flat[: height * stride].reshape(height, stride)[:, :width] = image
    step = max(_STRIP // stride // unit, 1) * unit
    for top in range(0, height - 2 * radius, step):
        rows = min(step, height - 2 * radius - top)
        yield slice(top, top + rows), Strip(flat[top * stride :], stride, -(-rows // unit) * unit)


def separated(filters: Sequence[Filter], tolerance: float) -> Bank:
    """Factorise square filters, less the terms and taps below about `tolerance` times their filter's norm."""
    radius = len(filters[0]) // 2
    terms, lengths = [], []
    for weights in filters:
        factors = [np.linalg.svd((weights + sign * weights[::-1]) / 2) for sign in (1, -1)]
        floor = tolerance * np.linalg.norm(weights)
        rank = max(int((strengths > floor).sum()) for _, strengths, _ in factors)
        pairs = np.zeros((rank, 3, 2, 2 * radius + 1))
        for parity, (down, strengths, across) in enumerate(factors):
            rows = strengths[:rank, None] * across[:rank]
            pairs[:, 0, parity] = down.T[:rank]
            pairs[:, 1 + parity] = np.stack([rows + rows[:, ::-1], rows - rows[:, ::-1]], axis=1) / 2
        terms.append(pairs[..., radius:])
        tails = np.sqrt(2 * np.square(pairs[:, 1:, :, : radius + 1]).sum(axis=2).cumsum(axis=-1))
        lengths.append((tails > floor / 2).sum(axis=-1))
    joined = np.concatenate(terms).astype(np.float32, order="C")
    return Bank(joined, np.concatenate(lengths), np.cumsum([0, *map(len, terms)]))


def parity_responses(strip: Strip, bank: Bank, radius: int) -> Map:
    """Correlate the centres of windows of `radius`, at least the bank's, with four parts of each filter.

    The result is (filters, 4, pixels). The parts are (even, even), (even, odd), (odd, even) and (odd, odd)
    in (y, x). They add up to the filter's response, and with other signs to those of its mirror images.
    """
    n = strip.rows * strip.stride
    pitch = n + -(-2 * radius // _LINE) * _LINE
    columns = aligned(2 * len(bank.pairs) * pitch).reshape(-1, 2, pitch)
    columns[..., n:] = 0
    out = aligned(4 * (len(bank.starts) - 1) * n).reshape(-1, 4, n)
    _columns(strip.flat, radius * strip.stride, n, strip.stride, bank.pairs, columns)
    _rows(columns, radius, *bank, out)
    return out


def dense_responses(strip: Strip, side: int, weights: Map) -> Map:
    """Correlate windows of that side with filters (n_filters, side²)."""
    n = strip.rows * strip.stride
    out = aligned(len(weights) * n)
    _dense(strip.flat, n, strip.offsets(side), weights, out)
    return out.reshape(-1, strip.rows, strip.stride)


@fused_callee
def product(source: Map, at: int, offsets: NDArray[np.int64], weights: Map) -> Vector:
    """The weighted sum of `source[at + offsets]`."""
    total = cast(0, source)
    for i in range(len(offsets)):
        total += load(source, at + offsets[i]) * weights[i]
    return total


@fused_callee
def four_products(source: Map, at: int, offsets: NDArray[np.int64], weights: Map, row: int) -> Vector:
    """The `product` with each of four rows of `weights`, which share loads as far as registers allow."""
    first = second = third = fourth = cast(0, source)
    for i in range(len(offsets)):
        values = load(source, at + offsets[i])
        first += values * weights[row, i]
        second += values * weights[row + 1, i]
        if ROOMY:
            third += values * weights[row + 2, i]
            fourth += values * weights[row + 3, i]
    for i in range(0 if ROOMY else len(offsets)):
        values = load(source, at + offsets[i])
        third += values * weights[row + 2, i]
        fourth += values * weights[row + 3, i]
    return first, second, third, fourth


@fused
def _dense(flat: Map, n: int, offsets: NDArray[np.int64], weights: Map, out: Map) -> None:
    for at in range(0, n, LANES):
        for row in range(0, len(weights) - 3, 4):
            first, second, third, fourth = four_products(flat, at, offsets, weights, row)
            store(out, row * n + at, first)
            store(out, (row + 1) * n + at, second)
            store(out, (row + 2) * n + at, third)
            store(out, (row + 3) * n + at, fourth)
        for row in range(len(weights) // 4 * 4, len(weights)):
            store(out, row * n + at, product(flat, at, offsets, weights[row]))


@fused_callee
def _add_tap(source: Map, at: int, step: int | np.int64, pair: Map, i: int, sums: Vector) -> Vector:
    """Opposite pixels share a multiplication, which also makes the odd filter exactly zero on flat ground."""
    ahead, behind = load(source, at + i * step), load(source, at - i * step)
    return sums[0] + (ahead + behind) * pair[0, i], sums[1] + (ahead - behind) * pair[1, i]


@fused_callee
def _down(source: Map, at: int, stride: int, one: Map, other: Map) -> Vector:
    """Two vertical pairs on the same pixels, which the compiler loads and folds once for both."""
    zero, centre = cast(0, source), load(source, at)
    first, second = (centre * one[0, 0], zero), (centre * other[0, 0], zero)
    for i in range(1, one.shape[1]):
        first = _add_tap(source, at, stride, one, i, first)
        second = _add_tap(source, at, stride, other, i, second)
    return first, second


@fused_callee
def _add_across(source: Map, at: int, pair: Map, length: int, sums: Vector) -> Vector:
    """Taps whose pixels lie whole cache lines apart go together, as most of their loads are the same."""
    sums = sums[0] + load(source, at) * pair[0, 0], sums[1]
    half, step = _LINE // 2, np.int64(1)
    triples, singles = min(max(length - _LINE, 1), half), min(max(_LINE + 1 - length, 1), half)
    for i in range(1, min(singles, length)):
        sums = _add_tap(source, at, step, pair, i, sums)
    for i in range(1, triples):
        sums = _add_tap(source, at, step, pair, i, sums)
        sums = _add_tap(source, at, step, pair, _LINE - i, sums)
        sums = _add_tap(source, at, step, pair, _LINE + i, sums)
    for i in range(max(singles, triples), half):
        sums = _add_tap(source, at, step, pair, i, sums)
        sums = _add_tap(source, at, step, pair, _LINE - i, sums)
    for i in range(half, min(length, 3 * half), half):
        sums = _add_tap(source, at, step, pair, i, sums)
    for i in range(3 * half, length):
        sums = _add_tap(source, at, step, pair, i, sums)
    return sums


@fused_callee
def _store_pair(rows: Map, row: int, at: int, sums: Vector) -> None:
    store(rows[row], at, sums[0])
    store(rows[row + 1], at, sums[1])


@fused
def _columns(flat: Map, start: int, n: int, stride: int, pairs: Map, columns: Map) -> None:
    for at in range(0, n, LANES):
        for term in range(0, len(pairs), 2 if ROOMY else 1):
            following = min(term + 1, len(pairs) - 1)
            first, second = _down(flat, start + at, stride, pairs[term, 0], pairs[following, 0])
            _store_pair(columns[term], 0, at, first)
            if ROOMY:  # elsewhere the compiler drops the second pair
                _store_pair(columns[following], 0, at, second)


@fused
def _rows(
    columns: Map, start: int, pairs: Map, lengths: NDArray[np.int64], starts: NDArray[np.int64], out: Map
) -> None:
    zero = cast(0, columns)
    for number in range(len(out)):
        for parity in range(2):
            for at in range(0, out.shape[2], LANES):
                even = odd = zero
                for term in range(starts[number], starts[number + 1]):
                    length = lengths[term, parity]
                    if length > 0:
                        source, pair = columns[term, parity], pairs[term, 1 + parity]
                        even, odd = _add_across(source, start + at, pair, length, (even, odd))
                _store_pair(out[number], 2 * parity, at, (even, odd))


@kernel(fastmath={"reassoc", "contract"})
def mirrored_magnitudes(parts: Map, weights: Map, sums: NDArray[np.float64]) -> None:
    """Add up the weighted magnitudes of complex filters, to `sums[i, 0]`, and of their mirror images.

    `parts` are the `parity_responses` to real plus imaginary part, where a half turn leaves the real part
    as it is and changes the sign of the imaginary one.
    """
    for i in range(len(parts)):
        own = mirror = np.float32(0)
        for x in range(len(weights)):
            even, across, down, odd = parts[i, 0, x], parts[i, 1, x], parts[i, 2, x], parts[i, 3, x]
            own += weights[x] * np.sqrt((even + odd) * (even + odd) + (down + across) * (down + across))
            mirror += weights[x] * np.sqrt((even - odd) * (even - odd) + (down - across) * (down - across))
        sums[i, 0] += own
        sums[i, 1] += mirror
