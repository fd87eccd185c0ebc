"""The samples of a TIFF page, read by regions: only the tiles or strips that a box touches."""

import math
import re
import struct
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF

from texpipe.images.formats.raster import (
    LARGE,
    Raster,
    check_decodable,
    decoded_whole,
    read_plain,
    too_short,
    unsupported,
)
from texpipe.pixels import Box, Pixels

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_JPEG_2000 = (
    *(COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB),
    *(COMPRESSION.JPEG_2000_LOSSY, COMPRESSION.JPEG2000),
)
_GDAL_NODATA = 42113

PieceDecoder = Callable[[bytes, int], Pixels]  # from a piece's bytes and number to (rows, columns, samples)


def stored_raster(stream: BinaryIO, page: Any, plane: int = 0) -> Raster:
    """The page's own samples, YCbCr as RGB. `plane` counts the planes that follow it without a directory."""
    planes, _, height, width, samples = page.shaped
    shape, shift = (height, width), plane * page.nbytes
    plain = page.is_contiguous and page.predictor == 1 and page.fillorder == 1
    plain = plain and not page.is_subsampled and all(page.databytecounts)
    piece = (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, height), width)
    ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.uint64, casting="unsafe")
    if plain:
        complete = page.dataoffsets[0] + page.nbytes <= ends.max()
    else:
        complete = len(ends) >= planes * math.ceil(height / piece[0]) * math.ceil(width / piece[1])
    if not complete or int(ends.max()) + shift > page.parent.filehandle.size:
        raise too_short(height, width)
    if plane and not plain:
        raise unsupported("a compressed stack with one directory")
    if page.compression != COMPRESSION.NONE and page.compression not in TIFF.DECOMPRESSORS:
        raise unsupported(f"the TIFF compression {getattr(page.compression, 'name', page.compression)}")
    # tifffile's own reading of this tag gives 0 for the lowest float32, which is what most GIS programs use.
    nodata = None if (text := page.tags.valueof(_GDAL_NODATA)) is None else _number(text)
    converted = page.compression in _JPEG + _JPEG_2000 and planes == 1
    ycbcr = page.photometric == PHOTOMETRIC.YCBCR and not converted

    def read(box: Box) -> Pixels:
        if plain:
            dtype = page.dtype.newbyteorder(page.parent.byteorder)
            starts = [page.dataoffsets[0] + shift + one * page.nbytes // planes for one in range(planes)]
            parts = [read_plain(stream, start, (height, width, samples), dtype, box) for start in starts]
            pixels = parts[0] if planes == 1 else np.dstack(parts)
        else:
            check_decodable(*piece)
            pixels = _read_pieces(stream, page, piece, box, nodata)
        return _ycbcr_to_rgb(pixels) if ycbcr else pixels

    raster = Raster(shape, read, seekable=True, nodata=nodata, lossy=page.compression in _JPEG)
    if plain or math.prod(piece) <= LARGE:
        return raster
    return raster._replace(read=decoded_whole(shape, partial(read, Box(0, 0, *shape))), seekable=False)


def _read_pieces(
    stream: BinaryIO, page: Any, piece: tuple[int, int], box: Box, nodata: float | None
) -> Pixels:
    planes, _, height, width, samples = page.shaped
    down, across = math.ceil(height / piece[0]), math.ceil(width / piece[1])
    rows = range(box.top // piece[0], math.ceil(box.bottom / piece[0]))
    columns = range(box.left // piece[1], math.ceil(box.right / piece[1]))
    pixels, decode = np.empty((*box.shape, planes, samples), page.dtype), _decoder(page, piece[1], nodata)
    for plane, row, column in product(range(planes), rows, columns):
        number, top, left = (plane * down + row) * across + column, row * piece[0], column * piece[1]
        y, x = max(top, box.top), max(left, box.left)
        target = pixels[
            y - box.top : top + piece[0] - box.top, x - box.left : left + piece[1] - box.left, plane
        ]
        if not page.databytecounts[number]:  # sparse files leave blank tiles out
            target[...] = _blank(page.dtype, nodata)
            continue
        stream.seek(page.dataoffsets[number])
        decoded = decode(stream.read(page.databytecounts[number]), number)
        decoded = decoded[y - top :, x - left :][: target.shape[0], : target.shape[1]]
        if decoded.shape != target.shape:
            raise too_short(height, width)
        target[...] = decoded
    return pixels.reshape(*box.shape, -1)


def _number(text: str) -> float:
    """As GDAL wrote it, in any locale. On Windows, infinity was `1.#INF` and NaN `1.#QNAN` or `-1.#IND`."""
    return float(re.sub(r"1\.#(\w+)", lambda m: "inf" if "INF" in m[1] else "nan", text.replace(",", ".")))


def _blank(dtype: np.dtype[Any], nodata: float | None) -> float:
    """What GDAL reads where a file holds nothing."""
    if nodata is None or dtype.kind == "b":
        return 0
    if dtype.kind == "f":
        return (
            nodata if math.isinf(nodata) else float(np.clip(nodata, np.finfo(dtype).min, np.finfo(dtype).max))
        )
    return int(nodata) if np.iinfo(dtype).min <= nodata <= np.iinfo(dtype).max else 0


def _decoder(page: Any, width: int, nodata: float | None) -> PieceDecoder:
    """tifffile's, except for the forms in which it would lose gaps, mistake colours or give up."""

    def usual(data: bytes, number: int) -> Pixels:
        pixels: Pixels = page.decode(data, number, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0][
            0
        ]
        return pixels

    planar, ycbcr = page.planarconfig == PLANARCONFIG.SEPARATE, page.photometric == PHOTOMETRIC.YCBCR
    if page.compression == COMPRESSION.LERC:
        return lambda data, _: _lerc(data, page.shaped[-1], width, nodata)
    if page.compression in _JPEG:
        if not planar and not (page.extrasamples and page.samplesperpixel == 3 and not page.is_jfif):
            return usual
        # Without being told, libjpeg takes any three bands for YCbCr.
        space = None if planar else "RGB"
        jpeg = partial(imagecodecs.jpeg_decode, tables=page.jpegtables, colorspace=space, outcolorspace=space)
        return lambda data, _: np.atleast_3d(jpeg(data))
    if page.compression in _JPEG_2000:
        if page.shaped[-1] != 3 or not (ycbcr or page.compression == COMPRESSION.APERIO_JP2000_YCBC):
            return usual
        return lambda data, n: _ycbcr_to_rgb(usual(data, n)) if _stays_ycbcr(data) else usual(data, n)
    if ycbcr and page.is_subsampled and not planar and page.predictor == 1 and page.bitspersample == 8:
        unpack = TIFF.DECOMPRESSORS[page.compression]
        return lambda data, _: _upsampled(unpack(data), width, *(page.subsampling or (2, 2)))
    return usual


def _lerc(data: bytes, samples: int, width: int, nodata: float | None) -> Pixels:
    """LERC keeps NaN, and an alpha band that is only on or off, as masks beside the values."""
    values, masks = imagecodecs.lerc_decode(data, masks=True)
    if masks is None and values.ndim == 2 and samples == 1:
        return values[..., None]
    if masks is not None and masks.ndim == 3:  # a mask for each band, and then the bands come first
        pixels, present = np.moveaxis(values, 0, 2), np.moveaxis(masks, 0, 2)
    else:
        pixels = np.atleast_3d(values)
        present = np.ones((len(pixels), width, 1), bool) if masks is None else masks[..., None]
    if pixels.shape[2] == samples - 1:
        return np.dstack([pixels, present * np.uint8(255)])
    return np.where(present, pixels, np.nan if pixels.dtype.kind == "f" else _blank(pixels.dtype, nodata))


def _stays_ycbcr(data: bytes) -> bool:
    """OpenJPEG gives RGB if the chroma is subsampled, or if the data itself names the colour transform."""
    start = data.index(b"\xff\x4f\xff\x51")
    named = (box := data.find(b"colr\1", 0, start)) >= 0 and data[box + 10] == 18  # sYCC
    (subsampling,) = struct.unpack_from("B", data, start + 46)
    return not (named or subsampling > 1 or data[data.index(b"\xff\x52", start + 51) + 8])


def _upsampled(data: bytes, width: int, across: int, down: int) -> Pixels:
    """Subsampled YCbCr is stored in units: a block of luma, then its one Cb and one Cr."""
    block, count = across * down, math.ceil(width / across)
    units: Pixels = np.frombuffer(data, np.uint8)
    units = units[: len(units) - len(units) % (count * (block + 2))].reshape(-1, count, block + 2)
    luma = units[..., :block].reshape(-1, count, down, across).swapaxes(1, 2).reshape(-1, count * across)
    return np.dstack([luma, units[..., block:].repeat(down, axis=0).repeat(across, axis=1)])


def _ycbcr_to_rgb(samples: Pixels) -> Pixels:
    from PIL import Image

    if samples.dtype != np.uint8 or samples.shape[2] != 3:
        raise unsupported("YCbCr other than three samples of 8 bits")
    size = samples.shape[1], samples.shape[0]
    return np.asarray(Image.frombytes("YCbCr", size, samples.tobytes()).convert("RGB"))
