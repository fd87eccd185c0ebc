"""Co-occurrence matrices: how often each level lies beside each other one."""

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, Array, callee, cast, load, store, where

ANGLES = (0, 45, 90, 135)  # anticlockwise from the right

# Increments are all the cost. With few levels, counting a pixel with two neighbours at once halves them.
_FEW = 32
_PLANE = (_FEW + 1) * _FEW  # a neighbour has one more level, for invalid
# Invalid pixels go where no margin looks, and to several cells, or each would wait for the last.
_NOWHERE = (_FEW * (_PLANE + _FEW) + np.arange(LANES) % _FEW).astype(np.uint16)
_WORTH_TRIPLES = 8192  # pixels, which repay clearing and summing the larger tables
_MOST = 65535  # pixels at a time, so that 16-bit counts keep those tables in the cache


@kernel()
def count_pairs(levels: Array, count: int, box: tuple[int, ...], distance: int, matrices: Array) -> None:
    """Set `matrices[angle, i, j]` to how many pixels in `box` have level i, and j at that angle.

    The second pixel lies `distance` steps away, anywhere in the uint16 map. Level `count` means invalid.
    """
    height, width = levels.shape
    top, left, bottom, right = box
    if not (0 <= top <= bottom <= height and 0 <= left <= right <= width):
        raise ValueError("the box must lie within the map")
    if distance < 1:
        raise ValueError("the distance must be positive")
    if len(matrices) != 4 or min(matrices.shape[1], matrices.shape[2]) < count:
        raise ValueError("expected four matrices that hold every level")
    tables = np.zeros((4, count, count + 1), np.uint32)  # the last column takes invalid neighbours
    first, start = min(max(top, distance), bottom), min(max(left, distance), right)
    stop = max(min(right, width - distance), start)
    if (
        count <= _FEW
        and LANES <= stop - start <= _MOST
        and (bottom - first) * (stop - start) >= _WORTH_TRIPLES
    ):
        for row in range(first, bottom, _MOST // (stop - start)):
            _add_triples(
                levels, (row, start, min(row + _MOST // (stop - start), bottom), stop), distance, tables
            )
        for edge in ((top, left, first, right), (first, left, bottom, start), (first, stop, bottom, right)):
            _add_pairs(levels, edge, distance, tables)
    else:
        _add_pairs(levels, box, distance, tables)
    for angle in range(4):
        for i in range(count):
            for j in range(count):
                matrices[angle, i, j] = tables[angle, i, j]


@kernel(_nrt=False, no_cpython_wrapper=True)
def _add_pairs(levels: Array, box: tuple[int, ...], distance: int, tables: Array) -> None:
    top, left, bottom, right = box
    # Unsigned indices need no test for being negative.
    step, width = np.uint64(distance), np.uint64(levels.shape[1])
    for row in range(top, bottom):
        own, above = levels[row], levels[max(row - distance, 0)]
        for x in range(np.uint64(left), np.uint64(right)):
            level = own[x]
            if level == tables.shape[1]:
                continue
            if x + step < width:
                tables[0, level, own[x + step]] += 1
            if row >= distance:
                if x + step < width:
                    tables[1, level, above[x + step]] += 1
                tables[2, level, above[x]] += 1
                if x >= step:
                    tables[3, level, above[x - step]] += 1


@kernel(no_cpython_wrapper=True)
def _add_triples(levels: Array, box: tuple[int, ...], distance: int, tables: Array) -> None:
    """`_add_pairs` for pixels whose four neighbours all lie in the map."""
    top, left, bottom, right = box
    size, count = right - left, tables.shape[1]
    triples, codes = np.zeros((2, (_FEW + 1) * _PLANE), np.uint16), np.empty((2, size), np.uint16)
    for row in range(top, bottom):
        own, above = levels[row], levels[row - distance]
        _encode(own[left:], own[left + distance :], above[left + distance :], count, codes[0])
        _encode(own[left:], above[left:], above[left - distance :], count, codes[1])
        for x in range(size):
            triples[0, codes[0, x]] += 1
            triples[1, codes[1, x]] += 1
    sums = np.empty(_FEW * _FEW, np.uint16)
    for half in range(2):
        _add_margins(triples[half], sums, tables[2 * half], tables[2 * half + 1])


@callee
def _encode(own: Array, first: Array, second: Array, count: int, codes: Array) -> None:
    for start in range(0, codes.size, LANES):
        at = min(start, codes.size - LANES)
        level = load(own, at)
        code = load(first, at) * _PLANE + load(second, at) * _FEW + level
        store(codes, at, where(level == count, load(_NOWHERE, 0), code))


@callee
def _add_margins(triples: Array, sums: Array, by_first: Array, by_second: Array) -> None:
    """Sum `triples[first, second, own]` over either neighbour."""
    count = len(by_first)
    for first in range(count):
        total = cast(0, triples)
        for at in range(0, _FEW * _FEW, LANES):
            total += load(triples, first * _PLANE + at)
        store(sums, 0, total)
        for own in range(count):
            pairs = triples[np.uint64(first * _PLANE + _FEW * _FEW + own)]
            for lane in range(0, LANES, _FEW):
                pairs += sums[np.uint64(lane + own)]
            by_first[own, first] += pairs
    for at in range(0, _FEW * _FEW, LANES):
        total = cast(0, triples)
        for first in range(_FEW + 1):
            total += load(triples, first * _PLANE + at)
        store(sums, at, total)
    for second in range(count):
        for own in range(count):
            by_second[own, second] += sums[np.uint64(second * _FEW + own)]
