"""The k nearest rows in several splits at once, measuring only the pairs that a lower bound lets through."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.distances import distance
from texpipe.kernels.lanes import callee, sweep

# So many gallery rows stay in cache while every query meets them, and are dismissed by one vector test.
_TILE = 64


@sweep
def scan(
    term: int,
    queries: NDArray[Any],
    gallery: NDArray[Any],
    rows: NDArray[np.int64],
    member: NDArray[np.bool_],
    bounds: NDArray[np.float32],
    above: NDArray[np.float32],
    up_to: NDArray[np.float32],
    worst: NDArray[Any],
    heap_distances: NDArray[Any],
    heap_rows: NDArray[np.int64],
) -> None:
    """Offer each query the gallery rows whose bound lies in its interval (`above`, `up_to`].

    `member` is (gallery, splits) and `bounds` is (queries, gallery). The heaps are (queries, splits, k),
    farthest first. `worst` is (queries, splits): each heap's first distance, or -inf to leave it alone.
    """
    for start in range(0, len(gallery), _TILE):
        stop = min(start + _TILE, len(gallery))
        for q in range(len(queries)):
            low, high = above[q], up_to[q]
            found = False
            for j in range(start, stop):
                # Unsigned, or the test for a negative index would stop this from vectorising.
                bound = bounds[q, np.uint64(j)]
                found |= (bound > low) & (bound <= high)
            if not found:
                continue
            for j in range(start, stop):
                bound = bounds[q, j]
                if bound <= low or bound > high or not _admitted(member, j, worst, q, bound):
                    continue
                measured = distance(term, queries, q, gallery, j)
                if not _admitted(member, j, worst, q, measured):
                    continue
                for s in range(member.shape[1]):
                    if member[j, s] & (measured <= worst[q, s]):
                        worst[q, s] = _offer(heap_distances[q, s], heap_rows[q, s], measured, rows[j])


@callee
def _admitted(member: NDArray[np.bool_], j: int, worst: NDArray[Any], q: int, value: float) -> bool:
    """Whether any split could take row j at that distance. With no branch in it, the loop vectorises."""
    found = False
    for s in range(member.shape[1]):
        found |= member[j, s] & (value <= worst[q, s])
    return found


@callee
def _offer(distances: NDArray[Any], rows: NDArray[np.int64], measured: float, row: int) -> Any:
    """Let a row replace a heap's farthest if it is nearer, or as near and lower. Returns the farthest."""
    if _before(measured, row, distances[0], rows[0]):
        at, child = 0, 1
        while child < len(rows):
            right = child + 1
            if right < len(rows) and _before(distances[child], rows[child], distances[right], rows[right]):
                child = right
            if not _before(measured, row, distances[child], rows[child]):
                break
            distances[at], rows[at] = distances[child], rows[child]
            at, child = child, 2 * child + 1
        distances[at], rows[at] = measured, row
    return distances[0]


@callee
def _before(distance_a: float, row_a: int, distance_b: float, row_b: int) -> bool:
    return distance_a < distance_b or (distance_a == distance_b and row_a < row_b)
