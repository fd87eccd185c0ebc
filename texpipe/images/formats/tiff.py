"""TIFF, BigTIFF, OME-TIFF and slides, read by regions: only the tiles or strips that a box touches."""

import math
from itertools import product
from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from texpipe.errors import ImageError
from texpipe.images.formats.arrays import array_raster, guess_axes, plane_index
from texpipe.images.formats.raster import (
    MAX_SEEKABLE_PIECE,
    Raster,
    check_decodable,
    chosen_page,
    cmyk_to_rgb,
    read_plain,
    too_short,
)
from texpipe.pixels import Box, Pixels

_ORIENTATION, _GDAL_NODATA = 274, 42113
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_NOT_PAGES = ("Thumbnail", "Label", "Macro", "Overview", "Map")


def open_tiff(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    # OME metadata can name other files, which neither the digest nor the stamp would cover.
    tiff = TiffFile(stream, name="image.tif", _multifile=False)
    if not tiff.pages:
        raise ImageError("truncated or damaged: the TIFF file holds no image")
    if page is None and _ends_early(tiff, stream):
        raise ImageError("truncated or damaged: pages are missing; to use one that is left, give --page")
    first = tiff.pages.first
    if len(tiff.pages) == 1 and not (first.is_imagej or first.is_ome):
        chosen_page(page, 1)
        return _page_raster(stream, first)
    series = [one for one in tiff.series if one.name not in _NOT_PAGES]
    main = series[0]
    if len(series) == 1 and main.kind == "shaped" and main.axes == "QYX":
        axes = guess_axes(main.shape, page)
        if axes == "YXS" and main.shape[2] < min(main.shape[:2]):
            # A (height, width, bands) array saved without saying so: each row became a page.
            check_decodable(*main.shape[:2])
            pixels = main.asarray()
            return array_raster(pixels.__getitem__, main.shape, axes, page, band)._replace(seekable=False)
    if main.kind in ("generic", "uniform", "shaped") and "C" not in main.axes:
        tiff.pages.useframes = False
        pages = [one.aspage() for one in tiff.pages]
        pages = [one for one in pages if not (one.is_reduced or one.is_mask)] or pages
        return _page_raster(stream, pages[chosen_page(page, len(pages))])
    counts = [math.prod(n for n, a in zip(s.shape, s.axes, strict=True) if a not in "YXCS") for s in series]
    number = chosen_page(page, sum(counts))
    which = int(np.searchsorted(np.cumsum(counts), number, side="right"))
    return _series_raster(stream, series[which], number - sum(counts[:which]), band)


def _ends_early(tiff: TiffFile, stream: BinaryIO) -> bool:
    """tifffile stops quietly at a link to a page beyond the end of the file."""
    stream.seek(tiff.pages.next_page_offset or 0)
    return any(stream.read(tiff.tiff.offsetsize))


def _series_raster(stream: BinaryIO, series: Any, page: int, band: int | None) -> Raster:
    """One plane of a stack whose channels may each be a TIFF page of their own."""
    outer = len(series.shape) - len(series.keyframe.shape)
    if math.prod(series.shape[:outer]) != len(series.pages) or None in series.pages:
        raise ImageError("the TIFF metadata describes planes that have no page in this file")
    chosen = band is not None and "C" in series.axes[:outer] and "S" not in series.axes
    index = plane_index(series.shape, series.axes, page, band if chosen else None)
    numbers = np.arange(len(series.pages)).reshape(series.shape[:outer])[tuple(index[:outer])]
    bands = [_page_raster(stream, series.pages[int(number)].aspage()) for number in numbers.ravel()]
    if len(bands) == 1:
        return bands[0]._replace(band_chosen=chosen)
    return bands[0]._replace(read=lambda box: np.dstack([one.read(box) for one in bands]), photo=False)


def _page_raster(stream: BinaryIO, page: Any) -> Raster:
    _check_page(page)
    height, width = page.imagelength, page.imagewidth
    plain = page.is_contiguous and page.predictor == 1 and page.fillorder == 1
    plain = plain and not page.is_subsampled
    piece = (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, height), width)
    planes, _, _, _, samples = page.shaped
    ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.uint64, casting="unsafe")
    if plain:
        complete = page.dataoffsets[0] + page.nbytes <= ends.max()
    else:
        complete = len(ends) >= planes * math.ceil(height / piece[0]) * math.ceil(width / piece[1])
    if not complete or ends.max() > page.parent.filehandle.size:
        raise too_short(height, width)
    nodata = page.tags.valueof(_GDAL_NODATA)

    def read(box: Box) -> Pixels:
        if plain:
            dtype = page.dtype.newbyteorder(page.parent.byteorder)
            starts = [page.dataoffsets[0] + plane * page.nbytes // planes for plane in range(planes)]
            parts = [read_plain(stream, start, (height, width, samples), dtype, box) for start in starts]
            return _interpret(parts[0] if planes == 1 else np.dstack(parts), page)
        check_decodable(*piece)
        return _interpret(_read_pieces(stream, page, piece, box), page)

    colours = 1 if page.photometric in _GREY else 3
    extra = page.samplesperpixel - (4 if page.photometric == PHOTOMETRIC.SEPARATED else colours)
    return Raster(
        (height, width),
        read,
        seekable=plain or math.prod(piece) <= MAX_SEEKABLE_PIECE,
        photo=extra <= 0 or (extra == 1 and all(kind in _ALPHA for kind in page.extrasamples)),
        orientation=int(page.tags.valueof(_ORIENTATION, 1)),
        nodata=None if nodata is None else float(nodata),
        lossy=page.compression in _JPEG,
    )


def _check_page(page: Any) -> None:
    if page.dtype is None or page.dtype.kind not in "buif" or page.imagedepth > 1 or not page.size:
        raise ImageError("the TIFF page is not a flat image of integers or floats")
    if page.photometric not in _GREY + _COLOUR:
        space = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"the TIFF colour space {space} is not supported; save the image as grey or RGB")


def _read_pieces(stream: BinaryIO, page: Any, piece: tuple[int, int], box: Box) -> Pixels:
    planes, _, height, width, samples = page.shaped
    down, across = math.ceil(height / piece[0]), math.ceil(width / piece[1])
    rows = range(box.top // piece[0], math.ceil(box.bottom / piece[0]))
    columns = range(box.left // piece[1], math.ceil(box.right / piece[1]))
    pixels = np.empty((*box.shape, planes, samples), page.dtype)
    for plane, row, column in product(range(planes), rows, columns):
        number, top, left = (plane * down + row) * across + column, row * piece[0], column * piece[1]
        y, x = max(top, box.top), max(left, box.left)
        target = pixels[
            y - box.top : top + piece[0] - box.top, x - box.left : left + piece[1] - box.left, plane
        ]
        if not page.databytecounts[number]:  # sparse files leave blank tiles out
            target[...] = page.nodata
            continue
        stream.seek(page.dataoffsets[number])
        data = stream.read(page.databytecounts[number])
        decoded = page.decode(data, number, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0][0]
        target[...] = decoded[y - top :, x - left :][: target.shape[0], : target.shape[1]]
    return pixels.reshape(*box.shape, -1)


def _interpret(samples: Pixels, page: Any) -> Pixels:
    """Stored samples as grey levels or RGB, with any further bands after them."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _palette(page.colormap)[samples[..., 0].astype(np.intp)]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return cmyk_to_rgb(samples)
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        from PIL import Image

        size = samples.shape[1], samples.shape[0]
        return np.asarray(Image.frombytes("YCbCr", size, samples.tobytes()).convert("RGB"))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        grey = samples[..., 0]
        if grey.dtype.kind in "uf":
            grey[...] = (1 if grey.dtype.kind == "f" else (1 << page.bitspersample) - 1) - grey
        else:
            grey[...] = ~grey
    if page.bitspersample in (2, 4):
        samples *= 255 // ((1 << page.bitspersample) - 1)
    return samples


def _palette(colormap: Pixels) -> Pixels:
    """TIFF palettes have 16 bits, into which writers put 8-bit colours in three ways."""
    for scale in (257, 256, 1):
        if not (colormap % scale).any() and colormap.max() // scale < 256:
            return (colormap.T // scale).astype(np.uint8)
    return colormap.T
