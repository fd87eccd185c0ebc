"""Choosing a decoder by a file's first bytes; its name may lie."""

import re
from functools import cache
from importlib import import_module
from typing import BinaryIO

from texpipe.errors import ImageError
from texpipe.images.formats.raster import Decoder, Raster, unsupported
from texpipe.images.streams import as_stream

# A pattern for the first bytes, and the `Decoder`, whose module is imported when it is first needed.
FORMATS = {
    rb"\x89PNG\r\n\x1a\n": "png.open_png",
    rb"\xff\xd8\xff": "photos.open_jpeg",
    rb"\x59\xa6\x6a\x95": "sun.open_sun",
    rb".{128}DICM": "dicom.open_dicom",
    rb"[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)": "dicom.open_dicom",  # old files start with a tag
    rb"II[*+]\0|MM\0[*+]": "tiff.open_tiff",  # after DICOM, whose preamble may look like a TIFF header
    rb"BM": "bmp.open_bmp",
    rb"\x0c\0\0\0.{4}\x01\0|[\x28\x34\x38\x40\x6c\x7c]\0\0\0.{8}\x01\0": "bmp.open_dib",
    rb"P[1-6]": "pnm.open_pnm",
    rb"RIFF": "photos.open_webp",
    rb"GIF8": "photos.open_gif",
    rb"\x93NUMPY": "arrays.open_npy",
}
_UNSUPPORTED = {
    rb".{4}ftyp(avi[fs]|hei[cmsx]|m[is]f1)": "HEIC or AVIF",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "JPEG 2000",
    rb"\0\0\0\x0cJXL |\xff\x0a": "JPEG XL",
}
_HEAD = 132
_PATTERNS = [(re.compile(pattern, re.DOTALL), name) for pattern, name in FORMATS.items()]


def open_raster(content: bytes | BinaryIO, page: int | None, band: int | None) -> Raster:
    stream = as_stream(content)
    stream.seek(0)
    head = stream.read(_HEAD)
    stream.seek(0)
    for pattern, name in _PATTERNS:
        if pattern.match(head):
            return _decoder(name)(stream, page, band)
    if not head:
        raise ImageError("the file is empty")
    for magic, name in _UNSUPPORTED.items():
        if re.match(magic, head, re.DOTALL):
            raise unsupported(name)
    raise ImageError(
        f"not an image in a format that texpipe reads (it starts with {repr(head[:16])[1:]}); "
        "expected PNG, JPEG, TIFF, DICOM, BMP, WebP, GIF, PNM, Sun raster or .npy"
    )


@cache
def _decoder(name: str) -> Decoder:
    module, function = name.split(".")
    decoder: Decoder = getattr(import_module(f"{__package__}.{module}"), function)
    return decoder
