"""From a ring's binary pattern to its bin. `ri` and `u2` number their classes in order of pattern value."""

import math
from functools import cache
from typing import Literal

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from texpipe.kernels.lanes import LANES, Array, load, minimum, store, sweep

Mapping = Literal["none", "ri", "u2", "riu2", "ones"]

# Counts are 8-bit, patterns 32-bit, and the bins of `none` and `ri` double with each point.
MAX_POINTS: dict[Mapping, int] = {"none": 20, "ri": 24, "u2": 32, "riu2": 128, "ones": 128}


def bin_count(points: int, mapping: Mapping) -> int:
    if mapping == "ri":  # Burnside's lemma
        return sum(1 << math.gcd(points, turn) for turn in range(points)) // points
    return {"none": 1 << points, "u2": points * (points - 1) + 3, "riu2": points + 2, "ones": points + 1}[
        mapping
    ]


def map_patterns(patterns: Array, points: int, mapping: Mapping) -> Array:
    """Replace at least `LANES` flat patterns by their `none`, `ri` or `u2` bins, in place."""
    if mapping == "ri":
        _rotate_to_least(patterns, points)
        look_up(patterns, _necklace_bins(points))
    elif mapping == "u2" and points <= 8:
        look_up(patterns, _short_uniform_bins(points))
    elif mapping == "u2":
        _rank_uniform(patterns, points)
    return patterns


@cache
def _necklace_bins(points: int) -> Array:
    # Only least rotations are ever written or read, so most pages of a large table are never touched.
    table = np.zeros(1 << points, np.uint32)
    _number_necklaces(table, points)
    return table


@cache
def _short_uniform_bins(points: int) -> Array:
    table = np.arange(1 << points, dtype=np.uint32)
    _rank_uniform(table, points)
    return table


@sweep
def _number_necklaces(table: Array, points: int) -> None:
    """The Fredricksen-Kessler-Maiorana algorithm, which visits least rotations in increasing order."""
    word, found = 0, 1
    while word != table.size - 1:
        period = points - trailing_zeros(~word)
        word = (word >> (points - period) | 1) << (points - period)
        for shift in range(period, points, period):
            word |= word >> shift
        if points % period == 0:
            table[word] = found
            found += 1


@sweep
def _rotate_to_least(patterns: Array, points: int) -> None:
    every = (1 << points) - 1
    for start in range(0, patterns.size, LANES):
        at = min(start, patterns.size - LANES)  # doing some twice changes nothing
        least = turned = load(patterns, at) & every
        for _ in range(points - 1):
            turned = (turned >> 1 | turned << (points - 1)) & every
            least = minimum(least, turned)
        store(patterns, at, least)


@sweep
def look_up(patterns: Array, table: Array) -> None:
    """Replace each value by its entry in `table`. The meaningless ones near an edge may lie past its end."""
    last = np.uint32(table.size - 1)
    for i in range(patterns.size):
        patterns[i] = table[min(patterns[i], last)]


@sweep
def _rank_uniform(patterns: Array, points: int) -> None:
    """Below the top bit a uniform pattern is one run of ones, ranked by its end and then its length.

    Complementing reverses the order, which ranks the other half.
    """
    every, last = (1 << points) - 1, points * (points - 1) + 1
    for i in range(patterns.size):
        top = patterns[i] >> (points - 1) & 1
        run = (patterns[i] ^ -top) & every
        end = 64 - leading_zeros(run)
        rank = (end * (end + 1) >> 1) - min(trailing_zeros(run), end)
        is_uniform = (run + (run & -run)) & run == 0
        patterns[i] = (last - rank if top else rank) if is_uniform else last + 1
