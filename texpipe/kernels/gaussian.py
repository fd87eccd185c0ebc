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
from texpipe.pixels import Mask, Pixels

Map = NDArray[np.float32]
Padding = Literal["zero", "edge"]

_STRIP = 1536  # pixels
# The orders of the (vertical, horizontal) derivatives. Neighbours of one vertical order share that pass.
_SMOOTH = np.array([(0, 0)])
_GRADIENT = np.array([(0, 1), (1, 0)])
_JET = np.array([(0, 2), (0, 1), (1, 0), (1, 1), (2, 0)])


class Padded(NamedTuple):
    """An image with `margin` more pixels on every side. No filter's radius may exceed that."""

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


def pad(pixels: Pixels, margin: int, padding: Padding, offset: float = 0.0, gain: float = 1.0) -> Padded:
    """`(pixels - offset) * gain`, padded. The difference is taken in float64, so a large offset is harmless."""
    values = np.empty((pixels.shape[0] + 2 * margin, pixels.shape[1] + 2 * margin), np.float32)
    _convert(pixels, float(offset), float(gain), margin, values)
    _extend(values, margin, padding == "edge")
    return Padded(values, margin)


def smooth(image: Padded, sigma: float, radius: int) -> Map:
    """The image under a Gaussian that is cut at `radius` and sums to one."""
    smoothed: Map = _filter(image, sigma, radius, _SMOOTH, 1)[0]
    return smoothed


def gradient(image: Padded, sigma: float, radius: int) -> Map:
    """The `gradient` of `jet`, for half the work."""
    magnitude: Map = _filter(image, sigma, radius, _GRADIENT, 1)[0]
    return magnitude


def jet(image: Padded, sigma: float, radius: int) -> Jet:
    """First derivatives are multiplied by sigma and second ones by its square."""
    return Jet(*_filter(image, sigma, radius, _JET, 3))


def _filter(image: Padded, sigma: float, radius: int, orders: Pixels, n_maps: int) -> Map:
    assert radius <= image.margin, "the kernels check no bounds"
    stride = image.values.shape[1]
    work = np.empty((len(orders) + 1, math.ceil(_STRIP / stride) * stride), np.float32)
    out = np.empty((n_maps, *image.shape), np.float32)
    _strips(image.values.ravel(), stride, _taps(sigma, radius), orders, work, out)
    return out


@lru_cache(maxsize=64)
def _taps(sigma: float, radius: int) -> Map:
    """The right halves of the Gaussian and of its first two derivatives."""
    x = np.arange(radius + 1) / sigma
    bell = np.exp(-x * x / 2)
    bell /= 2 * bell.sum() - bell[0]
    return np.array([bell, x * bell, (x * x - 1) * bell], np.float32)


@kernel(fastmath={"reassoc", "contract"})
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


@kernel()
def _convert(pixels: Pixels, offset: float, gain: float, margin: int, out: Map) -> None:
    for y in range(pixels.shape[0]):
        row = out[y + margin, margin:]
        for x in range(pixels.shape[1]):
            row[x] = (pixels[y, x] - offset) * gain


@kernel()
def _extend(values: Map, margin: int, repeat: bool) -> None:
    height, width = values.shape
    for y in range(margin, height - margin):
        values[y, :margin] = values[y, margin] if repeat else 0
        values[y, width - margin :] = values[y, width - margin - 1] if repeat else 0
    for y in range(margin):
        for x in range(width):
            values[y, x] = values[margin, x] if repeat else 0
            values[height - 1 - y, x] = values[height - 1 - margin, x] if repeat else 0


@kernel(fastmath={"contract"})
def _fold(source: Map, start: int, step: int, taps: Map, odd: bool, out: Map, n: int) -> None:
    """One pass over `n` pixels from `start`.

    Opposite pixels share a multiplication, which also makes an odd filter exactly zero on flat ground.
    Taps go three at a time: few trips through `out`, and yet one compilation for every radius.
    """
    radius, parity = len(taps) - 1, np.float32(-1 if odd else 1)
    centre, middle = source[start:], taps[0]
    for i in range(n):
        out[i] = middle * centre[i]
    for a in range(1, radius + 1, 3):
        b, c = min(a + 1, radius), min(a + 2, radius)
        wa, wb, wc = taps[a], taps[b] * np.float32(b - a), taps[c] * np.float32(c - b)
        a0, b0, c0 = source[start - a * step :], source[start - b * step :], source[start - c * step :]
        a1, b1, c1 = source[start + a * step :], source[start + b * step :], source[start + c * step :]
        for i in range(n):
            value = out[i] + wa * (a1[i] + parity * a0[i])
            value += wb * (b1[i] + parity * b0[i])
            out[i] = value + wc * (c1[i] + parity * c0[i])


@kernel()
def _strips(flat: Map, stride: int, taps: Map, orders: Pixels, work: Map, out: Map) -> None:
    _, height, width = out.shape
    margin, rows = (stride - width) // 2, work.shape[1] // stride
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


@kernel()
def _invariants(work: Map, n_filters: int, n: int) -> None:
    """Replace the first rows of `work` by what does not change when the image turns."""
    if n_filters == len(_GRADIENT):
        dx, dy = work[0], work[1]
        for i in range(n):
            dx[i] = np.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
    elif n_filters == len(_JET):
        first, second, third, dxy, dyy = work[0], work[1], work[2], work[3], work[4]
        for i in range(n):
            xx, x, y = first[i], second[i], third[i]
            stretch, shear = xx - dyy[i], dxy[i] + dxy[i]
            first[i] = np.sqrt(x * x + y * y)
            second[i] = xx + dyy[i]
            third[i] = np.sqrt(stretch * stretch + shear * shear)
