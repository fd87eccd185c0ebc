"""An opened image: upright, at its own depth, with its band, mask and nodata value applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texpipe.errors import ImageError, TexpipeError
from texpipe.images.decoding import Decoding
from texpipe.images.formats.raster import Raster, check_band
from texpipe.pixels import Box, Mask, Pixels, bands_error, to_grey

# For each EXIF orientation: transpose, then reverse the rows, then reverse the columns.
_TURNS = {2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}
_UPRIGHT = (0, 0, 0)


@contextmanager
def image_faults(prefix: str = "") -> Iterator[None]:
    """Decoders raise every kind of exception on damaged files, and each is the fault of that one file."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{prefix}{error}") from None
    except TexpipeError:
        raise
    except FileNotFoundError:
        raise ImageError(f"{prefix}no such file") from None
    except MemoryError:
        raise ImageError(f"{prefix}too large for the memory; save it as tiled TIFF or Zarr") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"truncated or damaged: {error}"
        raise ImageError(f"{prefix}{reason}") from error


class Decoded(NamedTuple):
    """Pixels in memory. Those that are not valid hold whatever the file does, NaN included."""

    pixels: Pixels  # (height, width), or (height, width, bands)
    valid: Mask | None  # None if all are
    photo: bool = True  # whether several bands are red, green and blue

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def crop(self, box: Box) -> Decoded:
        valid = None if self.valid is None else self.valid[box.slices]
        return Decoded(self.pixels[box.slices], valid, self.photo)

    def grey(self) -> Decoded:
        """Bands that are not RGB have no grey form."""
        if self.pixels.ndim == 2:
            return self
        if not self.photo:
            raise bands_error(self.pixels.shape[2])
        return Decoded(to_grey(self.pixels[..., :3]), self.valid)


@dataclass(frozen=True)
class Picture:
    raster: Raster
    mask: Raster | None
    decoding: Decoding

    def __post_init__(self) -> None:
        height, width = self.shape
        if height * width > self.decoding.max_pixels:
            raise ImageError(
                f"the header claims {width} x {height} pixels, above the limit of "
                f"{self.decoding.max_pixels:,}; if that is right, raise --max-pixels"
            )
        if not height * width:
            raise ImageError("the image has no pixels")
        if self.mask and (found := _upright_shape(self.mask)) != self.shape:
            raise ImageError(
                f"the mask is {found[1]} x {found[0]} pixels, but the image is {width} x {height}"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return _upright_shape(self.raster)

    @property
    def seekable(self) -> bool:
        """Whether reading a box decodes little more than that box of the image."""
        return self.raster.seekable

    def read(self, box: Box | None = None, *, colour: bool = False) -> Decoded:
        """A box of the image, by default all of it: as grey or, with `colour`, with all its bands."""
        box = box or Box(0, 0, *self.shape)
        pixels = self.stored(box)
        valid = self._has_data(pixels)
        if self.mask:
            with image_faults("mask: "):
                inside = _inside(self.mask, box)
            valid = inside if valid is None else valid & inside
        valid = None if valid is None or valid.all() else np.ascontiguousarray(valid)
        decoded = Decoded(pixels, valid, self.raster.photo)
        return decoded if colour else decoded.grey()

    def stored(self, box: Box) -> Pixels:
        """The values in the file, without alpha: 2-D if there is one band."""
        with image_faults():
            pixels = _read_upright(self.raster, box)
        if (band := self.decoding.band) is not None and not self.raster.band_chosen:
            check_band(band, pixels.shape[2])
            pixels = pixels[..., band : band + 1]
        elif _has_alpha(self.raster, pixels):
            pixels = pixels[..., :-1]
        if pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        if pixels.dtype.kind == "b":
            return np.ascontiguousarray(np.where(pixels, np.uint8(255), np.uint8(0)))
        dtype = np.dtype(np.float32) if pixels.dtype.char == "e" else pixels.dtype.newbyteorder("=")
        # Read-only or strided arrays would each make the kernels compile again.
        if pixels.dtype == dtype and pixels.flags.carray:
            return pixels
        return pixels.astype(dtype, order="C")

    def _has_data(self, pixels: Pixels) -> Mask | None:
        nodata = self.raster.nodata if self.decoding.nodata is None else self.decoding.nodata
        if nodata is None and pixels.dtype.kind != "f":
            return None
        bands = np.atleast_3d(pixels)
        valid = np.isfinite(bands).all(axis=2)
        if nodata is not None:
            with np.errstate(over="ignore"):
                blank = bands == nodata
            # Pure red holds two zeros and is still a colour, whereas a gap in any measured band is a gap.
            valid &= ~(blank.all(axis=2) if self.raster.photo else blank.any(axis=2))
        return None if valid.all() else np.asarray(valid)


def aligned(mask: Raster, image: Raster) -> Raster:
    """A mask is drawn on the upright image, unless its shape shows that it was made from the stored one."""
    if mask.orientation not in _TURNS and mask.shape == image.shape != _upright_shape(image):
        return mask._replace(orientation=image.orientation)
    return mask


def _inside(mask: Raster, box: Box) -> Mask:
    values = _read_upright(mask, box)
    # JPEG leaves faint ripples around every edge.
    lit = values > 127 if mask.lossy else (values != 0) & (values == values)
    inside = lit[..., :-1].any(axis=2) & lit[..., -1] if _has_alpha(mask, values) else lit.any(axis=2)
    return np.asarray(inside)


def _has_alpha(raster: Raster, pixels: Pixels) -> bool:
    return raster.photo and pixels.shape[2] in (2, 4)


def _upright_shape(raster: Raster) -> tuple[int, int]:
    height, width = raster.shape
    return (width, height) if _TURNS.get(raster.orientation, _UPRIGHT)[0] else (height, width)


def _read_upright(raster: Raster, box: Box) -> Pixels:
    """A box of the upright image, as (height, width, bands)."""
    transposed, upside_down, mirrored = _TURNS.get(raster.orientation, _UPRIGHT)
    height, width = _upright_shape(raster)
    top, bottom = (height - box.bottom, height - box.top) if upside_down else (box.top, box.bottom)
    left, right = (width - box.right, width - box.left) if mirrored else (box.left, box.right)
    pixels = raster.read(Box(left, top, right, bottom) if transposed else Box(top, left, bottom, right))
    pixels = pixels if pixels.ndim == 3 else pixels[..., None]
    pixels = pixels.swapaxes(0, 1) if transposed else pixels
    return pixels[:: -1 if upside_down else 1, :: -1 if mirrored else 1]
