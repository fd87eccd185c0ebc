"""Reading one image, for use from Python."""

import os

from texpipe.datasets.files import Files
from texpipe.datasets.options import DEFAULT_MAX_PIXELS, DatasetOptions
from texpipe.errors import ImageError
from texpipe.locations import absolute
from texpipe.pixels import Box, Pixels


def read_image(
    source: str | os.PathLike[str],
    *,
    colour: bool = False,
    page: int | None = None,
    band: int | None = None,
    max_pixels: int = DEFAULT_MAX_PIXELS,
) -> Pixels:
    """The image at a path or URI, upright and at its own depth.

    The result is grey, of shape `(height, width)`. With `colour=True`, an image of several channels
    keeps them, alpha aside, as `(height, width, channels)`. `page` and `band` count from 0.
    """
    location = absolute(source)
    files = Files(DatasetOptions(location=location, page=page, band=band, max_pixels=max_pixels))
    try:
        with files.open(location, None) as picture:
            pixels = picture.stored(Box(0, 0, *picture.shape))
            return pixels if colour else picture.grey(pixels)
    except ImageError as error:
        raise ImageError(f"{os.fspath(source)}: {error}") from error.__cause__
