"""Separable Gaussian filters and their derivatives, in float32.

An image is padded once and then treated as one flat array, so that a vertical and a horizontal pass are
the same loop with another step, long enough to vectorise however narrow the image is. A strip of rows
goes through every pass while it is in cache.
"""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, callee, load, store, sweep
from texpipe.pixels import Mask, Pixels

Map = NDArray[np.float32]
Padding = Literal["zero", "edge"]

_STRIP = 1536  # pixels
# The orders of the (vertical, horizontal) derivatives. Neighbours of one vertical order share that pass.
_SMOOTH = np.array([(0, 0)])
_GRADIENT = np.array([(0, 1), (1, 0)])
_JET = np.array([(0, 2), (0, 1), (1, 0), (1, 1), (2, 0)])

# glibc returns freed memory to the system, to be faulted in again for the next image, until it has seen
# a block freed that is larger than the working set. Without this, faults take a third of the time.
np.empty(30 << 20, np.uint8)


class Padded(NamedTuple):
    """An image with `margin` more pixels on every side. No filter's radius may exceed that.

    Only `pad` makes one: it leaves room behind `values` for a last vector to overrun.
    """

    values: Map
    margin: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0] - 2 * self.margin, self.values.shape[1] - 2 * self.margin

    @property
    def inside(self) -> Map:
        height, width = self.shape
        return self.values[self.margin : self.margin + height, self.margin : self.margin + width]


class Jet(NamedTuple):
    """The rotation invariants of the scale-normalised derivatives up to second order."""

    gradient: Map  # √(Ix² + Iy²)
    laplacian: Map  # Ixx + Iyy
    anisotropy: Map  # √((Ixx - Iyy)² + 4 Ixy²), the difference of the principal curvatures
    alignment: Map  # (Ixx - Iyy)(Ix² - Iy²) + 4 Ixy Ix Iy: gradient² × (curvature along it - across it)


def pad(pixels: Pixels, margin: int, padding: Padding, offset: float = 0.0, gain: float = 1.0) -> Padded:
    """`(pixels - offset) * gain`, padded. The difference is in float64, so a large offset is harmless."""
    height, width = pixels.shape[0] + 2 * margin, pixels.shape[1] + 2 * margin
    values = np.empty(height * width + LANES, np.float32)[:-LANES].reshape(height, width)
    _convert(pixels, float(offset), float(gain), margin, values)
    _extend(values, margin, padding == "edge")
    return Padded(values, margin)


def smooth(image: Padded, sigma: float, radius: int) -> Map:
    """The image under a Gaussian that is cut at `radius` and sums to one."""
    return separable(image, _taps(sigma, radius)[0])


def separable(image: Padded, half_taps: Map) -> Map:
    """The image under one even filter along both axes, given from its centre outwards."""
    filtered: Map = _filter(image, np.array([half_taps], np.float32), _SMOOTH, 1)[0]
    return filtered


def gradient(image: Padded, sigma: float, radius: int) -> Map:
    """The `gradient` of `jet`, for half the work."""
    magnitude: Map = _filter(image, _taps(sigma, radius), _GRADIENT, 1)[0]
    return magnitude


def jet(image: Padded, sigma: float, radius: int) -> Jet:
    """First derivatives are multiplied by sigma and second ones by its square."""
    return Jet(*_filter(image, _taps(sigma, radius), _JET, 4))


def _filter(image: Padded, taps: Map, orders: Pixels, n_maps: int) -> Map:
    assert taps.shape[1] - 1 <= image.margin, "the kernels check no bounds"
    stride = image.values.shape[1]
    work = np.empty((len(orders) + 1, math.ceil(_STRIP / stride) * stride + LANES), np.float32)
    out = np.empty((n_maps, *image.shape), np.float32)
    _strips(image.values.ravel(), stride, taps, orders, work, out)
    return out


@lru_cache(maxsize=64)
def _taps(sigma: float, radius: int) -> Map:
    """The right halves of the Gaussian and of its first two derivatives."""
    x = np.arange(radius + 1) / sigma
    bell = np.exp(-x * x / 2)
    bell /= 2 * bell.sum() - bell[0]
    return np.array([bell, x * bell, (x * x - 1) * bell], np.float32)


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def moments(pixels: Pixels, valid: Mask | None, box: tuple[int, ...], origin: float) -> tuple[float, ...]:
    """The count, sum and sum of squares of `pixels - origin` over the valid pixels of a box."""
    top, left, bottom, right = box
    count = total = squares = 0.0
    for y in range(top, bottom):
        row = pixels[y, left:right]
        for x in range(len(row)):
            if valid is None or valid[y, left + x]:
                value = row[x] - origin
                count += 1
                total += value
                squares += value * value
    return count, total, squares


@sweep
def _convert(pixels: Pixels, offset: float, gain: float, margin: int, out: Map) -> None:
    for y in range(pixels.shape[0]):
        row = out[y + margin, margin:]
        for x in range(pixels.shape[1]):
            row[x] = (pixels[y, x] - offset) * gain


@sweep
def _extend(values: Map, margin: int, repeat: bool) -> None:
    height, width = values.shape
    for y in range(margin, height - margin):
        values[y, :margin] = values[y, margin] if repeat else 0
        values[y, width - margin :] = values[y, width - margin - 1] if repeat else 0
    for y in range(margin):
        for x in range(width):
            values[y, x] = values[margin, x] if repeat else 0
            values[height - 1 - y, x] = values[height - 1 - margin, x] if repeat else 0


@callee
def _fold(source: Map, start: int, step: int, taps: Map, odd: bool, out: Map, n: int) -> None:
    """One pass over `n` pixels from `start`, and up to a vector more.

    Opposite pixels share a multiplication, which also makes an odd filter exactly zero on flat ground.
    """
    for i in range(0, n, LANES):
        total = load(source, start + i) * taps[0]
        for k in range(1, len(taps)):
            after, before = load(source, start + i + k * step), load(source, start + i - k * step)
            total += (after - before if odd else after + before) * taps[k]
        store(out, i, total)


@sweep
def _strips(flat: Map, stride: int, taps: Map, orders: Pixels, work: Map, out: Map) -> None:
    _, height, width = out.shape
    margin, rows = (stride - width) // 2, (work.shape[1] - LANES) // stride
    for top in range(0, height, rows):
        n = min(rows, height - top) * stride
        for i in range(len(orders)):
            down, across = orders[i, 0], orders[i, 1]
            if i == 0 or down != orders[i - 1, 0]:
                _fold(flat, (top + margin) * stride, stride, taps[down], down == 1, work[-1], n)
            _fold(work[-1], margin, np.int64(1), taps[across], across == 1, work[i], n - 2 * margin)
        _invariants(work, len(orders), n - 2 * margin)
        for i in range(len(out)):
            for y in range(n // stride):
                source, target = work[i, y * stride :], out[i, top + y]
                for x in range(width):
                    target[x] = source[x]


@callee
def _invariants(work: Map, n_filters: int, n: int) -> None:
    """Replace the first rows of `work` by what does not change when the image turns."""
    if n_filters == len(_GRADIENT):
        dx, dy = work[0], work[1]
        for i in range(n):
            dx[i] = np.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
    elif n_filters == len(_JET):
        first, second, third, fourth, dyy = work[0], work[1], work[2], work[3], work[4]
        for i in range(n):
            xx, x, y = first[i], second[i], third[i]
            stretch, shear = xx - dyy[i], fourth[i] + fourth[i]
            first[i] = np.sqrt(x * x + y * y)
            second[i] = xx + dyy[i]
            third[i] = np.sqrt(stretch * stretch + shear * shear)
            fourth[i] = stretch * (x * x - y * y) + shear * (x + x) * y
