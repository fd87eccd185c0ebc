"""Windows bitmaps, with their file header (BMP) or without it (DIB)."""

import struct
from typing import BinaryIO

import numpy as np

from texpipe.images.formats.palettes import with_palette
from texpipe.images.formats.photos import check_plausible, open_with_pillow, pillow_indices
from texpipe.images.formats.raster import Raster, chosen_page, decoded_whole, too_short
from texpipe.pixels import Pixels

_FILE_HEADER, _CORE, _INFO, _OS2 = 14, 12, 40, 64  # sizes of headers
_MASKS = _FILE_HEADER + _INFO  # where the bit fields, or else a palette, follow the usual header
_FIELDS, _JPEG, _PNG, _ALPHA_FIELDS = 3, 4, 5, 6  # kinds of compression
_GREYS = bytes(level for grey in range(256) for level in (grey, grey, grey, 0))


def open_bmp(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    return _bitmap(stream.read(), page)


def open_dib(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    data = stream.read()
    if (header := data[0]) == _CORE:
        table = 3 << data[10] if data[10] <= 8 else 0
    else:
        bits, compression, colours = struct.unpack_from("<14xHI12xI", data)
        fields = {_FIELDS: 3, _ALPHA_FIELDS: 4}.get(compression, 0) if header == _INFO else 0
        table = 4 * (fields + (colours or (1 << bits if 0 < bits <= 8 else 0)))
    sizes = _FILE_HEADER + len(data), _FILE_HEADER + header + table
    return _bitmap(struct.pack("<2sI4xI", b"BM", *sizes) + data, page)


def _bitmap(data: bytes, page: int | None) -> Raster:
    from imagecodecs import bmp_decode

    if data[_FILE_HEADER] in (_CORE, _OS2):
        return open_with_pillow("Bmp", data, page)
    size, offset, header, width, height, _, bits, compression = struct.unpack_from("<2xI4xIIiiHHI", data)
    shape = abs(height), max(width, 0)
    plain = (header, compression) == (_INFO, 0) and (bits, offset) in ((24, _MASKS), (8, _MASKS + 1024))
    plain = plain and min(width, height) > 0 and size == len(data)
    fields = compression in (_FIELDS, _ALPHA_FIELDS) and bits in (16, 32) and any(data[_MASKS : _MASKS + 12])
    if not (plain or fields or compression in (_JPEG, _PNG)):
        return open_with_pillow("Bmp", data, page)
    chosen_page(page, 1)
    check_plausible(len(data), *shape)
    stride = (width * bits + 31) // 32 * 4
    if (plain or fields) and offset + stride * shape[0] > len(data):
        raise too_short(*shape)
    if fields:
        masks = struct.unpack_from(
            "<4I" if header > 52 or compression == _ALPHA_FIELDS else "<3I", data, _MASKS
        )
        words: Pixels = np.ndarray(shape, f"<u{bits // 8}", data, offset, (stride, bits // 8))
        return Raster(
            shape, decoded_whole(shape, lambda: _unpacked(words[:: -1 if height > 0 else 1], masks))
        )
    raster = Raster(shape, decoded_whole(shape, lambda: bmp_decode(data)), lossy=compression == _JPEG)
    if not plain or bits == 24 or data.startswith(_GREYS, _MASKS):
        return raster
    table = np.frombuffer(data, np.uint8, 1024, _MASKS).reshape(256, 4)[:, 2::-1]
    return with_palette(raster, table, pillow_indices("Bmp", data, shape))


def _unpacked(words: Pixels, masks: tuple[int, ...]) -> Pixels:
    """Fields of fewer than 8 bits are scaled to 8; if any is wider, all take its depth."""
    # Writers that have no transparency often declare the field and leave it at zero.
    masks = masks if len(masks) == 4 and (words & np.uint32(masks[3])).any() else masks[:3]
    white = (1 << max(8, *(mask.bit_count() for mask in masks))) - 1
    pixels = np.zeros((*words.shape, len(masks)), np.min_scalar_type(white))
    for band, mask in enumerate(masks):
        if mask:
            shift = (mask & -mask).bit_length() - 1
            field, top = (words & np.uint32(mask)) >> shift, mask >> shift
            pixels[..., band] = field if top == white else field.astype(np.uint64) * white // top
    return pixels
