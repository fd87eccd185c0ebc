"""Pixel arrays: their types, and the one conversion from colour to grey."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.errors import ImageError

Pixels = NDArray[Any]
Mask = NDArray[np.bool_]

_NOT_BRIGHTNESS = ("P", "CMYK", "YCbCr", "HSV", "LAB", "RGBX")  # modes of a Pillow image
_MAY_HIDE = ("P", "PA", "L", "LA", "RGB", "RGBa")  # those that can have transparency, besides RGBA
_WEIGHTS = np.array([299, 587, 114], np.float32)
_BLOCK = 1 << 16  # pixels converted at a time, so that the wide copies stay in the cache


class Box(NamedTuple):
    """A rectangle of pixels; `bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def grown(self, margin: int, shape: tuple[int, int]) -> Box:
        """With a margin all round, as far as an image of `shape` has one."""
        top, left, bottom, right = self
        return Box(
            max(top - margin, 0),
            max(left - margin, 0),
            min(bottom + margin, shape[0]),
            min(right + margin, shape[1]),
        )


def squares(height: int, width: int, side: int) -> Iterator[Box]:
    for top, left in product(range(0, height, side), range(0, width, side)):
        yield Box(top, left, min(top + side, height), min(left + side, width))


def as_numbers(values: ArrayLike, what: str) -> Pixels:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ImageError(f"the rows of {what} differ in length; expected a rectangular array") from None
    if array.dtype.kind not in "buif":
        hint = "; read files with texpipe.read_image" if array.ndim == 0 else ""
        raise ImageError(f"{what} of type {array.dtype} was given; expected an array of real numbers{hint}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_image(pixels: ArrayLike) -> Pixels:
    pillow: Any = pixels
    if (mode := getattr(pixels, "mode", None)) in _MAY_HIDE and pillow.has_transparency_data:
        pixels = pillow.convert("RGBA")
    elif mode in _NOT_BRIGHTNESS:
        pixels = pillow.convert("RGB")
    image = as_numbers(pixels, "an image")
    if image.ndim not in (2, 3) or not image.size:
        raise ImageError(
            f"the image has shape {image.shape}; expected (height, width) or (height, width, channels)"
        )
    return image


def unmasked(pixels: ArrayLike) -> Mask | None:
    """The pixels of a NumPy masked array that have all their channels; None for any other array."""
    if type(pixels) is np.ndarray or not isinstance(pixels, np.ma.MaskedArray):  # np.ma is slow to import
        return None
    return np.logical_not(np.atleast_3d(np.ma.getmaskarray(pixels)).any(axis=2))


def both(valid: Mask | None, also: Mask | None) -> Mask | None:
    """The pixels that are valid by two accounts, where None stands for all. `valid` is never changed."""
    if also is None or also.all():
        return valid
    return also if valid is None else valid & also


def is_cut_out(alpha: Pixels) -> bool:
    """Whether a band that may be alpha is so: most of what it does not hide is opaque.

    Programs tag any fourth band as alpha, near infrared too, but a measured band has no such plateau.
    """
    alpha = np.ascontiguousarray(alpha)
    top = alpha.max()
    opaque = top - top // 50 if top in (255, 65535) else top  # matting leaves the inside just short of it
    return bool(2 * np.count_nonzero(alpha >= opaque) >= np.count_nonzero(alpha))


def to_grey(image: Pixels) -> Pixels:
    """Rec. 601 luma of a (height, width, 3) image at the same depth, rounded half up for integers.

    A grey image is returned as it is.
    """
    if image.ndim == 2:
        return image
    height, width, bands = image.shape
    if bands == 1:
        return image[..., 0]
    if bands != 3:
        raise bands_error(bands)
    grey = np.empty((height, width), image.dtype)
    rows = max(1, _BLOCK // max(1, width))
    for top in range(0, height, rows):
        grey[top : top + rows] = _luma(image[top : top + rows])
    return grey


def bands_error(bands: int) -> ImageError:
    """The error for an image whose bands are not red, green and blue, and so have no grey."""
    return ImageError(
        f"the image has {bands} bands; choose one with --band (0 to {bands - 1}), "
        f"or describe each with the descriptor parameter channels={bands}"
        + (". The last is no cut-out, so it is not taken for transparency" if bands in (2, 4) else "")
    )


def _luma(rgb: Pixels) -> Pixels:
    luma: Pixels
    if rgb.dtype == np.uint8:
        # The sums are whole numbers below 2**24, so exact. The extra half keeps each quotient 0.0005
        # from a whole number, which is ten times what rounding can move it; storing then truncates.
        luma = rgb.astype(np.float32) @ _WEIGHTS
        luma += 500.5
        luma *= 0.001
        return luma
    wide = rgb.astype(np.float64 if rgb.dtype.kind == "f" else np.int64)
    red, green, blue = wide[..., 0], wide[..., 1], wide[..., 2]
    # Differences from green, so that equal channels give exactly their own value in floats too.
    with np.errstate(invalid="ignore", over="ignore"):  # only invalid pixels give NaN or infinity
        tint = 299 * (red - green) + 114 * (blue - green)
        luma = green + (tint / 1000 if rgb.dtype.kind == "f" else (tint + 500) // 1000)
    return luma
