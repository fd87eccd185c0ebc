"""Sums of the Euclidean distances between pairs of patches, for many displacements."""

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.gaussian import Map
from texpipe.kernels.jit import kernel

SIDE = 13  # a constant, so that the sums over a patch unroll and the loops over pixels vectorise
_HALF = SIDE // 2


def distance_sums(
    image: Map, counted: NDArray[np.bool_], displacements: NDArray[np.int64]
) -> NDArray[np.float64]:
    """For each displacement d, the sum over counted pixels p of |patch(p - d // 2) - patch(p - d // 2 + d)|.

    Both patches of every counted pixel must lie inside the image.
    """
    width = image.shape[1]
    steps = np.array([width, 1])
    behind, ahead = -(displacements // 2) @ steps, (displacements - displacements // 2) @ steps
    sums, flags = np.zeros(len(displacements)), counted.ravel()
    if flags.any():
        first, stop = int(flags.argmax()), len(flags) - int(flags[::-1].argmax())
        # Strips stay in cache, and float32 sums over them stay accurate.
        size = max(8192, SIDE * width)
        squares, columns = np.empty((2, size + SIDE * (width + 1)), np.float32)
        for start in range(first, stop, size):
            weights = flags[start : min(start + size, stop)].astype(np.float32)
            corner = start - _HALF * (width + 1)
            _add(image.ravel(), width, corner + behind, corner + ahead, weights, squares, columns, sums)
    return sums


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def _add(
    flat: Map,
    width: int,
    firsts: NDArray[np.int64],
    seconds: NDArray[np.int64],
    weights: Map,
    squares: Map,
    columns: Map,
    sums: NDArray[np.float64],
) -> None:
    n = len(weights)
    for pair in range(len(sums)):
        first, second = flat[firsts[pair] :], flat[seconds[pair] :]
        for i in range(n + (SIDE - 1) * (width + 1)):
            difference = first[i] - second[i]
            squares[i] = difference * difference
        for i in range(n + SIDE - 1):
            column = np.float32(0)
            for row in range(SIDE):
                column += squares[np.uint64(i + row * width)]
            columns[i] = column
        total = np.float32(0)
        for i in range(n):
            patch = np.float32(0)
            for x in range(SIDE):
                patch += columns[np.uint64(i + x)]
            total += weights[i] * np.sqrt(patch)
        sums[pair] += total
