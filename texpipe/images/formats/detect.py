"""Choosing a decoder by a file's first bytes; its name may lie."""

from functools import partial
from typing import BinaryIO

from texpipe.errors import ImageError
from texpipe.images.formats import arrays, photos, png
from texpipe.images.formats.raster import Raster
from texpipe.images.streams import as_stream

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHOLE = (
    (b"\x89PNG\r\n\x1a\n", png.open_png),
    (b"\xff\xd8\xff", photos.open_jpeg),
    (b"\x59\xa6\x6a\x95", photos.open_sun),
    (b"BM", photos.open_bmp),
    ((b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"), photos.open_pnm),
    (b"RIFF", partial(photos.open_with_pillow, "WebP")),
    (b"GIF8", partial(photos.open_with_pillow, "Gif")),
)


def open_raster(content: bytes | BinaryIO, page: int | None, band: int | None) -> Raster:
    stream = as_stream(content)
    head = stream.read(16)
    stream.seek(0)
    for magic, decoder in _WHOLE:
        if head.startswith(magic):
            return decoder(stream.read(), page)
    if head.startswith(_TIFF):
        from texpipe.images.formats.tiff import open_tiff

        return open_tiff(stream, page, band)
    if head.startswith(b"\x93NUMPY"):
        return arrays.open_npy(stream, page, band)
    if not head:
        raise ImageError("the file is empty")
    raise ImageError(
        f"not an image in a format that texpipe reads (it starts with {repr(head)[1:]}); "
        "expected PNG, JPEG, TIFF, BMP, WebP, GIF, PNM, Sun raster or .npy"
    )
