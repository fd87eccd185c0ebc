"""Order statistics of square windows: the median filter, and AMBP's adaptive threshold.

A sorting network has no branches, so it finds the medians of `LANES` windows at once, at the pixels' own
depth. The networks of 3x3 and 5x5 windows are compiled in and run in registers. Larger ones are read from
a table, so one compiled kernel serves every size.
"""

from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from texpipe.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    Vector,
    callee,
    cast,
    emit_extreme,
    emit_load,
    flattened,
    load,
    maximum,
    minimum,
    operation,
    span,
    store,
    sweep,
    unflattened,
    where,
    widen,
)


def window_medians(image: Array, reach: int) -> Array:
    """The median of the square within `reach` of each pixel; meaningless that close to an edge."""
    flat = flattened(image, reach)
    out = np.zeros(flat.size, flat.dtype)
    _medians(flat, image.shape[1], reach, _network(reach), _scratch(flat, reach), out)
    return unflattened(out, image)


def median_filter(image: Array, reach: int) -> Array:
    """`window_medians` of an image mirrored at its edges, the edge pixel included."""
    return window_medians(np.pad(image, reach, "symmetric"), reach)[reach:-reach, reach:-reach].copy()


def adaptive_thresholds(image: Array, reach: int, alpha: Fraction) -> tuple[Array, Array, Array]:
    """For each pixel: AMBP's threshold, its window (0 for 3x3), and 1 where the threshold is the median.

    All three are meaningless within `reach`, that of the largest window, of an edge.
    """
    flat = flattened(image, reach)
    thresholds = np.zeros(flat.size, flat.dtype)
    windows, medians = np.empty((2, flat.size), np.uint8)
    ratio = float(alpha.numerator), float(alpha.denominator)
    _adapt(
        flat, image.shape[1], *_networks(reach), *ratio, _scratch(flat, reach), thresholds, windows, medians
    )
    return unflattened(thresholds, image), unflattened(windows, image), unflattened(medians, image)


def _scratch(flat: Array, reach: int) -> Array:
    """Room for one vector for each pixel of a window, aligned so that none straddles two cache lines."""
    room = np.empty(((2 * reach + 1) ** 2 + 1) * LANES, flat.dtype)
    return room[-room.ctypes.data % LANES // flat.itemsize :]


@cache
def _network(reach: int) -> Array:
    """Batcher's merge exchange, less the comparators that cannot reach the median, as scratch indices."""
    size = (2 * reach + 1) ** 2
    pairs = []
    p = top = 1 << (size - 1).bit_length() - 1
    while p:
        q, r, d = top, 0, p
        while d:
            pairs += [(i, i + d) for i in range(size - d) if i & p == r]
            d, q, r = q - p, q >> 1, p
        p >>= 1
    needed, kept = {size // 2}, []
    for pair in reversed(pairs):
        if needed.intersection(pair):
            needed.update(pair)
            kept.append(pair)
    return np.array(kept[::-1], np.int32) * LANES


@cache
def _networks(reach: int) -> tuple[Array, Array]:
    """The networks of all windows up to `reach`, end to end, and where each starts."""
    networks = [_network(r) for r in range(1, reach + 1)]
    return np.concatenate(networks), np.cumsum([0, *map(len, networks)])


def _unrolled(reach: int) -> Any:
    """An operation `(flat, at, width)` that gives the medians of one size of window."""

    def medians(typing: Any, flat: Any, at: Any, width: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array, centre, stride = values
            window = []
            for row, column in product(range(-reach, reach + 1), repeat=2):
                offset = builder.add(builder.mul(stride, stride.type(row)), stride.type(column))
                window.append(emit_load(context, builder, flat, array, builder.add(centre, offset)))
            for low, high in _network(reach) // LANES:
                pair = window[low], window[high]
                window[low], window[high] = (
                    emit_extreme(symbol, builder, flat.dtype, *pair) for symbol in "<>"
                )
            return window[len(window) // 2]

        return Lanes(flat.dtype)(flat, at, width), build

    return operation(medians)


_median_of_9, _median_of_25 = _unrolled(1), _unrolled(2)


@callee
def _bisected(scratch: Array, size: int) -> Vector:
    """The median of up to 255 bytes, bit by bit: eight passes that store nothing beat a large network."""
    median = zero = cast(0, scratch)
    for bit in range(7, -1, -1):
        candidate = median + (1 << bit)
        above, more = cast(load(scratch, 0) >= candidate, scratch), zero
        for place in range(LANES, size, 2 * LANES):  # two counts, so that neither waits for the other
            above += cast(load(scratch, place) >= candidate, scratch)
            more += cast(load(scratch, place + LANES) >= candidate, scratch)
        median = where(above + more > size // (2 * LANES), candidate, median)
    return median


@callee
def _median(flat: Array, at: int, width: int, reach: int, network: Array, scratch: Array) -> Vector:
    if reach == 1:
        return _median_of_9(flat, at, width)
    if reach == 2:
        return _median_of_25(flat, at, width)
    place = 0
    for row in range(-reach, reach + 1):
        for column in range(-reach, reach + 1):
            store(scratch, place, load(flat, at + row * width + column))
            place += LANES
    if scratch.itemsize == 1 and place < 256 * LANES:
        return _bisected(scratch, place)
    for i in range(len(network)):
        low, high = network[i, 0], network[i, 1]
        first, second = load(scratch, low), load(scratch, high)
        store(scratch, low, minimum(first, second))
        store(scratch, high, maximum(first, second))
    return load(scratch, (place - LANES) >> 1)


@sweep
def _medians(flat: Array, width: int, reach: int, network: Array, scratch: Array, out: Array) -> None:
    first, last = span(flat.size, width, reach)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        store(out, at, _median(flat, at, width, reach, network, scratch))


@callee
def _is_inside(value: Vector, low: Vector, high: Vector, scale: float, margin: Vector) -> Vector:
    """low + αΨ < value < high - αΨ, multiplied out so that integer pixels give whole numbers."""
    return cast(minimum(value - low, high - value), margin) * scale > margin


@sweep
def _adapt(
    flat: Array,
    width: int,
    networks: Array,
    starts: Array,
    numerator: float,
    denominator: float,
    scratch: Array,
    thresholds: Array,
    windows: Array,
    medians: Array,
) -> None:
    largest = len(starts) - 1
    first, last = span(flat.size, width, largest)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        centre = threshold = low = high = load(flat, at)
        spread = cast(0, widen(centre))
        window = is_median = cast(0, windows)
        for reach in range(1, largest + 1):
            for row in range(-reach, reach + 1):  # only the window's new border
                for column in range(-reach, reach + 1, 1 if abs(row) == reach else 2 * reach):
                    pixel = load(flat, at + row * width + column)
                    low, high = minimum(low, pixel), maximum(high, pixel)
                    spread += widen(maximum(pixel, centre) - minimum(pixel, centre))
            median = _median(flat, at, width, reach, networks[starts[reach - 1] : starts[reach]], scratch)
            scale, margin = denominator * (2 * reach + 1) ** 2, cast(spread, np.float64) * numerator
            keeps_centre = _is_inside(centre, low, high, scale, margin)
            searching = window >= reach - 1  # a pixel's window grows only while its median fails
            threshold = where(searching, where(keeps_centre, centre, median), threshold)
            is_median = where(searching, cast(keeps_centre, window) ^ 1, is_median)
            grown = where(searching, min(reach, largest - 1), window)
            window = where(_is_inside(median, low, high, scale, margin), window, grown)
        store(thresholds, at, threshold)
        store(windows, at, window)
        store(medians, at, is_median)
