import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.images.samples import assert_same, noise
from texpipe import ImageError
from texpipe.images.formats import png as png_module
from texpipe.images.formats.png import open_png
from texpipe.images.picture import image_faults
from texpipe.pixels import Box


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(filters, width, depth=8, colour=0, seed=0, rows=None):
    """Any bytes are a valid filtered row, so these files exercise every filter on arbitrary values."""
    size = width * depth // 8 * {0: 1, 2: 3, 4: 2, 6: 4}[colour]
    lines = np.column_stack([np.array(filters, np.uint8), noise(len(filters), size, seed=seed)])
    packed = zlib.compress(lines.tobytes())
    header = struct.pack(">IIBB3x", width, rows or len(filters), depth, colour)
    chunks = [(b"IHDR", header), (b"IDAT", packed[:7]), (b"IDAT", packed[7:]), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


@pytest.fixture(params=["whole", "streamed"])
def either_path(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(png_module, "LARGE", 0)
        monkeypatch.setattr(png_module, "_BLOCK", 5)


def decode(content):
    with image_faults():
        raster = open_png(io.BytesIO(content), None, None)
        pixels = raster.read(Box(0, 0, *raster.shape))
    return np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("=")))


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("colour", [0, 2, 4, 6])
@given(
    filters=st.lists(st.integers(0, 4), min_size=1, max_size=9), width=st.integers(1, 70), seed=st.integers(0)
)
def test_the_fast_path_equals_libpng(either_path, depth, colour, filters, width, seed):
    content = png(filters, width, depth, colour, seed)
    expected = np.atleast_3d(imagecodecs.png_decode(content))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(imagecodecs, "png_decode", None)
        assert_same(decode(content), expected)


def test_paeth_breaks_ties_as_libpng_does():
    content = png([4] * 700, 700)
    assert_same(decode(content)[..., 0], imagecodecs.png_decode(content))


def test_a_flipped_bit_in_the_header_or_pixels_is_noticed(either_path):
    content = png([1, 4, 3], 5)
    for place in range(16, len(content) - 12):
        with pytest.raises(ImageError):
            decode(content[:place] + bytes([content[place] ^ 2]) + content[place + 1 :])


@pytest.mark.parametrize("content", [png([0, 5], 4), png([0, 0], 4, rows=3)], ids=["filter", "rows"])
def test_sound_checksums_do_not_excuse_bad_data(either_path, content):
    with pytest.raises(ImageError, match="damaged"):
        decode(content)


def test_the_zeros_that_end_an_unfinished_download_are_not_read():
    class Counted(io.BytesIO):
        taken = 0

        def read(self, size=-1):
            data = super().read(size)
            self.taken += len(data)
            return data

    stream = Counted(png([1] * 30, 30)[:300] + bytes(1 << 20))
    with pytest.raises(ImageError, match="truncated"):
        open_png(stream, None, None)
    assert stream.taken < 300
