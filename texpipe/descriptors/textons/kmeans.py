"""Seeded k-means: k-means++ and then Lloyd's steps."""

import numpy as np

from texpipe.kernels.gaussian import Map
from texpipe.kernels.textons import Dictionary, add_by_label

_MAX_STEPS = 50


def kmeans(points: Map, k: int, rng: np.random.Generator) -> Map:
    """`k` centres of points (n, dimensions). With fewer different points than that, some centres repeat."""
    centres = _spread_out(points, k, rng)
    row, scales = np.ascontiguousarray(points.T)[:, None], np.ones((1, len(points)), np.float32)
    for _ in range(_MAX_STEPS):
        [labels] = Dictionary(centres).nearest(row, scales)
        sums, sizes = np.zeros(centres.shape), np.bincount(labels, minlength=k)[:, None]
        add_by_label(points, labels, sums)
        moved = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres).astype(np.float32)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _spread_out(points: Map, k: int, rng: np.random.Generator) -> Map:
    """Each is drawn in proportion to its squared distance from the nearest of those before it."""
    chosen, squares = [int(rng.integers(len(points)))], np.full(len(points), np.inf)
    for _ in range(k - 1):
        differences = points - points[chosen[-1]]
        np.minimum(squares, np.einsum("ij,ij->i", differences, differences), out=squares)
        running = np.cumsum(squares)
        chosen.append(int(np.searchsorted(running, rng.random() * running[-1])))
    return points[chosen]
