"""An opened image: upright, at its own depth, with its band, transparency, mask and nodata value applied."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from texpipe.errors import ImageError, TexpipeError
from texpipe.images.decoding import Decoding
from texpipe.images.formats.raster import LARGE, Raster, as_bands, check_band, in_stripes, unsupported
from texpipe.images.masks import MaskFile
from texpipe.images.upright import stored_box, turned, upright_shape
from texpipe.pixels import Box, Mask, Pixels, bands_error, both, is_cut_out, to_grey

MASK, LABELS = "mask: ", "label image: "

_UNSUPPORTED = re.compile("unsupported|not supported|not implemented", re.IGNORECASE)
_FLOAT32_LIMIT = 3.4028e38  # what is left of the largest float32 after the roundings that writers make
_SAMPLES, _SAMPLE_SIDE = 4, 128  # the squares along each side of a slide by which its alpha is judged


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
        if isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error)):
            raise ImageError(f"{prefix}{unsupported(f'this form of the format ({error})')}") from error
        reason = getattr(error, "strerror", None) or f"truncated or damaged: {error}"
        raise ImageError(f"{prefix}{reason}") from error


class Decoded(NamedTuple):
    """Pixels in memory. Those that are not valid hold whatever the file does, NaN included."""

    pixels: Pixels  # (height, width), or (height, width, bands)
    valid: Mask | None  # None if all are
    photo: bool = True  # whether several bands are red, green and blue, and any fourth is a cut-out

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
        opaque = self.pixels[..., 3] != 0 if self.pixels.shape[2] == 4 else None
        return Decoded(to_grey(self.pixels[..., :3]), both(self.valid, opaque))


@dataclass(frozen=True)
class Picture:
    raster: Raster
    mask: MaskFile | None
    decoding: Decoding
    labels: MaskFile | None = None  # a label image, which hides no pixel

    def __post_init__(self) -> None:
        height, width = self.shape
        if height * width > self.decoding.max_pixels:
            raise ImageError(
                f"the header claims {width} x {height} pixels, above the limit of "
                f"{self.decoding.max_pixels:,}; if that is right, raise --max-pixels"
            )
        if not height * width:
            raise ImageError("the image has no pixels")
        if self.mask and (found := upright_shape(self.mask.raster)) != self.shape:
            raise ImageError(
                f"the mask is {found[1]} x {found[0]} pixels, but the image is {width} x {height}"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return upright_shape(self.raster)

    @property
    def seekable(self) -> bool:
        """Whether reading a box decodes little more than that box of the image."""
        return self.raster.seekable

    def read(self, box: Box | None = None, *, colour: bool = False) -> Decoded:
        """A box of the image, by default all of it: as grey or, with `colour`, with all its bands."""
        box = box or Box(0, 0, *self.shape)
        with image_faults():
            pixels, valid, photo = self._gathered(stored_box(self.raster, box), colour)
        valid = None if valid is None else turned(self.raster, valid)
        if self.mask:
            with image_faults(MASK):
                valid = both(valid, self.mask.inside(box))
        return Decoded(_plain(turned(self.raster, pixels)), None if valid is None else _plain(valid), photo)

    def _gathered(self, box: Box, colour: bool) -> Decoded:
        """A box as it lies in the file. Of a large image, only the result is ever whole."""
        pixels = valid = None
        for stripe, samples in in_stripes(self.raster, box):
            part = self._decoded(stripe, samples)
            part = part if colour else part.grey()
            if stripe == box:
                return part
            if pixels is None:
                pixels = np.empty((*box.shape, *part.pixels.shape[2:]), part.pixels.dtype)
            pixels[stripe.slices] = part.pixels
            if part.valid is not None:
                valid = np.ones(box.shape, bool) if valid is None else valid
                valid[stripe.slices] = part.valid
        assert pixels is not None
        return Decoded(pixels, valid, part.photo)

    def _decoded(self, box: Box, samples: Pixels) -> Decoded:
        raster, bands, photo = self.raster, samples.shape[2], self.raster.photo
        band = None if raster.band_chosen else self.decoding.band
        valid, kept = raster.present(box) if raster.present else None, slice(None)
        if (raster.alpha or (photo and bands in (2, 4))) and band != bands - 1:
            alpha = samples[..., -1]
            if is_cut_out(alpha) if box.shape == raster.shape else self._is_cut_out:
                valid, kept = both(valid, alpha != 0), slice(-1 if photo else None)
            else:
                photo = False
        if band is not None:
            check_band(band, bands)
            kept = slice(band, band + 1)
        pixels = samples[..., kept]
        if pixels.dtype.kind == "f":
            valid = both(valid, np.isfinite(pixels).all(axis=2))
        if (nodata := raster.nodata if self.decoding.nodata is None else self.decoding.nodata) is not None:
            values = as_bands(raster.stored(box)) if raster.stored and raster.geographic else samples
            blank = _equal(values[..., kept] if values.shape[2] == bands else values, nodata)
            # Pure red holds two zeros and is still a colour, whereas a gap in any measured band is a gap.
            valid = both(valid, ~(blank.all(axis=2) if photo else blank.any(axis=2)))
        return Decoded(pixels[..., 0] if pixels.shape[2] == 1 else pixels, valid, photo)

    @cached_property
    def _is_cut_out(self) -> bool:
        """Judged once for the image, so that all its parts have the same bands."""
        height, width = self.raster.shape
        if height * width <= LARGE:
            return is_cut_out(self.raster.read(Box(0, 0, height, width))[..., -1])
        if self.raster.seekable:
            tops, lefts = (range(n // (2 * _SAMPLES), n, -(-n // _SAMPLES)) for n in (height, width))
            parts = (
                self.raster.read(Box(y, x, min(y + _SAMPLE_SIDE, height), min(x + _SAMPLE_SIDE, width)))
                for y, x in product(tops, lefts)
            )
        else:
            parts = (samples[::7, ::7] for _, samples in in_stripes(self.raster, Box(0, 0, height, width)))
        return is_cut_out(np.concatenate([part[..., -1].flatten() for part in parts]))


def _equal(values: Pixels, nodata: float) -> Mask:
    if values.dtype == np.float32 and _FLOAT32_LIMIT <= abs(nodata) <= _FLOAT32_LIMIT * 1.0001:
        return values >= _FLOAT32_LIMIT if nodata > 0 else values <= -_FLOAT32_LIMIT
    with np.errstate(over="ignore"):
        return np.asarray(values == nodata)


def _plain(array: Pixels) -> Pixels:
    """Read-only or strided arrays would make the kernels compile again. Large ones get there as tiles."""
    large = array.shape[0] * array.shape[1] > LARGE and array.flags.writeable
    return array if array.flags.carray or large else np.array(array, order="C")
