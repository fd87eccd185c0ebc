"""Vectors of local measurements, one column for each pixel, and the nearest texton to each."""

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.banks import aligned, four_products, fused, fused_callee, product
from texpipe.kernels.gaussian import Map
from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import LANES, Vector, cast, load, maximum, store, where

Labels = NDArray[np.uint16]

MAX_TEXTONS = 2**16 - 2
_WEBER = np.float32(0.03)


class Dictionary:
    """Textons (n, dimensions), laid out for search: the nearest c to x has the largest x·c - |c|²/2."""

    def __init__(self, textons: Map) -> None:
        self._textons = np.array(textons, np.float32, order="C")
        self._biases = np.square(self._textons).sum(axis=1) / 2
        self._offsets = np.arange(textons.shape[1]) * LANES

    def nearest(self, responses: Map, scales: Map) -> Labels:
        """The nearest texton to each `responses[:, y, x] * scales[y, x]`; the lower where two are as near."""
        labels = np.empty(scales.size + LANES, np.uint16)
        block = aligned(len(responses) * LANES)
        block.fill(0)
        _nearest(responses, scales, self._textons, self._biases, self._offsets, block, labels)
        return labels[:-LANES].reshape(scales.shape)


@fused_callee
def _gather(responses: Map, scales: Map, at: int, block: Map) -> None:
    """The scaled vectors of `LANES` pixels, which may span several rows."""
    height, width = scales.shape
    y, left, filled = at // width, at % width, 0
    while filled < LANES and y < height:
        n, scale = min(LANES - filled, width - left), scales[y, left:]
        for i in range(len(responses)):
            source, target = responses[i, y, left:], block[i * LANES + filled :]
            if n == LANES:
                store(target, 0, load(source, 0) * load(scale, 0))
            else:
                for x in range(n):
                    target[x] = source[x] * scale[x]
        y, left, filled = y + 1, 0, filled + n


@fused
def _nearest(
    responses: Map,
    scales: Map,
    textons: Map,
    biases: Map,
    offsets: NDArray[np.int64],
    block: Map,
    labels: Labels,
) -> None:
    # A block of pixels stays in the first cache, and its best scores in registers, while all textons go by.
    for at in range(0, scales.size, LANES):
        _gather(responses, scales, at, block)
        best, label = cast(-np.inf, block), cast(0, labels)
        for row in range(0, len(textons) - 3, 4):
            first, second, third, fourth = four_products(block, 0, offsets, textons, row)
            best, label = _better(first - biases[row], row, best, label)
            best, label = _better(second - biases[row + 1], row + 1, best, label)
            best, label = _better(third - biases[row + 2], row + 2, best, label)
            best, label = _better(fourth - biases[row + 3], row + 3, best, label)
        for row in range(len(textons) // 4 * 4, len(textons)):
            best, label = _better(product(block, 0, offsets, textons[row]) - biases[row], row, best, label)
        store(labels, at, label)


@fused_callee
def _better(score: Vector, row: int, best: Vector, label: Vector) -> Vector:
    return maximum(score, best), where(score > best, row, label)


def contrast_scales(responses: Map, height: int, width: int) -> Map:
    """What scales each vector F in the top left of a strip's responses to length log(1 + |F| / 0.03)."""
    squares = np.empty(responses.shape[1:], np.float32)
    _add_squares(responses.reshape(len(responses), -1), squares.reshape(-1))
    lengths = np.maximum(np.sqrt(squares[:height, :width]), np.float32(1e-12))
    return np.asarray(np.log1p(lengths / _WEBER) / lengths, np.float32)


@fused
def _add_squares(responses: Map, squares: Map) -> None:
    for at in range(0, len(squares), LANES):
        total = cast(0, squares)
        for i in range(len(responses)):
            values = load(responses[i], at)
            total += values * values
        store(squares, at, total)


@fused
def strongest(parts: Map, first: int, second: int, out: Map) -> None:
    """The largest magnitude among filters and their mirror images, which are two of `parity_responses` each.

    A filter responds with the sum of its two parts, and its mirror image with their difference.
    """
    out[:] = 0
    for i in range(len(parts)):
        one, other = parts[i, first], parts[i, second]
        for x in range(len(out)):
            out[x] = max(out[x], abs(one[x]) + abs(other[x]))


@kernel()
def steer(harmonics: Map, orders: NDArray[np.int64]) -> None:
    """Turn each pixel's circular harmonics, in place, so that the last one's phase becomes zero.

    `harmonics` is (orders, 2, pixels), real and imaginary. `orders` rise in steps of 0 or 1, except for the
    last, which is 1 and is left as a direction of length one.
    """
    n = harmonics.shape[2]
    cosine, sine = harmonics[-1, 0], harmonics[-1, 1]
    for x in range(n):
        length = np.sqrt(cosine[x] * cosine[x] + sine[x] * sine[x])
        level = length < np.float32(1e-4)  # no direction, only rounding
        cosine[x], sine[x] = (
            (np.float32(1), np.float32(0)) if level else (cosine[x] / length, sine[x] / length)
        )
    real, imaginary = np.empty(n, np.float32), np.empty(n, np.float32)
    real[:], imaginary[:], order = 1, 0, 0
    for i in range(len(orders) - 1):
        if orders[i] > order:
            order += 1
            _multiply(real, imaginary, cosine, sine, np.float32(1))
        _multiply(harmonics[i, 0], harmonics[i, 1], real, imaginary, np.float32(-1))


@fused
def _multiply(real: Map, imaginary: Map, cosine: Map, sine: Map, sign: np.float32) -> None:
    for x in range(len(real)):
        a, b, c, s = real[x], imaginary[x], cosine[x], sign * sine[x]
        real[x], imaginary[x] = a * c - b * s, a * s + b * c


@fused
def add_by_label(vectors: Map, labels: Labels, sums: NDArray[np.float64]) -> None:
    """Add each row of (n, dimensions) to its label's row of `sums`."""
    for i in range(len(labels)):
        for j in range(vectors.shape[1]):
            sums[labels[i], j] += vectors[i, j]
