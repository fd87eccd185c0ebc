import struct
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.images.samples import assert_same, encoded, noise, put, valid_of
from texpipe import ImageError, read_image

RGB = noise(6, 7, 3)


def sun_runs(pixels, *, padded=True):
    height, width = pixels.shape[:2]
    rows = (pixels if pixels.ndim == 2 else pixels[..., ::-1]).reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, padded * rows.shape[1] % 2)))
    body = b""
    for value, run in groupby(rows.tobytes()):
        count = len(list(run))
        body += bytes([128, count - 1, value] if count > 1 else [128, 0] if value == 128 else [value])
    return (
        struct.pack(">8I", 0x59A66A95, width, height, 8 if pixels.ndim == 2 else 24, len(body), 2, 0, 0)
        + body
    )


@given(width=st.integers(1, 9), bands=st.sampled_from([(), (3,)]), padded=st.booleans(), seed=st.integers(0))
def test_sun_runs_of_any_width_give_their_pixels(tmp_path_factory, width, bands, padded, seed):
    pixels = noise(5, width, *bands, seed=seed) & 0x81
    path = put(tmp_path_factory.mktemp("sun") / "a.ras", sun_runs(pixels, padded=padded))
    assert_same(read_image(path, colour=True), pixels)


def test_cut_sun_runs_are_not_taken_for_unpadded_ones(read):
    with pytest.raises(ImageError, match="truncated"):
        read(sun_runs(RGB[..., 0])[:-3])


def bitmap(body, bits, compression, masks=(), *, height=6, header=124):
    info = struct.pack("<IiiHHII16x", header, 7, height, 1, bits, compression, len(body))
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    return struct.pack("<2sI4xI", b"BM", 14 + len(info) + len(body), 14 + len(info)) + info + body


def fields(values, bits, shifts, depth, *, top_down=False, header=124):
    words = (values.astype(np.int64) << shifts).sum(axis=2).astype(f"<u{bits // 8}")
    rows = np.pad(words if top_down else words[::-1], ((0, 0), (0, bits == 16)))
    masks = [((1 << depth) - 1) << shift for shift in shifts]
    return bitmap(rows.tobytes(), bits, 3, masks, height=-6 if top_down else 6, header=header)


@pytest.mark.parametrize("options", [{}, {"top_down": True}, {"header": 40}])
@pytest.mark.parametrize(
    ("values", "bits", "shifts", "depth", "expected"),
    [
        (RGB, 32, [0, 8, 16], 8, RGB),
        (RGB * np.uint16(4) + 1, 32, [20, 10, 0], 10, RGB * np.uint16(4) + 1),
        (RGB >> 4, 16, [8, 4, 0], 4, (RGB >> 4) * 17),
    ],
    ids=["red low", "ten bits", "four bits"],
)
def test_bit_fields_are_read_at_their_depth(read, values, bits, shifts, depth, expected, options):
    content = fields(values, bits, shifts, depth, **options)
    assert_same(read(content, colour=True), expected)
    assert_same(read(content[14:], colour=True), expected)


def test_the_alpha_field_of_a_bitmap_counts_unless_it_is_unused(read):
    shown = RGB[..., 0] > 99
    assert_same(valid_of(read(fields(np.dstack([RGB, shown * 255]), 32, [16, 8, 0, 24], 8))), shown)
    assert_same(read(fields(np.dstack([RGB, shown * 0]), 32, [16, 8, 0, 24], 8), colour=True), RGB)


def test_a_bitmap_may_hold_a_png(read):
    assert_same(read(bitmap(encoded(RGB), 0, 5), colour=True), RGB)
