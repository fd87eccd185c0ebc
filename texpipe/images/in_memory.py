"""An array that a user holds, taken as a file with the same values would be."""

from dataclasses import replace

from numpy.typing import ArrayLike

from texpipe.images.decoding import Decoding
from texpipe.images.formats.raster import Raster
from texpipe.images.picture import Decoded, Picture
from texpipe.pixels import as_image, both, is_cut_out, unmasked


def from_array(array: ArrayLike, decoding: Decoding) -> Decoded:
    """Channels come last. The band applies only if there are several, so a band already cut out is kept."""
    pixels, shown = as_image(array), unmasked(array)
    bands = 1 if pixels.ndim == 2 else pixels.shape[2]
    if bands == 1 and decoding.nodata is None:
        return Decoded(pixels.reshape(pixels.shape[:2]), shown)
    if bands == 4 and decoding.band is None and decoding.nodata is None:
        # RGBA, or four bands: the descriptor's `channels` tells.
        return Decoded(pixels, shown, photo=is_cut_out(pixels[..., 3]))
    raster = Raster(pixels.shape[:2], lambda box: pixels[box.slices], seekable=True, photo=bands in (3, 4))
    decoded = Picture(raster, None, decoding if bands > 1 else replace(decoding, band=None)).read(colour=True)
    return decoded._replace(valid=both(decoded.valid, shown))
