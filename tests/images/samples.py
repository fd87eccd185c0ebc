"""Small pictures, and files of them."""

import io

import numpy as np
import tifffile
from PIL import Image

from texpipe.images.decoding import Decoding
from texpipe.images.opening import open_file


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, kind, **options)
    return buffer.getvalue()


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def paletted(indices, table):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(np.asarray(table, np.uint8).tobytes())
    return image


def put(path, content):
    path.write_bytes(content)
    return path


def opened(path, mask=None, **options):
    return open_file(path, mask, Decoding(**options))


def valid_of(image):
    """The valid pixels of what `read_image` gave."""
    return ~np.atleast_3d(np.ma.getmaskarray(image) | np.isnan(np.asarray(image))).any(axis=2)


def assert_same(found, expected):
    assert not np.ma.is_masked(found), "masked pixels would equal anything"
    np.testing.assert_array_equal(found, expected, strict=True)
