"""What every decoder returns, and the steps that several share."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from texpipe.errors import ImageError
from texpipe.pixels import Box, Mask, Pixels

MAX_DECODED = 1 << 30  # pixels in anything that can only be decoded whole
LARGE = 1 << 24  # pixels; a larger image is decoded in stripes, and a larger tile is no use for seeking
_STRIPE = 1 << 20  # pixels

Reader = Callable[[Box], Pixels]  # (height, width) or (height, width, bands)


class Raster(NamedTuple):
    """One page of a file as it is stored. Nothing is decoded until `read` is called."""

    shape: tuple[int, int]
    read: Reader
    seekable: bool = False
    photo: bool = True  # the bands are grey or RGB, and any further one is said to be alpha
    alpha: bool = False  # the last of many bands is said to be alpha
    orientation: int = 1  # as EXIF numbers them
    nodata: float | None = None
    geographic: bool = False  # a nodata value is a stored one, as in GIS programs
    lossy: bool = False
    band_chosen: bool = False  # `read` gives only the band that was asked for
    stored: Reader | None = None  # the numbers in the file, if `read` shows them as others
    present: Callable[[Box], Mask] | None = None  # the pixels that the file itself marks as valid
    stripes: Callable[[int], Iterator[Pixels]] | None = None  # so many rows at a time, holding no others


Decoder = Callable[[BinaryIO, int | None, int | None], Raster]  # of a file, and the page and band asked for


def as_bands(pixels: Pixels) -> Pixels:
    """As (height, width, bands), of a type that arithmetic is quick on."""
    pixels = pixels if pixels.ndim == 3 else pixels[..., None]
    if pixels.dtype.kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    if pixels.dtype.char == "e":
        return pixels.astype(np.float32)
    return pixels if pixels.dtype.isnative else pixels.astype(pixels.dtype.newbyteorder("="))


def in_stripes(raster: Raster, box: Box) -> Iterator[tuple[Box, Pixels]]:
    """A box with its bands: at once, unless it is all of a large image that cannot be read by regions."""
    height, width = raster.shape
    if raster.seekable or box.shape != raster.shape or height * width <= LARGE:
        yield box, as_bands(raster.read(box))
        return
    check_decodable(height, width)
    rows = max(1, _STRIPE // width)
    boxes = [Box(top, 0, min(top + rows, height), width) for top in range(0, height, rows)]
    stripes = raster.stripes(rows) if raster.stripes else map(raster.read, boxes)
    yield from zip(boxes, map(as_bands, stripes), strict=True)


def uncompressed(data: bytes, offset: int, shape: tuple[int, ...], dtype: str, page: int | None) -> Raster:
    chosen_page(page, 1)
    try:
        pixels: Pixels = np.ndarray(shape, dtype, data, offset)
    except TypeError, ValueError:
        raise too_short(*shape[:2]) from None
    return Raster((shape[0], shape[1]), lambda box: pixels[box.slices])


def decoded_whole(shape: tuple[int, int], decode: Callable[[], Pixels]) -> Reader:
    """A `read` that decodes everything at its first call."""
    once = cache(decode)

    def read(box: Box) -> Pixels:
        check_decodable(*shape)
        return once()[box.slices]

    return read


def check_decodable(height: int, width: int) -> None:
    if height * width > MAX_DECODED:
        raise ImageError(
            f"{width} x {height} pixels would have to be decoded at once, and the limit for that is "
            f"{MAX_DECODED:,}; save the image as tiled TIFF or Zarr"
        )


def too_short(height: int, width: int) -> ImageError:
    return ImageError(f"truncated or damaged: too short for the {width} x {height} pixels in its header")


def unsupported(what: str) -> ImageError:
    """For a file that may well be sound."""
    return ImageError(f"unsupported: texpipe cannot decode {what}; save the image as PNG or plain TIFF")


class SeveralPages(ImageError):
    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


def chosen_page(page: int | None, pages: int) -> int:
    if page is None and pages > 1:
        raise SeveralPages(f"the file has {pages} pages; choose one with --page (0 to {pages - 1})", pages)
    if page is not None and page >= pages:
        raise ImageError(f"there is no page {page}: the file has {pages}, counted from 0")
    return page or 0


def page_among(page: int | None, counts: list[int]) -> tuple[int, int]:
    """Which of a file's series holds the page, and its number there. Pages count through all of them."""
    number = chosen_page(page, sum(counts))
    which = int(np.searchsorted(np.cumsum(counts), number, side="right"))
    return which, number - sum(counts[:which])


def check_band(band: int, bands: int) -> None:
    if band >= bands:
        raise ImageError(f"there is no band {band}: the image has {bands}, counted from 0")


def read_plain(stream: BinaryIO, offset: int, shape: tuple[int, ...], dtype: Any, box: Box) -> Pixels:
    """A box of an uncompressed row-major array. Reading, unlike mapping, keeps the rest out of memory."""
    pixels = np.empty((*box.shape, *shape[2:]), dtype)
    step = pixels.itemsize * int(np.prod(shape[2:]))
    runs = pixels.reshape(1 if box.shape[1] == shape[1] else len(pixels), -1).view(np.uint8)
    for row, run in enumerate(runs, box.top):
        stream.seek(offset + (row * shape[1] + box.left) * step)
        if stream.readinto(run) != run.size:  # type: ignore[attr-defined]
            raise too_short(*shape[:2])
    return pixels


def cmyk_to_rgb(cmyk: Pixels) -> Pixels:
    """The device-independent approximation R = (1 - C)(1 - K), at the same depth. Further bands follow."""
    white = np.iinfo(cmyk.dtype).max
    paper = white - cmyk.astype(np.uint64)
    rgb: Pixels = ((paper[..., :3] * paper[..., 3:4] + white // 2) // white).astype(cmyk.dtype)
    return rgb if cmyk.shape[2] == 4 else np.dstack([rgb, cmyk[..., 4:]])
