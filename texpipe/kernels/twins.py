"""Searching signatures: keys of 512 bits propose a few neighbours, and their spectra decide."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from texpipe.kernels.agreement import REACH, agreement
from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, Array, Lanes, callee, cast, load, maximum, operation, store, sweep
from texpipe.kernels.signatures import BINS, CENTRE, WHOLE

WORDS = 8
# The kinds of key. Phases survive noise, and strengths a shift. The turns from each low frequency's phase to
# the next survive a little of both.
PHASES, STRENGTHS, TURNS = range(3)
# Unrelated keys differ in 256 bits, give or take 12.
NEAR = 222  # worth a place among an image's neighbours
VERY_NEAR = 200  # worth comparing spectra for, with no other sign of a twin
_BUCKET = 48  # keys compared within a bucket, so that a crowd of lookalikes is not quadratic


@operation
def _ones(typing: Any, bits: Any) -> Any:
    """How many bits are set in a word; or in each byte of some 32-bit lanes, which AVX2 finds by table."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = values[0].type, "llvm.ctpop.i64"
        if isinstance(bits, Lanes):
            kind, name = ir.VectorType(ir.IntType(8), 4 * LANES), f"llvm.ctpop.v{4 * LANES}i8"
        count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return builder.bitcast(builder.call(count, [builder.bitcast(values[0], kind)]), values[0].type)

    return bits(bits), build


@operation
def _bit_mask(typing: Any, condition: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(condition), build


@sweep
def fill_keys(codes: Array, view: int, kind: int, bits: Array) -> None:
    """A byte for each bit of a key."""
    for row in range(len(codes)):
        own, out = codes[row], bits[row]
        if kind == PHASES:
            for k in range(21):
                for x in range(12):
                    phase = own[(k + 6) * 16 + x] >> 4 * view
                    out[k * 12 + x], out[256 + k * 12 + x] = phase & 4, (phase + 2) & 4
        elif kind == TURNS:
            for k in range(16):
                for x in range(8):
                    at, i = (k + 8) * 16 + x, k * 8 + x
                    phase = own[at] >> 4 * view
                    across, down = (own[at + 1] >> 4 * view) - phase, (own[at - 16] >> 4 * view) - phase
                    out[i], out[128 + i] = across & 4, (across + 2) & 4
                    out[256 + i], out[384 + i] = down & 4, (down + 2) & 4
        else:
            for i in range(BINS):
                out[i] = (own[i] >> 4 * view) & 8


@callee
def _offer(neighbours: Array, distances: Array, row: int, other: int, distance: Any) -> None:
    """Keep a row's nearest, in order."""
    place = distances.shape[1] - 1
    if distance >= distances[row, place]:
        return
    for known in range(place):
        if neighbours[row, known] == other:
            return
    while place and distances[row, place - 1] > distance:
        neighbours[row, place], distances[row, place] = neighbours[row, place - 1], distances[row, place - 1]
        place -= 1
    neighbours[row, place], distances[row, place] = other, distance


def compare_all(keys: Array, neighbours: Array, distances: Array) -> None:
    """Offer every pair of (n, WORDS) keys to both of its rows."""
    farthest = np.full(len(keys) + LANES, NEAR, np.uint32)
    _compare_all(
        keys.view(np.uint32), neighbours, distances, farthest, np.zeros((2 * WORDS + 1) * LANES, np.uint32)
    )


@sweep
def _compare_all(halves: Array, neighbours: Array, distances: Array, farthest: Array, block: Array) -> None:
    """A key to each lane, so that a distance needs no sum across lanes."""
    found = block[2 * WORDS * LANES :]
    for start in range(0, len(halves), LANES):
        size = min(LANES, len(halves) - start)
        for j in range(size):
            for half in range(2 * WORDS):
                block[half * LANES + j] = halves[start + j, half]
        for row in range(start + size):
            distance = cast(0, block)
            for half in range(2 * WORDS):
                distance += _ones(load(block, half * LANES) ^ halves[row, half])
            # Each byte has counted at most 128 bits, so none has overflowed.
            distance = (distance & 0xFF00FF) + ((distance >> 8) & 0xFF00FF)
            distance = (distance & 0xFFFF) + (distance >> 16)
            near = _bit_mask(maximum(load(farthest, start), cast(farthest[row], block)) > distance)
            if near:
                store(found, 0, distance)
            while near:
                rest = near & (near - np.uint64(1))
                j, near = int(np.int64(_ones((near ^ rest) - np.uint64(1)))), rest
                if row - start < j < size:
                    _offer(neighbours, distances, row, start + j, found[j])
                    _offer(neighbours, distances, start + j, row, found[j])
                    farthest[row] = distances[row, -1]
                    farthest[start + j] = distances[start + j, -1]


@kernel()
def compare_buckets(keys: Array, bits: Array, neighbours: Array, distances: Array) -> None:
    """Offer the pairs of keys that are equal at the positions `bits`."""
    buckets, ends = np.zeros(len(keys), np.int32), np.zeros(2 ** len(bits) + 1, np.int32)
    for row in range(len(keys)):
        bucket = 0
        for bit in bits:
            bucket = 2 * bucket + (np.int64(keys[row, bit >> 6]) >> (bit & 63) & 1)
        buckets[row] = bucket
        ends[bucket + 1] += 1
    for bucket in range(1, len(ends)):
        ends[bucket] += ends[bucket - 1]
    rows, ordered = np.empty(len(keys), np.int32), np.empty_like(keys)
    for row in range(len(keys)):
        place = ends[buckets[row]]
        ends[buckets[row]] += 1
        rows[place] = row
        for word in range(WORDS):
            ordered[place, word] = keys[row, word]
    start = 0
    for end in ends[:-1]:
        for i in range(start, end):
            for j in range(i + 1, min(end, i + _BUCKET)):
                distance = np.uint64(0)
                for word in range(WORDS):
                    distance += _ones(ordered[i, word] ^ ordered[j, word])
                # The bits that made the bucket are equal, which says nothing more.
                if distance < NEAR - len(bits) // 2:
                    _offer(neighbours, distances, rows[i], rows[j], distance)
                    _offer(neighbours, distances, rows[j], rows[i], distance)
        start = end


def link(
    codes: Array,
    reaches: Array,
    rows: Array,
    neighbours: Array,
    distances: Array,
    linked: Array,
    least: float,
) -> tuple[Array, Array]:
    """Score the neighbours of each of `rows`, nearest first, for as long as most agree by over `least`.

    Returns those that do, with their agreement in both views. `linked` remembers a few for each image.
    """
    pairs, scores = np.empty((neighbours.size, 2), np.int64), np.empty((neighbours.size, 2), np.float32)
    work = np.empty((3, BINS), np.float32)
    found = _link(codes, reaches, rows, neighbours, distances, linked, least, pairs, scores, work)
    return pairs[:found].copy(), scores[:found].copy()


@sweep
def _link(
    codes: Array,
    reaches: Array,
    rows: Array,
    neighbours: Array,
    distances: Array,
    linked: Array,
    least: float,
    pairs: Array,
    scores: Array,
    work: Array,
) -> int:
    found, whole_view, centre_view = (
        0,
        int(WHOLE),
        int(CENTRE),
    )  # constants would each be compiled for
    for own in range(len(rows)):
        i, credit = rows[own], 0 if distances[own, 0] < VERY_NEAR else -1
        for other in neighbours[own]:
            if credit < 0 or other < 0:
                break
            j = rows[other]
            if linked[i, j % linked.shape[1]] != j:
                whole = agreement(codes[i], codes[j], whole_view, max(reaches[i], reaches[j]), work)
                if whole <= least:
                    credit -= 2
                    continue
                pairs[found, 0], pairs[found, 1] = min(i, j), max(i, j)
                scores[found, WHOLE] = whole
                scores[found, CENTRE] = agreement(codes[i], codes[j], centre_view, int(REACH), work)
                linked[i, j % linked.shape[1]], linked[j, i % linked.shape[1]] = j, i
                found += 1
            credit += 1
    return found


def join(count: int, pairs: Array, largest: int) -> Array:
    """The first row of each row's set. `pairs` join sets in order, unless that makes one over `largest`."""
    sets = np.arange(count)
    _join(sets, np.ones_like(sets), np.ascontiguousarray(pairs), largest)
    return sets


@sweep
def _join(sets: Array, sizes: Array, pairs: Array, largest: int) -> None:
    for pair in range(len(pairs)):
        i, j = _root(sets, pairs[pair, 0]), _root(sets, pairs[pair, 1])
        if i != j and sizes[i] + sizes[j] <= largest:
            sets[max(i, j)] = min(i, j)
            sizes[min(i, j)] = sizes[i] + sizes[j]
    for row in range(len(sets)):
        sets[row] = sets[sets[row]]


@callee
def _root(sets: Array, row: int) -> int:
    while sets[row] != row:
        sets[row] = sets[sets[row]]
        row = sets[row]
    return row
