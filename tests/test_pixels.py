import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from texpipe.errors import ImageError
from texpipe.pixels import to_grey


def test_every_8_bit_colour_gets_its_exact_luma():
    green, blue = np.mgrid[:256, :256]
    for red in range(256):
        rgb = np.dstack([np.full_like(green, red), green, blue]).astype(np.uint8)
        assert np.array_equal(to_grey(rgb), (299 * red + 587 * green + 114 * blue + 500) // 1000)


@given(arrays(st.sampled_from(["u2", "i2", "i1", "u4", "i4"]), (2, 3, 3)))
def test_deeper_and_signed_colours_keep_their_depth(rgb):
    expected = [[(299 * r + 587 * g + 114 * b + 500) // 1000 for r, g, b in row] for row in rgb.tolist()]
    assert to_grey(rgb).dtype == rgb.dtype
    assert to_grey(rgb).tolist() == expected


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_equal_float_channels_give_their_own_value_in_every_block(dtype):
    grey = np.random.default_rng(0).normal(size=(300, 400)).astype(dtype)
    np.testing.assert_array_equal(to_grey(np.dstack([grey] * 3)), grey, strict=True)


def test_float_colour_is_not_rounded():
    assert to_grey(np.array([[[1.0, 0.5, 0.25]]]))[0, 0] == pytest.approx(0.299 + 0.2935 + 0.0285)


def test_five_bands_have_no_grey():
    with pytest.raises(ImageError, match=r"5 bands.*--band.*channels=5"):
        to_grey(np.zeros((4, 4, 5), np.uint8))
