"""The linear filters behind the texton descriptors: the MR8 bank, and circular harmonics of a patch."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels.banks import Bank, Filter, Strip, dense_responses, parity_responses, separated
from texpipe.kernels.gaussian import Map
from texpipe.kernels.textons import steer, strongest

MR8_RADIUS = 24
_TOLERANCE = 1e-3


def mr8(strip: Strip) -> Map:
    """Edges at three scales, bars at three scales, a Gaussian and its Laplacian: (8, rows, stride)."""
    out = np.empty((8, strip.rows * strip.stride), np.float32)
    *oriented, isotropic = _mr8_banks()
    for scale, bank in enumerate(oriented):
        parts = parity_responses(strip, bank, MR8_RADIUS)
        strongest(parts, 1, 2, out[scale])
        strongest(parts, 0, 3, out[3 + scale])
    out[6:] = parity_responses(strip, isotropic, MR8_RADIUS)[:, 0]
    return out.reshape(8, strip.rows, strip.stride)


@cache
def _mr8_banks() -> list[Bank]:
    # A half turn negates an edge and keeps a bar, so the parts of their sum tell them apart.
    # 120° and 150° are the mirror images of 60° and 30°, and need no filters of their own.
    angles = np.radians([0, 30, 60, 90])
    banks = [
        separated([_oriented(1, sigma, angle) + _oriented(2, sigma, angle) for angle in angles], _TOLERANCE)
        for sigma in (1, 2, 4)
    ]
    y, x = np.mgrid[-MR8_RADIUS : MR8_RADIUS + 1, -MR8_RADIUS : MR8_RADIUS + 1] / 10
    bell = np.exp(-(x * x + y * y) / 2)
    return [*banks, separated([bell / bell.sum(), _balanced((x * x + y * y - 2) * bell)], 1e-9)]


def _oriented(order: int, sigma: int, angle: float) -> Filter:
    """A derivative across a Gaussian that is three times as long as wide, cut at four times its length."""
    radius = min(12 * sigma, MR8_RADIUS)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] / sigma
    across, along = x * math.cos(angle) + y * math.sin(angle), (y * math.cos(angle) - x * math.sin(angle)) / 3
    return _balanced((across if order == 1 else across**2 - 1) * np.exp(-(across**2 + along**2) / 2))


def _balanced(weights: Filter) -> Filter:
    centred: Filter = weights - weights.mean()
    return centred / float(np.abs(centred).sum())


def aligned_patches(strip: Strip, radius: int) -> Map:
    """Each round patch, turned so that its gradient points along x, in an orthonormal Fourier basis."""
    weights, orders = harmonics(radius)
    responses = dense_responses(strip, 2 * radius + 1, weights)
    steer(responses.reshape(len(orders), 2, -1), orders)
    return responses[:-2]


@cache
def harmonics(radius: int) -> tuple[Map, NDArray[np.int64]]:
    """Filters for the Fourier coefficients of the rings (8r, r) by rising order, then for the gradient."""
    pixels = np.arange(-radius, radius + 1)
    by_order: list[tuple[int, NDArray[np.complex128]]] = []
    means, gradient = [], np.zeros(len(pixels) ** 2, complex)
    for r in range(radius + 1):
        angles = np.linspace(0, 2 * np.pi, max(8 * r, 1), endpoint=False)
        down, across = (
            np.maximum(1 - np.abs(at[:, None] - pixels), 0)
            for at in (-r * np.sin(angles), r * np.cos(angles))
        )
        ring = np.einsum("py,px->pyx", down, across).reshape(len(angles), -1)
        means.append(ring.sum(axis=0) / math.sqrt(len(ring)))
        by_order += [(m, np.exp(1j * m * angles) @ ring * math.sqrt(2 / len(ring))) for m in range(1, 4 * r)]
        gradient += r * np.exp(1j * angles) @ ring / len(ring)
    # Order 0 is real and never turned, so two rings share one complex row.
    means += [np.zeros_like(means[0])] * (len(means) % 2)
    by_order += [(0, first + 1j * second) for first, second in zip(means[::2], means[1::2], strict=True)]
    orders, filters = zip(*sorted(by_order, key=lambda pair: pair[0]), (1, gradient), strict=True)
    return np.array([half for f in filters for half in (f.real, f.imag)], np.float32), np.array(orders)
