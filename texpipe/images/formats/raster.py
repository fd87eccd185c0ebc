"""What every decoder returns, and the steps that several share."""

from collections.abc import Callable
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from texpipe.errors import ImageError
from texpipe.pixels import Box, Pixels

MAX_DECODED = 1 << 30  # pixels in anything that can only be decoded whole
MAX_SEEKABLE_PIECE = 1 << 24  # with larger tiles or strips, reading by regions saves nothing


class Raster(NamedTuple):
    """One page of a file as it is stored. Nothing is decoded until `read` is called."""

    shape: tuple[int, int]
    read: Callable[[Box], Pixels]  # (height, width) or (height, width, bands)
    seekable: bool = False
    photo: bool = True  # the bands are grey or RGB, and any further one is alpha
    orientation: int = 1  # as EXIF numbers them
    nodata: float | None = None
    lossy: bool = False
    band_chosen: bool = False  # `read` gives only the band that was asked for


def decoded_whole(shape: tuple[int, int], decode: Callable[[], Pixels]) -> Callable[[Box], Pixels]:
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


def chosen_page(page: int | None, pages: int) -> int:
    if page is None and pages > 1:
        raise ImageError(f"the file has {pages} pages; choose one with --page (0 to {pages - 1})")
    if page is not None and page >= pages:
        raise ImageError(f"there is no page {page}: the file has {pages}, counted from 0")
    return page or 0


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
    """The device-independent approximation R = (1 - C)(1 - K), at the same depth."""
    white = np.iinfo(cmyk.dtype).max
    paper = white - cmyk.astype(np.uint64)
    rgb: Pixels = ((paper[..., :3] * paper[..., 3:4] + white // 2) // white).astype(cmyk.dtype)
    return rgb
