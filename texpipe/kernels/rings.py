"""Per-pixel codes and statistics of a ring.

Images are C-contiguous uint8, uint16, float32 or float64. Each result has the image's shape, and is
meaningless within `ring.reach` of an edge.
"""

import math

import numpy as np

from texpipe.kernels.lanes import (
    LANES,
    Array,
    Vector,
    callee,
    cast,
    flattened,
    load,
    maximum,
    span,
    store,
    sweep,
    unflattened,
    where,
    widen,
)
from texpipe.kernels.mappings import Mapping, map_patterns
from texpipe.kernels.sampling import ONE, Ring, Taps, difference

# With d = neighbour - threshold, a bit is set when d ≥ offset, when -d ≥ offset, or when |d| ≥ offset.
ABOVE, BELOW, APART = range(3)


def ring_codes(
    image: Array,
    ring: Ring,
    mapping: Mapping = "riu2",
    thresholds: Array | None = None,
    *,
    test: int = ABOVE,
    offset: float = 0.0,
) -> Array:
    """Each pixel's bin under `mapping`. `thresholds`, of the image's shape and type, default to it."""
    flat = flattened(image, ring.reach)
    levels = flat if thresholds is None else flattened(thresholds, ring.reach)
    # An offset comes from sums over the image, whose rounding must not decide a tie.
    scaled = offset * ONE * (1 - 2**-40)
    if offset and image.dtype.kind != "f":
        scaled = float(math.ceil(min(scaled, 2**31 - 1)))
    counted = mapping in ("riu2", "ones")
    out = np.empty(flat.size, np.uint8 if counted or ring.points <= 8 else np.uint32)
    if counted:
        limit = 2 if mapping == "riu2" else ring.points
        _counts(flat, levels, image.shape[1], ring.reach, ring.taps, test, scaled, limit, out)
        return unflattened(out, image)
    _patterns(flat, levels, image.shape[1], ring.reach, ring.taps, test, scaled, out)
    return unflattened(map_patterns(out, ring.points, mapping), image)


def ring_moments(image: Array, ring: Ring, *, variance: bool) -> Array:
    """The variance of each pixel's neighbours, or else their mean absolute difference from it; float64."""
    flat = flattened(image, ring.reach)
    out = np.empty(flat.size)
    _moments(flat, image.shape[1], ring.reach, ring.taps, variance, out)
    return unflattened(out, image)


def extended_codes(outer: Array, ring: Ring, inner: Array, inner_ring: Ring) -> tuple[Array, Array]:
    """The riu2 codes of a ring's samples against their own mean, and against those of a smaller ring."""
    assert ring.points == inner_ring.points, "the kernel checks no bounds"
    flat, inside = flattened(outer, ring.reach), flattened(inner, ring.reach)
    intensity, radial = np.empty((2, flat.size), np.uint8)
    _extended(flat, inside, outer.shape[1], ring.reach, ring.taps, inner_ring.taps, intensity, radial)
    return unflattened(intensity, outer), unflattened(radial, outer)


@callee
def _magnitude(value: Vector) -> Vector:
    return maximum(value, cast(0, value) - value)


@callee
def _bit(value: Vector, test: int, offset: float) -> Vector:
    if test != ABOVE:
        value = cast(0, value) - value if test == BELOW else _magnitude(value)
    return value >= offset


@callee
def _counted(state: tuple[Vector, Vector, Vector], p: int, is_set: Vector) -> tuple[Vector, Vector, Vector]:
    """Ones, changes and the last bit, after one more bit. No pattern is kept, so a ring may be long."""
    ones, changes, previous = state
    bit = cast(is_set, np.uint8)
    return ones + bit, changes + (bit ^ previous) if p else changes, bit


@callee
def _code(state: tuple[Vector, Vector, Vector], points: int, limit: int) -> Vector:
    # Changes round a circle are even, so the one from the last bit to the first cannot take two to three.
    return where(state[1] > limit, points + 1, state[0])


@sweep
def _counts(
    flat: Array,
    levels: Array,
    width: int,
    reach: int,
    taps: Taps,
    test: int,
    offset: float,
    limit: int,
    out: Array,
) -> None:
    first, last = span(flat.size, width, reach)
    zero = cast(0, np.uint8)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        threshold = widen(load(levels, at))
        state = zero, zero, zero
        for p in range(len(taps)):
            state = _counted(state, p, _bit(difference(flat, at, width, taps, p, threshold), test, offset))
        store(out, at, _code(state, len(taps), limit))


@sweep
def _patterns(
    flat: Array, levels: Array, width: int, reach: int, taps: Taps, test: int, offset: float, out: Array
) -> None:
    first, last = span(flat.size, width, reach)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        threshold = widen(load(levels, at))
        pattern = cast(0, out)
        for p in range(len(taps)):
            is_set = _bit(difference(flat, at, width, taps, p, threshold), test, offset)
            pattern = where(is_set, pattern | (1 << p), pattern)
        store(out, at, pattern)


@sweep
def _moments(flat: Array, width: int, reach: int, taps: Taps, variance: bool, out: Array) -> None:
    first, last = span(flat.size, width, reach)
    scale = 1 / (len(taps) * ONE)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        centre = widen(load(flat, at))
        total = squares = cast(0, out)
        for p in range(len(taps)):
            value = difference(flat, at, width, taps, p, centre)
            if variance:
                wide = cast(value, out)
                total += wide
                squares += wide * wide
            else:
                total += cast(_magnitude(value), out)
        store(out, at, (squares * len(taps) - total * total) * (scale * scale) if variance else total * scale)


@sweep
def _extended(
    flat: Array,
    inside: Array,
    width: int,
    reach: int,
    taps: Taps,
    inner_taps: Taps,
    intensity: Array,
    radial: Array,
) -> None:
    first, last = span(flat.size, width, reach)
    points, zero = len(taps), cast(0, np.uint8)
    for start in range(first, last + LANES, LANES):
        at = min(start, last)
        origin = widen(load(flat, at))
        total = cast(0, np.float64)  # holds a sum of int32 exactly
        state = zero, zero, zero
        for p in range(points):
            sample = difference(flat, at, width, taps, p, origin)
            total += cast(sample, total)
            state = _counted(state, p, sample >= difference(inside, at, width, inner_taps, p, origin))
        store(radial, at, _code(state, points, 2))
        state = zero, zero, zero
        for p in range(points):
            state = _counted(
                state, p, cast(difference(flat, at, width, taps, p, origin), total) * points >= total
            )
        store(intensity, at, _code(state, points, 2))
