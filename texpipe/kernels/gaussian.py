"""Separable Gaussian filters and their derivatives, in float32.

An image is padded once and then treated as one flat array, so that a vertical and a horizontal pass are
the same loop with another step, long enough to vectorise however narrow the image is. A strip of rows
goes through every pass while it is in cache.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, callee, cast, load, store, sweep
from texpipe.pixels import Mask, Pixels

Map = NDArray[np.float32]
Padding = Literal["zero", "edge"]

_STRIP = 1536  # pixels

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
    """Rotation invariants of the first derivatives times sigma, and of the second times its square."""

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
    out = np.empty(image.shape, np.float32)
    _filter(image, np.array([half_taps] * 3, np.float32), 0, out[None])
    return out


def gradient(image: Padded, sigma: float, radius: int) -> Map:
    """A jet's `gradient`, for less work."""
    out = np.empty(image.shape, np.float32)
    _filter(image, _taps(sigma, radius), 1, out[None])
    return out


def jets(image: Padded, sigmas: Iterable[float], radii: Iterable[int]) -> Iterator[Jet]:
    """The jet at each scale. Each overwrites the last, which spares a large image most of its page faults."""
    out = np.empty((len(Jet._fields), *image.shape), np.float32)
    for sigma, radius in zip(sigmas, radii, strict=True):
        _filter(image, _taps(sigma, radius), 2, out)
        yield Jet(*out)


def _filter(image: Padded, taps: Map, order: int, out: Map) -> None:
    assert taps.shape[1] - 1 <= image.margin, "the kernels check no bounds"
    stride = image.values.shape[1]
    work = np.empty((8, math.ceil(_STRIP / stride) * stride + LANES), np.float32)
    _strips(image.values.ravel(), stride, taps, order, work, out)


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


@kernel(_nrt=False, fastmath={"reassoc"})
def box_sum(pixels: Pixels, valid: Mask | None, box: tuple[int, ...]) -> float:
    """The sum of `moments` alone, for less work."""
    top, left, bottom, right = box
    total = 0.0
    for y in range(top, bottom):
        row = pixels[y, left:right]
        for x in range(len(row)):
            if valid is None or valid[y, left + x]:
                total += row[x]
    return total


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


@kernel(_nrt=False, no_cpython_wrapper=True)
def _fold(
    source: Map, step: int, taps: Map, n: int, bell: Map | None, slope: Map | None, curve: Map | None
) -> None:
    """Each row of `taps` that has an output, over the first `n` pixels of a view and up to a vector more.

    The taps reach back before the view, into the padding.
    Loads are the bottleneck, so the filters share them. Opposite pixels share a multiplication, which
    also makes the odd filter, the slope, exactly zero on flat ground.
    """
    for i in range(0, n, LANES):
        bells, slopes, curves = load(source, i) * taps[0, 0], cast(0, source), load(source, i) * taps[2, 0]
        for k in range(1, taps.shape[1]):
            after, before = load(source, i + k * step), load(source, i - k * step)
            bells += (after + before) * taps[0, k]
            slopes += (after - before) * taps[1, k]
            curves += (after + before) * taps[2, k]
        # The compiler drops the sums that are not stored.
        if bell is not None:
            store(bell, i, bells)
        if slope is not None:
            store(slope, i, slopes)
        if curve is not None:
            store(curve, i, curves)


@sweep
def _strips(flat: Map, stride: int, taps: Map, order: int, work: Map, out: Map) -> None:
    """Derivatives up to `order`, reduced to their invariants."""
    _, height, width = out.shape
    margin, rows = (stride - width) // 2, (work.shape[1] - LANES) // stride
    bell, slope, curve = work[5], work[6], work[7]  # down the columns
    for top in range(0, height, rows):
        source, padded = flat[(top + margin) * stride :], min(rows, height - top) * stride
        n = padded - 2 * margin
        if order == 0:
            _fold(source, stride, taps, padded, bell, None, None)
            _fold(bell[margin:], 1, taps, n, work[0], None, None)
        elif order == 1:
            _fold(source, stride, taps, padded, bell, slope, None)
            _fold(bell[margin:], 1, taps, n, None, work[1], None)  # Ix
            _fold(slope[margin:], 1, taps, n, work[2], None, None)  # Iy
        else:
            _fold(source, stride, taps, padded, bell, slope, curve)
            _fold(bell[margin:], 1, taps, n, None, work[1], work[0])  # Ix, Ixx
            _fold(slope[margin:], 1, taps, n, work[2], work[3], None)  # Iy, Ixy
            _fold(curve[margin:], 1, taps, n, work[4], None, None)  # Iyy
        _invariants(work, order, n)
        for i in range(len(out)):
            for y in range(padded // stride):
                row, target = work[i, y * stride :], out[i, top + y]
                for x in range(width):
                    target[x] = row[x]


@callee
def _invariants(work: Map, order: int, n: int) -> None:
    """Replace the first rows of `work` by what does not change when the image turns."""
    first, second, third, fourth, fifth = work[0], work[1], work[2], work[3], work[4]
    if order == 1:
        for i in range(n):
            first[i] = np.sqrt(second[i] * second[i] + third[i] * third[i])
    elif order == 2:
        for i in range(n):
            xx, x, y, xy, yy = first[i], second[i], third[i], fourth[i], fifth[i]
            stretch, shear = xx - yy, xy + xy
            first[i] = np.sqrt(x * x + y * y)
            second[i] = xx + yy
            third[i] = np.sqrt(stretch * stretch + shear * shear)
            fourth[i] = stretch * (x * x - y * y) + shear * (x + x) * y
