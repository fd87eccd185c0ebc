"""What the samples of a TIFF page mean: grey, colours, bands, transparency and gaps."""

from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from texpipe.errors import ImageError
from texpipe.images.formats.palettes import is_ramp, is_tint
from texpipe.images.formats.raster import Raster, cmyk_to_rgb, unsupported
from texpipe.images.formats.tiff_pieces import stored_raster
from texpipe.pixels import Pixels

_ORIENTATION = 274
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_SAMPLES = {  # that each colour space takes
    **dict.fromkeys((PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE), 1),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR), 3),
    PHOTOMETRIC.SEPARATED: 4,
}


def page_raster(stream: BinaryIO, page: Any, *, plane: int = 0, mask: Any = None) -> Raster:
    """`mask` is the page that marks this one's valid pixels. `plane` is as for `stored_raster`."""
    if page.dtype is None or page.dtype.kind not in "buif" or page.imagedepth > 1 or not page.size:
        raise ImageError("the TIFF page is not a flat image of integers or floats")
    if page.photometric not in _SAMPLES:
        raise unsupported(f"the TIFF colour space {getattr(page.photometric, 'name', page.photometric)}")
    stored = stored_raster(stream, page, plane)
    extra = page.samplesperpixel - _SAMPLES[page.photometric]
    raster = stored._replace(
        photo=extra <= 0 or (extra == 1 and all(kind in _ALPHA for kind in page.extrasamples)),
        alpha=extra > 1 and any(kind in _ALPHA for kind in page.extrasamples[-1:]),
        orientation=int(page.tags.valueof(_ORIENTATION, 1)),
        geographic=stored.nodata is not None or page.is_geotiff,
    )
    if mask is not None:
        marks = stored_raster(stream, mask).read
        raster = raster._replace(present=lambda box: np.asarray(marks(box).any(axis=2)))
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return raster._replace(read=lambda box: cmyk_to_rgb(stored.read(box)))
    if show := _display(page):
        return raster._replace(read=lambda box: show(stored.read(box)), stored=stored.read)
    return raster


def _display(page: Any) -> Callable[[Pixels], Pixels] | None:
    """From stored samples to grey levels or RGB, with any further bands after them; None if they are so."""
    first = page.parent.pages.first
    # Microscopy programs store what was measured, and beside it the table that was on the screen.
    measured = first.is_imagej or first.is_ome or first.is_lsm or first.is_stk or first.is_fluoview
    if page.photometric == PHOTOMETRIC.PALETTE:
        table = _palette(page.colormap)
        if not (is_tint(table) or (measured and is_ramp(table))):
            return lambda samples: np.dstack([table[samples[..., 0].astype(np.intp)], samples[..., 1:]])
    inverted = page.photometric == PHOTOMETRIC.MINISWHITE and not first.is_imagej
    if inverted or page.bitspersample in (2, 4):
        return partial(_levels, inverted=inverted, bits=page.bitspersample)
    return None


def _levels(samples: Pixels, *, inverted: bool, bits: int) -> Pixels:
    levels = samples.copy()
    if inverted:
        grey, kind = levels[..., 0], levels.dtype.kind
        grey[...] = (1 if kind == "f" else (1 << bits) - 1) - grey if kind in "uf" else ~grey
    if bits in (2, 4):
        levels *= 255 // ((1 << bits) - 1)
    return levels


def _palette(colormap: Pixels) -> Pixels:
    """TIFF palettes have 16 bits, into which writers put 8-bit colours in three ways."""
    for scale in (257, 256, 1):
        if not (colormap % scale).any() and colormap.max() // scale < 256:
            return (colormap.T // scale).astype(np.uint8)
    return colormap.T
