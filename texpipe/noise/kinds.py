"""The degradations. Each takes finite (height, width, channels) floats and may overwrite them."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from texpipe.errors import ImageError
from texpipe.noise.scale import Scale
from texpipe.pixels import Pixels

_JPEG_MAX_SIDE = 65_500


@dataclass(frozen=True)
class Kind:
    degrade: Callable[[Pixels, float, Scale, Generator], Pixels]
    unit: str
    lowest: float
    highest: float
    example: float
    random: bool = True
    whole: bool = False  # levels are whole numbers
    revision: int = 2  # raised whenever the same seed would give other pixels


def _salt_pepper(values: Pixels, density: float, scale: Scale, rng: Generator) -> Pixels:
    draw = rng.random((*values.shape[:2], 1), np.float32)
    return np.where(draw < density, np.where(draw < density / 2, *scale), values)


def _random_impulse(values: Pixels, density: float, scale: Scale, rng: Generator) -> Pixels:
    hit = np.nonzero(rng.random(values.shape[:2], np.float32) < density)
    values[hit] = rng.uniform(*scale, (len(hit[0]), values.shape[2]))
    return values


def _gaussian(values: Pixels, deviation: float, scale: Scale, rng: Generator) -> Pixels:
    values += deviation * scale.step * rng.standard_normal(values.shape)
    return values


def _speckle(values: Pixels, deviation: float, scale: Scale, rng: Generator) -> Pixels:
    values *= 1 + deviation * rng.standard_normal(values.shape)
    return values


def _blur(values: Pixels, sigma: float, scale: Scale, rng: Generator) -> Pixels:
    from scipy.ndimage import gaussian_filter

    blurred: Pixels = gaussian_filter(values, sigma, axes=(0, 1))
    return blurred


def _jpeg(values: Pixels, quality: float, scale: Scale, rng: Generator) -> Pixels:
    from PIL import Image

    if max(values.shape[:2]) > _JPEG_MAX_SIDE:
        raise ImageError(f"a side of {max(values.shape[:2])} pixels is past JPEG's limit of {_JPEG_MAX_SIDE}")

    def round_trip(plane: Pixels) -> Pixels:
        encoded = io.BytesIO()
        Image.fromarray(plane).save(encoded, "JPEG", quality=int(quality))
        return np.asarray(Image.open(encoded))

    levels = np.rint((values.clip(*scale) - scale.black) / scale.step).astype(np.uint8)
    planes = [levels] if levels.shape[2] == 3 else np.moveaxis(levels, 2, 0)
    decoded: Pixels = np.dstack([round_trip(plane) for plane in planes])
    return scale.black + scale.step * decoded


KINDS = {
    "salt-pepper": Kind(_salt_pepper, "a fraction of the pixels", 0, 1, 0.1),
    "random-impulse": Kind(_random_impulse, "a fraction of the pixels", 0, 1, 0.2),
    "gaussian": Kind(_gaussian, "a standard deviation in 8-bit grey levels", 0, 255, 5),
    "speckle": Kind(_speckle, "a standard deviation relative to the pixel's value", 0, 10, 0.1),
    "blur": Kind(_blur, "a Gaussian's sigma in pixels", 0, 100, 1, random=False),
    "jpeg": Kind(_jpeg, "a whole-number JPEG quality", 1, 100, 50, random=False, whole=True),
}
