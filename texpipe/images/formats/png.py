"""PNG. Plain files take a path twice as fast as libpng, which reads or refuses all the others."""

import struct

import numpy as np

from texpipe.images.formats.photos import check_plausible, exif_orientation, open_with_pillow
from texpipe.images.formats.raster import Raster, chosen_page, decoded_whole, too_short
from texpipe.pixels import Pixels

_BANDS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type; 3 is a palette
_MAX_PLAIN_PIXELS = 1 << 24  # the fast path holds three copies of the image

Chunks = dict[bytes, list[memoryview]]  # by type; each with its type, data and CRC


def open_png(data: bytes, page: int | None) -> Raster:
    from imagecodecs import png_decode

    width, height, depth, colour, method = struct.unpack_from(">IIBB3s", data, 16)
    check_plausible(data, height, width)
    chunks = _chunks(data)
    if b"IEND" not in chunks:
        raise too_short(height, width)
    if b"acTL" in chunks and depth <= 8:
        return open_with_pillow("Png", data, page)
    chosen_page(page, 1)
    plain = depth in (8, 16) and colour in _BANDS and not any(method) and b"tRNS" not in chunks

    def decode() -> Pixels:
        fast = plain and height * width <= _MAX_PLAIN_PIXELS
        pixels = _decode_plain(chunks, height, width, _BANDS[colour], depth // 8) if fast else None
        return png_decode(data) if pixels is None else pixels

    exif = bytes(chunks[b"eXIf"][0][4:-4]) if b"eXIf" in chunks else None
    return Raster((height, width), decoded_whole((height, width), decode), orientation=exif_orientation(exif))


def _chunks(data: bytes) -> Chunks:
    chunks: Chunks = {}
    position, view = 8, memoryview(data)
    while position + 8 <= len(data) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks.setdefault(kind, []).append(view[position + 4 : position + 12 + length])
        position += 12 + length
    return chunks


def _decode_plain(chunks: Chunks, height: int, width: int, bands: int, itemsize: int) -> Pixels | None:
    """None if anything is amiss, so that libpng judges the file."""
    from imagecodecs import DeflateError, deflate_crc32, deflate_decode

    from texpipe.kernels.png import unfilter

    parts, step = chunks.get(b"IDAT", []), bands * itemsize
    for chunk in (*chunks.get(b"IHDR", []), *parts):
        if deflate_crc32(bytes(chunk[:-4])) != int.from_bytes(chunk[-4:]):
            return None
    lines = np.empty((height, 1 + width * step), np.uint8)
    try:
        inflated = deflate_decode(b"".join(part[4:-4] for part in parts), out=lines.reshape(-1).data)
    except DeflateError:
        return None
    framed = np.zeros((height + 1, (width + 1) * step), np.uint8)
    if len(inflated) != lines.size or not unfilter(lines, step, framed):
        return None
    return framed[1:, step:].view(f">u{itemsize}").reshape(height, width, bands)
