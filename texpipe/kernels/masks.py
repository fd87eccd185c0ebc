"""Which pixels have a wholly valid support."""

import numpy as np

from texpipe.pixels import Mask


def erode(valid: Mask, reach: int) -> Mask:
    """True where the whole square within `reach` is valid. Pixels beyond the edge count as valid."""
    if not reach:
        return valid
    height, width = valid.shape
    side, stride = 2 * reach + 1, width + 2 * reach
    padded = np.ones((height + side, stride), np.bool_)
    padded[reach : reach + height, reach : reach + width] = valid
    # On the flat array each step is one contiguous pass, and doubles the run of pixels that it has covered.
    flat = padded.ravel()
    for step in (1, stride):
        covered = 1
        while covered < side:
            shift = min(covered, side - covered)
            flat = flat[: -shift * step] & flat[shift * step :]
            covered += shift
    return flat[: height * stride].reshape(height, stride)[:, :width].copy()
