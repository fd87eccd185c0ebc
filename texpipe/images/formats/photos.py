"""Formats that are decoded whole: JPEG, BMP, Sun raster, PNM, WebP and GIF.

The common forms go straight to the fastest decoder that still notices damage. Pillow takes the rest.
"""

import io
import re
import struct
import warnings
from importlib import import_module

import numpy as np

from texpipe.errors import ImageError
from texpipe.images.formats.raster import Raster, chosen_page, cmyk_to_rgb, decoded_whole, too_short
from texpipe.pixels import Box, Pixels

_ORIENTATION = 0x0112
_MOST_PIXELS_PER_BYTE = 8 * 1032  # deflate's best ratio at one bit a pixel; JPEG stays below it
_JPEG_DAMAGE = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_PNM_FIELD = re.compile(rb"(?:\s|#[^\r\n]*+)*+(\d+)")


def open_jpeg(data: bytes, page: int | None) -> Raster:
    from simplejpeg import decode_jpeg, decode_jpeg_header

    def lenient() -> Raster:
        return open_with_pillow("Jpeg", data, page)._replace(lossy=True)

    def decode() -> Pixels:
        try:
            return np.asarray(decode_jpeg(data, "GRAY" if space == "Gray" else "RGB"))
        except ValueError as error:
            # Cameras often leave padding between markers, which is no reason to refuse a picture.
            if _JPEG_DAMAGE.search(str(error)):
                raise
            return lenient().read(Box(0, 0, height, width))

    try:
        height, width, space, _ = decode_jpeg_header(data)
    except ValueError, KeyError:
        return lenient()
    check_plausible(data, height, width)
    if space in ("CMYK", "YCCK"):
        return lenient()
    chosen_page(page, 1)
    shape = height, width
    return Raster(shape, decoded_whole(shape, decode), orientation=_jpeg_orientation(data), lossy=True)


def open_bmp(data: bytes, page: int | None) -> Raster:
    from imagecodecs import bmp_decode

    size, offset, header, width, height, _, bits, compression = struct.unpack_from("<2xI4xIIiiHHI", data)
    plain = (header, compression) == (40, 0) and (bits, offset) in ((24, 54), (8, 54 + 1024))
    if not (plain and min(width, height) > 0 and size == len(data)):
        return open_with_pillow("Bmp", data, page)
    if offset + (width * bits + 31) // 32 * 4 * height > size:
        raise too_short(height, width)
    chosen_page(page, 1)
    return Raster((height, width), decoded_whole((height, width), lambda: bmp_decode(data)))


def open_sun(data: bytes, page: int | None) -> Raster:
    width, height, bits, _, encoding, _, palette = struct.unpack_from(">4x7I", data)
    if (bits, encoding, palette, width % 2) != (8, 1, 0, 0):
        return open_with_pillow("Sun", data, page)
    return _uncompressed(data, 32, (height, width), "u1", page)


def open_pnm(data: bytes, page: int | None) -> Raster:
    """Pillow would cut 16-bit colour to 8 bits, and stretch 12-bit values unevenly."""
    if data[1] in b"14":
        return open_with_pillow("Ppm", data, page)
    position, fields = 2, []
    for _ in range(3):
        if not (field := _PNM_FIELD.match(data, position)):
            raise ImageError("truncated or damaged: the PNM header lacks a number")
        position = field.end()
        fields.append(int(field[1]))
    width, height, largest = fields
    shape, dtype = (height, width, 3 if data[1] in b"36" else 1), "u1" if largest < 256 else ">u2"
    if data[1] in b"23":
        words = re.sub(rb"#[^\r\n]*", b"", data[position:]).split()
        return _uncompressed(np.array(list(map(int, words)), dtype).tobytes(), 0, shape, dtype, page)
    return _uncompressed(data, position + 1, shape, dtype, page)


def open_with_pillow(plugin: str, data: bytes, page: int | None) -> Raster:
    # The plugin is called directly: `Image.open` would apply Pillow's own limit on size.
    image = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(io.BytesIO(data))
    if frame := chosen_page(page, getattr(image, "n_frames", 1)):
        image.seek(frame)
    shape = image.height, image.width
    if plugin not in ("WebP", "Gif"):
        check_plausible(data, *shape)

    def decode() -> Pixels:
        if image.mode == "CMYK":
            return cmyk_to_rgb(np.asarray(image))
        if image.mode in ("1", "L", "LA", "RGB", "RGBA"):
            return np.asarray(image)
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))

    return Raster(shape, decoded_whole(shape, decode), orientation=exif_orientation(image.info.get("exif")))


def _uncompressed(data: bytes, offset: int, shape: tuple[int, ...], dtype: str, page: int | None) -> Raster:
    chosen_page(page, 1)
    try:
        pixels: Pixels = np.ndarray(shape, dtype, data, offset)
    except TypeError, ValueError:
        raise too_short(*shape[:2]) from None
    return Raster((shape[0], shape[1]), lambda box: pixels[box.slices])


def check_plausible(data: bytes, height: int, width: int) -> None:
    if height * width > _MOST_PIXELS_PER_BYTE * len(data):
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
