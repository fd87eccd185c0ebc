"""How two axes of chromaticity change across an image."""

import numpy as np

from texpipe.kernels.gaussian import Map, pad
from texpipe.kernels.lanes import sweep
from texpipe.pixels import Pixels


def shading_and_variation(u: Pixels, v: Pixels, brightness: Pixels) -> tuple[Pixels, Map]:
    """2 × (u rises with brightness) + (v does), and the length of the gradient of (u, v).

    Gradients are central differences, with edge pixels repeated.
    """
    shading, variation = np.empty(u.shape, np.uint8), np.empty(u.shape, np.float32)
    u, v, brightness = (pad(each, 1, "edge").values for each in (u, v, brightness))
    _slopes(u, v, brightness, shading, variation)
    return shading, variation


@sweep
def _slopes(u: Map, v: Map, t: Map, shading: Pixels, variation: Map) -> None:
    for y in range(shading.shape[0]):
        for x in range(shading.shape[1]):
            ux, uy = u[y + 1, x + 2] - u[y + 1, x], u[y + 2, x + 1] - u[y, x + 1]
            vx, vy = v[y + 1, x + 2] - v[y + 1, x], v[y + 2, x + 1] - v[y, x + 1]
            tx, ty = t[y + 1, x + 2] - t[y + 1, x], t[y + 2, x + 1] - t[y, x + 1]
            shading[y, x] = 2 * (ux * tx + uy * ty > 0) + (vx * tx + vy * ty > 0)
            variation[y, x] = np.float32(0.5) * np.sqrt(ux * ux + uy * uy + vx * vx + vy * vy)
