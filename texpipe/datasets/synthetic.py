"""The demo corpus: seeded synthetic textures, each at a random angle, scale, focus and exposure."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from texpipe.pixels import Pixels

SIZE = 64
IMAGES_PER_CLASS = 30
# Each kind comes fine and coarse, and the two nearly meet in scale, so that no descriptor is perfect.
_KINDS = ("cells", "clouds", "grain", "ridges", "spots", "weave")
_WAVELENGTHS = {"fine": 6.0, "coarse": 10.0}
_DOWN, _ACROSS = np.fft.fftfreq(SIZE)[:, None], np.fft.rfftfreq(SIZE)

Field = NDArray[np.float64]


def write_demo(folder: Path) -> None:
    """Write `folder/<class>/<n>.png`, leaving alone the files that are already there."""
    from imagecodecs import png_encode

    classes = [(kind, grade) for kind in _KINDS for grade in _WAVELENGTHS]
    for number, (kind, grade) in enumerate(classes):
        home = folder / f"{kind}-{grade}"
        home.mkdir(parents=True, exist_ok=True)
        for index in range(IMAGES_PER_CLASS):
            if not (path := home / f"{index:02}.png").exists():
                pixels = _photograph(kind, _WAVELENGTHS[grade], np.random.default_rng([number, index]))
                # Renamed into place, so that an interrupted or simultaneous run leaves no half file.
                draft = home / f".{os.getpid()}.part"
                draft.write_bytes(png_encode(pixels))
                draft.replace(path)


def _photograph(kind: str, wavelength: float, rng: np.random.Generator) -> Pixels:
    surface = _standard(_surface(kind, wavelength * rng.uniform(0.8, 1.2), rng.uniform(0, np.pi), rng))
    lit = surface + 0.4 * _waves(rng, 48, 0.5)
    exposed = (1 / (1 + np.exp(-lit * rng.uniform(0.5, 0.9)))) ** rng.uniform(0.7, 1.4)
    focused = _filtered(exposed, np.exp(-2 * (np.pi * rng.uniform(0, 1) * np.hypot(_DOWN, _ACROSS)) ** 2))
    grainy = 15 + 225 * focused + rng.normal(0, rng.uniform(1, 14), exposed.shape)
    return np.asarray(np.clip(grainy.round(), 0, 255), np.uint8)


def _surface(kind: str, wavelength: float, angle: float, rng: np.random.Generator) -> Field:
    match kind:
        case "cells":
            return np.abs(_waves(rng, 2 * wavelength, 0.25))
        case "clouds":
            return _waves(rng, 1.3 * wavelength, 0.6)
        case "grain":
            return _waves(rng, wavelength, 0.3, angle)
        case "ridges":
            return -np.abs(_waves(rng, 2 * wavelength, 0.3, angle))
        case "spots":
            return np.logaddexp(0, 2 * _waves(rng, wavelength, 0.25) - 1)
        case _:
            return _waves(rng, wavelength, 0.2, angle) + _waves(rng, wavelength, 0.2, angle + np.pi / 2)


def _waves(rng: np.random.Generator, wavelength: float, spread: float, angle: float | None = None) -> Field:
    """Noise in a band of frequencies `spread` wide on a log scale, around one direction if given."""
    octaves = np.log(np.hypot(_DOWN, _ACROSS) * wavelength + 1e-9)
    gain = np.exp(-0.5 * (octaves / spread) ** 2)
    if angle is not None:
        gain *= np.cos(np.arctan2(_DOWN, _ACROSS) - angle) ** 8
    return _standard(_filtered(rng.normal(size=(SIZE, SIZE)), gain))


def _filtered(field: Field, gain: Field) -> Field:
    return np.fft.irfft2(np.fft.rfft2(field) * gain)


def _standard(field: Field) -> Field:
    return np.asarray((field - field.mean()) / field.std())
