"""The portable formats PBM, PGM and PPM."""

import re
from typing import BinaryIO

import numpy as np

from texpipe.errors import ImageError
from texpipe.images.formats.photos import open_with_pillow
from texpipe.images.formats.raster import Raster, uncompressed

_FIELD = re.compile(rb"(?:\s|#[^\r\n]*+)*+(\d+)")


def open_pnm(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    """Pillow would cut 16-bit colour to 8 bits, and stretch 12-bit values unevenly."""
    data = stream.read()
    if data[1] in b"14":
        return open_with_pillow("Ppm", data, page)
    position, fields = 2, []
    for _ in range(3):
        if not (field := _FIELD.match(data, position)):
            raise ImageError("truncated or damaged: the PNM header lacks a number")
        position = field.end()
        fields.append(int(field[1]))
    width, height, largest = fields
    shape, dtype = (height, width, 3 if data[1] in b"36" else 1), "u1" if largest < 256 else ">u2"
    if data[1] in b"23":
        words = re.sub(rb"#[^\r\n]*", b"", data[position:]).split()
        return uncompressed(np.array(list(map(int, words)), dtype).tobytes(), 0, shape, dtype, page)
    return uncompressed(data, position + 1, shape, dtype, page)
