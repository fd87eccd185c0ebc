"""One step down a Gaussian pyramid, without rounding."""

import numpy as np

from texpipe.kernels.lanes import Array, sweep

REACH = 2


def reduce(image: Array) -> Array:
    """Every second row and column under the filter [1, 4, 6, 4, 1] / 16, with the edges repeated.

    A step adds eight binary places, which float64 keeps, so integer images still have exact ties.
    """
    height, width = image.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2))
    _reduce(image, np.empty(width + 2 * REACH), out)
    return out


@sweep
def _reduce(image: Array, line: Array, out: Array) -> None:
    height, width = image.shape
    for row in range(len(out)):
        y = 2 * row
        a, b, c = image[max(y - 2, 0)], image[max(y - 1, 0)], image[y]
        d, e = image[min(y + 1, height - 1)], image[min(y + 2, height - 1)]
        for x in range(width):
            line[x + REACH] = 1.0 * a[x] + e[x] + 4.0 * b[x] + 4.0 * d[x] + 6.0 * c[x]
        line[0] = line[1] = line[REACH]
        line[-1] = line[-2] = line[-1 - REACH]
        for column in range(out.shape[1]):
            x = 2 * column
            out[row, column] = (
                line[x] + line[x + 4] + 4 * (line[x + 1] + line[x + 3]) + 6 * line[x + 2]
            ) / 256
