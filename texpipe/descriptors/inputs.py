"""From any array that a user passes to the few forms that kernels are compiled for."""

import numpy as np
from numpy.typing import ArrayLike

from texpipe.errors import ImageError, NothingValid
from texpipe.pixels import (
    Mask,
    Pixels,
    as_image,
    as_numbers,
    bands_error,
    both,
    is_cut_out,
    to_grey,
    unmasked,
)

_COMPILED = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))


def prepare(
    pixels: ArrayLike, mask: ArrayLike | None, channels: int, *, whole: bool
) -> tuple[list[Pixels], Mask | None]:
    """A C-contiguous 2-D plane for each channel, with every value kept, and which pixels are valid.

    The mask is None if all are. Invalid pixels become zero. `whole` is false for one tile of a larger image.
    """
    image = as_image(pixels)
    planes = _planes(image.astype(np.uint8) if image.dtype.kind == "b" else image, channels)
    valid = None if mask is None else as_mask(mask, image.shape[:2])
    valid = both(both(None, valid), unmasked(pixels))
    if image.shape[2:] == (4,) and channels != 4:
        valid = both(valid, _opaque(image[..., 3], whole))
    if image.dtype.kind == "f":
        for plane in planes:
            valid = both(valid, np.isfinite(plane))
    if valid is not None:
        if whole and not valid.any():
            raise NothingValid(
                "the image has no valid pixel: every one is masked, NaN or infinite, or is transparent"
            )
        planes = [np.where(valid, p, 0) if p.dtype.kind == "f" else p * valid for p in planes]
        valid = _plain(valid, np.dtype(bool))
    dtype = planes[0].dtype if planes[0].dtype in _COMPILED else _lossless_type(planes, whole)
    return [_plain(plane, dtype) for plane in planes], valid


def as_it_is(pixels: ArrayLike, mask: ArrayLike | None) -> tuple[Pixels, Mask | None] | None:
    """A grey array and its boolean mask, if kernels take them with no value looked at. Else `prepare`."""
    if type(pixels) is not np.ndarray or pixels.ndim != 2 or pixels.dtype not in _COMPILED or not pixels.size:
        return None
    if mask is None:
        return _plain(pixels, pixels.dtype), None
    if type(mask) is not np.ndarray or mask.dtype.kind != "b" or mask.shape != pixels.shape:
        return None
    return _plain(pixels, pixels.dtype), _plain(mask, mask.dtype)


def _planes(image: Pixels, channels: int) -> list[Pixels]:
    found = 1 if image.ndim == 2 else image.shape[2]
    if found == 1 and channels in (1, 3):  # grey is the colour whose channels are equal
        return [image if image.ndim == 2 else image[..., 0]] * channels
    if found in (3, 4) and channels == 1:
        return [to_grey(image[..., :3])]
    if found == channels or (found, channels) == (4, 3):
        return [image[..., channel] for channel in range(channels)]
    expected = "grey, RGB or RGBA" if channels in (1, 3) else f"{channels} channels"
    raise ImageError(
        f"the image has shape {image.shape}, so {found} channel{'s' * (found > 1)}; expected {expected}, "
        f"channels last. Choose one band, or add channels={found} to the spec to describe each"
    )


def as_mask(mask: ArrayLike, shape: tuple[int, ...]) -> Mask:
    array = as_numbers(mask, "a mask")
    if array.shape != shape:
        raise ImageError(f"the mask has shape {array.shape}; expected that of the image, {shape}")
    return array if array.dtype.kind == "b" else (array > 0) | (array < 0)  # NaN is neither


def _opaque(alpha: Pixels, whole: bool) -> Mask:
    opaque: Mask = alpha != 0
    # A tile may hold no more of a cut-out than its soft edge.
    if not (is_cut_out(alpha) or (not whole and opaque.mean() < 0.25)):
        raise bands_error(4)
    return opaque


def _lossless_type(planes: list[Pixels], whole: bool) -> np.dtype:
    if planes[0].dtype == np.float16:
        return np.dtype(np.float32)
    # The tiles of one image must agree on a type, so only a whole image may choose by its values.
    if whole and planes[0].dtype.kind != "f" and min(plane.min() for plane in planes) >= 0:
        narrowest = np.min_scalar_type(max(int(plane.max()) for plane in planes))
        if narrowest in _COMPILED:
            return narrowest
    return np.dtype(np.float64)


def _plain(array: Pixels, dtype: np.dtype) -> Pixels:
    """numba would compile every kernel again for a read-only, unaligned or strided array."""
    return array if array.flags.carray and array.dtype == dtype else np.array(array, dtype, order="C")
