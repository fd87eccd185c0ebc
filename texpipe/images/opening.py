"""Opening an image together with its mask."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from texpipe.errors import ImageError
from texpipe.images import streams
from texpipe.images.decoding import Decoding
from texpipe.images.formats.arrays import open_zarr
from texpipe.images.formats.detect import open_raster
from texpipe.images.formats.raster import Raster, SeveralPages
from texpipe.images.masks import MaskFile
from texpipe.images.picture import MASK, Picture, image_faults
from texpipe.images.streams import Content
from texpipe.images.upright import aligned
from texpipe.locations import absolute

Source = str | os.PathLike[str]


def fetch_both(
    fetch: Callable[[str], Content], path: str, mask: str | None, stack: ExitStack
) -> list[Content]:
    """The content of an image, then that of its mask if it has one. `stack` closes any streams."""
    contents = []
    for name, prefix in (path, ""), (mask, MASK):
        if name is not None:
            with image_faults(prefix):
                content = fetch(name)
            contents.append(content if isinstance(content, bytes | str) else stack.enter_context(content))
    return contents


def open_picture(contents: list[Content], decoding: Decoding) -> Picture:
    """The picture in what `fetch_both` gave."""
    with image_faults():
        image, mask = _raster(contents[0], decoding.page, decoding.band), None
    if len(contents) > 1:
        with image_faults(MASK):
            mask = MaskFile(
                aligned(_mask_raster(contents[1], contents[0], decoding.page), image), decoding.mask_values
            )
    return Picture(image, mask, decoding)


@contextmanager
def open_file(source: Source, mask: Source | None, decoding: Decoding) -> Iterator[Picture]:
    """The picture at a path or URI. An `ImageError` in the block names the file."""
    try:
        with ExitStack() as stack:
            locations = absolute(source), None if mask is None else absolute(mask)
            yield open_picture(fetch_both(streams.fetch_image, *locations, stack), decoding)
    except ImageError as error:
        raise ImageError(f"{os.fspath(source)}: {error}") from error.__cause__


def _mask_raster(mask: Content, image: Content, page: int | None) -> Raster:
    """A mask of one page serves any page of its image. A stack of masks has one for each."""
    try:
        return _raster(mask, None, None)
    except SeveralPages as several:
        if several.count != (pages := _page_count(image)):
            raise ImageError(
                f"it has {several.count} pages and the image {pages}; expected one, or as many"
            ) from None
    return _raster(mask, page, None)


def _page_count(content: Content) -> int:
    try:
        _raster(content, None, None)
    except SeveralPages as several:
        return several.count
    return 1


def _raster(content: Content, page: int | None, band: int | None) -> Raster:
    return open_zarr(content, page, band) if isinstance(content, str) else open_raster(content, page, band)
