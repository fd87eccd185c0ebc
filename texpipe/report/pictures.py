"""Pixel arrays as small images inside the page."""

import base64
import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from texpipe.pixels import Pixels

PictureOf = Callable[[int, str | None, float | None], Pixels | None]  # row, noise kind, level

_SIDE = 128


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def png_uri(pixels: Pixels) -> str:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG", compress_level=3)
    return data_uri(encoded.getvalue(), "image/png")


def thumbnail(pixels: Pixels | None, *, like: Pixels | None = None) -> str | None:
    """The middle of an image, pixel for pixel: shrinking it would average away the texture and the noise.

    Other depths than 8 bits are stretched to the range of `like`, by default to their own.
    """
    if pixels is None:
        return None
    shown = _middle(pixels)
    if shown.dtype != np.uint8:
        reference = _middle(pixels if like is None else like).astype(float)
        finite = reference[np.isfinite(reference)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        stretched = (shown.astype(float) - low) / ((high - low) or 1)
        shown = np.rint(255 * np.nan_to_num(stretched).clip(0, 1)).astype(np.uint8)
    return png_uri(shown)


def _middle(pixels: Pixels) -> Pixels:
    top, left = (max(0, (side - _SIDE) // 2) for side in pixels.shape[:2])
    middle = pixels[top : top + _SIDE, left : left + _SIDE]
    return middle if middle.ndim == 2 or middle.shape[2] == 3 else middle[..., 0]
