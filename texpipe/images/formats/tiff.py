"""TIFF and its relatives (BigTIFF, GeoTIFF, OME-TIFF, stacks and slides): which directories are the image."""

import io
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from tifffile import TiffFile

from texpipe.errors import ImageError
from texpipe.images.formats.arrays import array_raster, guess_axes, page_count, plane_index
from texpipe.images.formats.raster import Raster, check_decodable, chosen_page, page_among
from texpipe.images.formats.tiff_page import page_raster

_NOT_PAGES = {"thumbnail", "label", "macro", "overview", "map", "probability"}  # the names of series
_PLAIN_KINDS = ("generic", "uniform", "shaped", "geotiff")  # of series whose every directory is a page
_THUMBNAIL_SIDE = 256


def open_tiff(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    flags = {"is_ndpi": True} if _has_long_offsets(stream) else {}
    # OME metadata can name other files, which neither the digest nor the stamp would cover.
    tiff = TiffFile(stream, name="image.tif", _multifile=False, **flags)  # type: ignore[arg-type]
    if not tiff.pages:
        raise ImageError("truncated or damaged: the TIFF file holds no image")
    first = tiff.pages.first
    if page is None and _ends_early(tiff, stream):
        raise _pages_missing()
    stack = first.is_imagej or first.is_ome or first.is_stk or '"truncated"' in first.description
    if len(tiff.pages) == 1 and not (stack or first.subifds):
        chosen_page(page, 1)
        return page_raster(stream, first)
    series = [one for one in tiff.series if one.name.lower().removesuffix(" image") not in _NOT_PAGES]
    series = [one for one in series if not _is_auxiliary(one.keyframe)] or series or list(tiff.series)
    main = series[0]
    if len(series) == 1 and main.kind == "shaped" and main.axes == "QYX":
        axes = guess_axes(main.shape, page)
        if axes == "YXS" and main.shape[2] < min(main.shape[:2]):
            # A (height, width, bands) array saved without saying so: each row became a page.
            check_decodable(*main.shape[:2])
            pixels = main.asarray()
            return array_raster(pixels.__getitem__, main.shape, axes, page, band)._replace(seekable=False)
    if main.kind in _PLAIN_KINDS and "C" not in main.axes and not main.is_truncated:
        if page is None and (tiff.imagej_metadata or {}).get("images", 1) > len(tiff.pages):
            raise _pages_missing()
        return _directory_raster(stream, tiff, page)
    if page is None:
        series = [series[index] for index in _without_previews([one.keyframe for one in series])]
    which, number = page_among(page, [page_count(one.shape, one.axes) for one in series])
    return _series_raster(stream, series[which], number, band)


def _has_long_offsets(stream: BinaryIO) -> bool:
    """Hamamatsu's slides pass 4 GB under the classic header, by giving each offset four more bytes."""
    head = stream.read(12)
    suspect = head.startswith(b"II*\0") and int.from_bytes(head[4:], "little") < 1 << 40
    long = suspect and stream.seek(0, io.SEEK_END) > max(1 << 32, int.from_bytes(head[4:], "little"))
    stream.seek(0)
    return long


def _ends_early(tiff: TiffFile, stream: BinaryIO) -> bool:
    """tifffile stops quietly at a link to a page beyond the end of the file."""
    stream.seek(tiff.pages.next_page_offset or 0)
    return any(stream.read(tiff.tiff.offsetsize))


def _pages_missing() -> ImageError:
    return ImageError("truncated or damaged: pages are missing; to use one that is left, give --page")


def _is_auxiliary(page: Any) -> bool:
    return bool(page.is_reduced or page.is_mask)


def _directory_raster(stream: BinaryIO, tiff: TiffFile, page: int | None) -> Raster:
    """One of the directories that are no preview, overview or mask, with the mask that follows it."""
    tiff.pages.useframes = False
    directories: list[Any] = []
    for parent in [one.aspage() for one in tiff.pages]:
        family = [parent, *(child.aspage() for child in parent.pages or ())]
        # Cameras and scanners put a preview first and the picture below it; pyramids do the reverse.
        largest = max(family, key=lambda one: (not one.is_mask, _area(one)))
        directories += [largest, *(one for one in family if one.is_mask and one is not largest)]
    places = [place for place, one in enumerate(directories) if not _is_auxiliary(one)]
    places = places or list(range(len(directories)))
    ends = dict(zip(places, [*places[1:], None], strict=True))
    if page is None:
        places = [places[index] for index in _without_previews([directories[place] for place in places])]
    place = places[chosen_page(page, len(places))]
    image, *following = directories[place : ends[place]]
    masks = (one for one in following if one.is_mask and one.shaped[2:4] == image.shaped[2:4])
    return page_raster(stream, image, mask=next(masks, None))


def _without_previews(pages: Sequence[Any]) -> list[int]:
    """Only the largest page, if all the others are small copies that the writer did not mark as such."""
    largest = max(pages, key=_area)

    def is_preview(page: Any) -> bool:
        scale = page.imagewidth / largest.imagewidth
        in_proportion = scale <= 0.51 and abs(page.imagelength - scale * largest.imagelength) <= 1.5
        tiny = max(page.imagelength, page.imagewidth) <= _THUMBNAIL_SIDE and 8 * _area(page) <= _area(largest)
        return bool(in_proportion or tiny)

    full = [index for index, page in enumerate(pages) if not is_preview(page)]
    return full if len(full) == 1 else list(range(len(pages)))


def _area(page: Any) -> int:
    return int(page.imagelength * page.imagewidth)


def _series_raster(stream: BinaryIO, series: Any, page: int, band: int | None) -> Raster:
    """One plane of a stack whose channels may each be a TIFF page of their own."""
    outer = len(series.shape) - len(series.keyframe.shape)
    planes = math.prod(series.shape[:outer])
    if not series.is_truncated and (planes != len(series.pages) or None in series.pages):
        raise ImageError("the TIFF metadata describes planes that have no page in this file")
    chosen = band is not None and "C" in series.axes[:outer] and "S" not in series.axes
    index = plane_index(series.shape, series.axes, page, band if chosen else None)
    numbers = np.arange(planes).reshape(series.shape[:outer])[tuple(index[:outer])].ravel().tolist()
    if series.is_truncated:  # one directory, after whose pixels come those of the other planes
        bands = [page_raster(stream, series.keyframe, plane=number) for number in numbers]
    else:
        bands = [page_raster(stream, series.pages[number].aspage()) for number in numbers]
    if len(bands) == 1:
        return bands[0]._replace(band_chosen=chosen)
    return bands[0]._replace(
        read=lambda box: np.dstack([one.read(box) for one in bands]), photo=False, stored=None
    )
