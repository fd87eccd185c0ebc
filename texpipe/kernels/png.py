"""Undoing PNG's row filters (ISO/IEC 15948, clause 9).

libpng spends most of its time here, on branches that texture makes unpredictable. These loops have none.
"""

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.jit import kernel

Bytes = NDArray[np.uint8]

NONE, SUB, UP, AVERAGE, PAETH = range(5)


@kernel(_nrt=False, no_cpython_wrapper=True)
def _paeth(left: np.int64, above: np.int64, corner: np.int64) -> np.int64:
    """Whichever of the three is nearest to left + above - corner, in the form with the fewest steps."""
    threshold = 3 * corner - above - left
    low, high = min(left, above), max(left, above)
    upper = low if high <= threshold else corner
    return high if threshold <= low else upper


@kernel(_nrt=False)
def unfilter(lines: Bytes, step: int, out: Bytes) -> bool:
    """Decode `lines`, each a filter type and its bytes, into `out`; false if a type is unknown.

    `step` is the bytes in a pixel. `out` starts as zeros, with one more row above and `step` more columns
    on the left, which stand for the pixels outside the image.
    """
    size = lines.shape[1] - 1
    for y in range(lines.shape[0]):
        kind, line = lines[y, 0], lines[y, 1:]
        row, left, above, corner = out[y + 1, step:], out[y + 1], out[y, step:], out[y]
        if kind == NONE:
            for x in range(size):
                row[x] = line[x]
        elif kind == SUB:
            for x in range(size):
                row[x] = line[x] + left[x]
        elif kind == UP:
            for x in range(size):
                row[x] = line[x] + above[x]
        elif kind == AVERAGE:
            for x in range(size):
                row[x] = line[x] + ((left[x] + above[x]) >> 1)
        elif kind != PAETH:
            return False
        elif step == 1:  # each byte waits for the last, so that one stays in a register
            last = np.int64(0)
            for x in range(size):
                last = (np.int64(line[x]) + _paeth(last, np.int64(above[x]), np.int64(corner[x]))) & 255
                row[x] = last
        else:
            for x in range(size):
                row[x] = np.int64(line[x]) + _paeth(
                    np.int64(left[x]), np.int64(above[x]), np.int64(corner[x])
                )
    return True
