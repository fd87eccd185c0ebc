"""Where the patches of an image lie."""

import numpy as np
from numpy.typing import NDArray

# Patches are ordered by cells of this size, so that a run of them needs one modest read of a large image.
CELL = 2048


def corners(height: int, width: int, patch: int, stride: int | None) -> NDArray[np.int64]:
    """The tops and the lefts, as (2, n). An image smaller than a patch keeps one, which then fails."""
    starts = (np.arange(0, max(side - patch, 0) + 1, stride or patch) for side in (height, width))
    grid = np.stack(np.meshgrid(*starts, indexing="ij")).reshape(2, -1)
    if min(height, width) < patch:
        return grid[:, :1]
    ordered: NDArray[np.int64] = grid[:, np.lexsort((grid[1] // CELL, grid[0] // CELL))]
    return ordered
