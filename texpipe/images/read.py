"""Reading one image, for use from Python."""

import numpy as np

from texpipe.errors import InputError
from texpipe.images.decoding import DEFAULT_MAX_PIXELS, Decoding
from texpipe.images.opening import Source, open_file
from texpipe.pixels import Pixels


def read_image(
    source: Source,
    *,
    colour: bool = False,
    page: int | None = None,
    band: int | None = None,
    nodata: float | None = None,
    mask: Source | None = None,
    mask_values: str | int | None = None,
    max_pixels: int = DEFAULT_MAX_PIXELS,
) -> Pixels:
    """The image at a path or URI, upright and at its own depth.

    The result is grey, of shape `(height, width)`. With `colour=True`, an image of several channels
    keeps them, transparency aside, as `(height, width, channels)`. `page` and `band` count from 0.

    If transparency, the file's own marks, `nodata` or the file `mask` make pixels invalid, the result is a
    NumPy masked array, which descriptors honour. `np.ma.getmaskarray` then tells which they are.
    `mask_values` chooses the values of `mask` that are valid, as in `2`, `"1,5..9"` or `"253/231/36"`.
    """
    if mask_values is not None and mask is None:
        raise InputError(f"mask_values={mask_values} needs a mask, as in mask='labels.png'")
    values = None if mask_values is None else str(mask_values)
    decoding = Decoding(page=page, band=band, nodata=nodata, mask_values=values, max_pixels=max_pixels)
    with open_file(source, mask, decoding) as picture:
        pixels, valid, _ = picture.read(colour=colour)
    if valid is None or not np.isfinite(pixels[~valid]).any():  # NaN needs no mask to be missing
        return pixels
    return np.ma.MaskedArray(pixels, ~valid if pixels.ndim == 2 else np.dstack([~valid] * pixels.shape[2]))
