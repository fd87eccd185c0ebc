"""Circularly symmetric Gabor filters: each passes one ring of frequencies, in every direction.

The mean of a Gabor filter over all orientations is a Gaussian times J0(2πfr). That is not separable, but a
few of its eigenvectors, each of which is, carry nearly all of it.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from texpipe.kernels.gaussian import Map, Padded, separable

FREQUENCIES = tuple(0.25 / 2 ** (2 * step / 3) for step in (3, 2, 1, 0))  # cycles per pixel
REACH = 24

_TERMS = 3


def magnitudes(image: Padded) -> Iterator[Map]:
    """The absolute response at each of the `FREQUENCIES`."""
    for frequency in FREQUENCIES:
        response = np.zeros(image.shape, np.float32)
        for sign, taps in _terms(frequency):
            (np.add if sign > 0 else np.subtract)(response, separable(image, taps), out=response)
        yield np.abs(response, out=response)


@cache
def _terms(frequency: float) -> list[tuple[float, Map]]:
    """Signs and half filters, for an envelope of σ = half a wavelength that is cut at 3σ."""
    sigma = 0.5 / frequency
    radius = round(3 * sigma)
    distance = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1])
    envelope = np.exp(-0.5 * (distance / sigma) ** 2)
    angles = np.linspace(0, math.pi, 32, endpoint=False)
    wave = np.cos(2 * math.pi * frequency * distance[..., None] * np.cos(angles)).mean(axis=-1)
    wave -= np.average(wave, weights=envelope)  # no response to flat ground
    values, vectors = np.linalg.eigh(envelope * wave / envelope.sum())
    return [
        (np.sign(values[i]), (math.sqrt(abs(values[i])) * vectors[radius:, i]).astype(np.float32))
        for i in np.argsort(-abs(values))[:_TERMS]
    ]
