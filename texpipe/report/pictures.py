"""Pixel arrays as small images inside the page."""

import base64
import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from texpipe.pixels import Mask, Pixels

PictureOf = Callable[[int, str | None, float | None], Pixels | None]  # row, noise kind, level

_SIDE = 128


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def png_uri(pixels: Pixels) -> str:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG", compress_level=3)
    return data_uri(encoded.getvalue(), "image/png")


def jpeg_uri(jpeg: bytes) -> str | None:
    return data_uri(jpeg, "image/jpeg") if jpeg else None


def thumbnail(pixels: Pixels | None, *, like: Pixels | None = None) -> str | None:
    """The middle of an image, pixel for pixel: shrinking it would average away the texture and the noise.

    Other depths than 8 bits are stretched to the range of `like`, by default to their own.
    """
    if pixels is None:
        return None
    return png_uri(_eight_bit(_middle(pixels), _middle(pixels if like is None else like)))


def small_jpeg(pixels: Pixels, valid: Mask | None) -> bytes:
    """A thumbnail to keep."""
    shown = _middle(pixels) if valid is None else np.where(_middle(valid).T, _middle(pixels).T, 0).T
    encoded = io.BytesIO()
    Image.fromarray(_eight_bit(shown, shown)).save(encoded, "JPEG", quality=70)
    return encoded.getvalue()


def overview(grey: Pixels | None) -> str | None:
    """The whole of an image, shrunk, by which a scene is recognised. Of a long strip, the middle."""
    if grey is None:
        return None
    shown = _middle(grey, 3 * min(grey.shape[:2]))
    step = max(1, max(shown.shape[:2]) // (8 * _SIDE))
    image = Image.fromarray(_eight_bit(shown := shown[::step, ::step], shown))
    image.thumbnail((_SIDE, _SIDE))
    return png_uri(np.asarray(image))


def _eight_bit(shown: Pixels, reference: Pixels) -> Pixels:
    if shown.dtype == np.uint8:
        return shown
    finite = reference[np.isfinite(reference)].astype(float)
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    stretched = (shown.astype(float) - low) / ((high - low) or 1)
    return np.asarray(np.rint(255 * np.nan_to_num(stretched).clip(0, 1)), np.uint8)


def _middle(pixels: Pixels, most: int = _SIDE) -> Pixels:
    top, left = (max(0, (side - most) // 2) for side in pixels.shape[:2])
    middle = pixels[top : top + most, left : left + most]
    return middle if middle.ndim == 2 or middle.shape[2] == 3 else middle[..., 0]
