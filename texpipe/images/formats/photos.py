"""JPEG, WebP and GIF, and Pillow as the decoder of the rarer forms of other formats.

Common JPEG files go straight to the fastest decoder that still notices damage.
"""

import io
import re
import struct
import warnings
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np

from texpipe.images.formats.palettes import with_palette
from texpipe.images.formats.raster import (
    Raster,
    Reader,
    check_decodable,
    chosen_page,
    cmyk_to_rgb,
    decoded_whole,
    too_short,
)
from texpipe.pixels import Box, Pixels

_ORIENTATION = 0x0112
_MOST_PIXELS_PER_BYTE = 8 * 1032  # deflate's best ratio at one bit a pixel; JPEG stays below it
_JPEG_DAMAGE = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_BRIGHTNESS = ("1", "L", "LA", "RGB", "RGBA")  # Pillow's modes that need no conversion


def open_jpeg(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    from simplejpeg import decode_jpeg, decode_jpeg_header

    data = stream.read()

    def lenient() -> Raster:
        return open_with_pillow("Jpeg", data, page)._replace(lossy=True)

    def decode() -> Pixels:
        try:
            return np.asarray(decode_jpeg(data, "GRAY" if space == "Gray" else "RGB"))
        except ValueError as error:
            # Cameras often leave padding between markers, which is no reason to refuse a picture.
            if _JPEG_DAMAGE.search(str(error)):
                raise
            return np.asarray(_pillow_file("Jpeg", data))

    try:
        height, width, space, _ = decode_jpeg_header(data)
    except ValueError, KeyError:
        return lenient()
    check_plausible(len(data), height, width)
    if space in ("CMYK", "YCCK"):
        return lenient()
    chosen_page(page, 1)
    shape = height, width
    return Raster(shape, decoded_whole(shape, decode), orientation=_jpeg_orientation(data), lossy=True)


def open_webp(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    return open_with_pillow("WebP", stream.read(), page)


def open_gif(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    return open_with_pillow("Gif", stream.read(), page)


def open_with_pillow(plugin: str, data: bytes, page: int | None) -> Raster:
    image = _pillow_file(plugin, data)
    if frame := chosen_page(page, getattr(image, "n_frames", 1)):
        image.seek(frame)
    shape = image.height, image.width
    if plugin not in ("WebP", "Gif"):
        check_plausible(len(data), *shape)

    def read(box: Box) -> Pixels:
        # Only the box is converted, so a large image is held once.
        check_decodable(*shape)
        part = image if box.shape == shape else image.crop((box.left, box.top, box.right, box.bottom))
        if part.mode == "CMYK":
            return cmyk_to_rgb(np.asarray(part))
        if part.has_transparency_data and part.mode != "LA":
            return np.asarray(part.convert("RGBA"))
        return np.asarray(part if part.mode in _BRIGHTNESS else part.convert("RGB"))

    raster = Raster(shape, read, orientation=exif_orientation(image.info.get("exif")))
    if image.mode != "P":
        return raster
    check_decodable(*shape)
    indices = decoded_whole(shape, lambda: np.asarray(image))
    if image.has_transparency_data:
        return raster._replace(stored=indices)
    return with_palette(raster, np.array(image.getpalette(), np.uint8).reshape(-1, 3), indices)


def pillow_indices(plugin: str, data: bytes, shape: tuple[int, int]) -> Reader:
    """The indices of a file with a palette, which the faster decoders do not give."""
    return decoded_whole(shape, lambda: np.asarray(_pillow_file(plugin, data)))


def _pillow_file(plugin: str, data: bytes) -> Any:
    """The plugin is called directly: `Image.open` would apply Pillow's own limit on size."""
    return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(io.BytesIO(data))


def check_plausible(size: int, height: int, width: int) -> None:
    if height * width > _MOST_PIXELS_PER_BYTE * size:
        raise too_short(height, width)


def _jpeg_orientation(data: bytes) -> int:
    position = 2
    while data[position] == 0xFF and data[position + 1] != 0xDA:
        if data[position + 1] == 0xFF:
            position += 1
            continue
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4])
        if data[position + 1] == 0xE1 and data.startswith(b"Exif\0\0", position + 4):
            return exif_orientation(data[position + 4 : end])
        position = end
    return 1


def exif_orientation(block: bytes | None) -> int:
    """Like image viewers, take a picture with unreadable EXIF data to be upright."""
    if not block:
        return 1
    from PIL.Image import Exif

    exif = Exif()
    with warnings.catch_warnings(action="ignore"):
        try:
            exif.load(block)
            return int(exif.get(_ORIENTATION, 1))
        except SyntaxError, ValueError, TypeError, struct.error:
            return 1
