"""Sun raster, the format of Outex."""

import struct
from typing import BinaryIO

from texpipe.images.formats.photos import check_plausible, open_with_pillow
from texpipe.images.formats.raster import Raster, too_short, uncompressed

_HEADER = 32
_STANDARD, _RUNS = 1, 2


def open_sun(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    data = stream.read()
    width, height, bits, length, encoding, _, palette = struct.unpack_from(">4x7I", data)
    if encoding == _RUNS:
        check_plausible(len(data), height, width)
        start, encoding = _HEADER + palette, _STANDARD
        rows = _expanded(data[start:], length, height, width, bits)
        data = data[:20] + encoding.to_bytes(4) + data[24:start] + rows
    if (bits, encoding, palette, width % 2) != (8, _STANDARD, 0, 0):
        return open_with_pillow("Sun", data, page)
    return uncompressed(data, _HEADER, (height, width), "u1", page)


def _expanded(runs: bytes, length: int, height: int, width: int, bits: int) -> bytes:
    """The runs cover the byte that pads a row to an even length, which Pillow would take for a pixel."""
    from PIL import Image

    size = (width * bits + 7) // 8
    padded = size + size % 2
    # Some writers leave the padding out. Only a file known to be complete can be told from a cut one.
    for stride in (padded, size) if 0 < length <= len(runs) else (padded,):
        try:
            rows = Image.frombytes("L", (stride, height), runs, "sun_rle", "L")
        except ValueError:
            continue
        return rows.tobytes("raw", "L", padded)
    raise too_short(height, width)
