import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from texpipe.errors import ImageError, InputError
from texpipe.noise import Noise, parse
from texpipe.noise.kinds import KINDS

WHITE = {np.uint8: 255, np.uint16: 65535, np.float32: 1}
EXAMPLES = [f"{name}:{kind.example}" for name, kind in KINDS.items()]
TEXTURE = np.random.default_rng(0).integers(60, 200, (96, 80), np.uint8)
depths = pytest.mark.parametrize("dtype", WHITE)


def noisy(spec, pixels, content=b"image", seed=0, **given):
    (noise,) = parse(spec)
    return noise.apply(pixels, content=content, seed=seed, **given)


def at_depth(levels, dtype):
    return (levels * (WHITE[dtype] / 255)).astype(dtype)


def grey(dtype, level=102):
    return at_depth(np.full((400, 400), level), dtype)


def test_a_spec_gives_each_distinct_level_once():
    levels = parse(" Salt-Pepper: 0.02, 0.1,0.10")
    assert levels == [Noise("salt-pepper", 0.02), Noise("salt-pepper", 0.1)]
    assert parse("gaussian:5.0")[0].spec == "gaussian:5"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gausian:5", "did you mean 'gaussian'"),
        ("gaussian", "as in gaussian:5"),
        ("gaussian:sigma=5", "8-bit grey levels"),
        ("gaussian:nan", "from 0 to 255"),
        ("salt-pepper:10", "salt-pepper:10: a level is a fraction of the pixels, from 0 to 1"),
        ("speckle:-1", "from 0 to 10"),
        ("blur:1e9", "from 0 to 100"),
        ("jpeg:0", "from 1 to 100"),
        ("jpeg:50.5", "whole-number"),
    ],
)
def test_a_wrong_spec_says_what_was_expected(spec, message):
    with pytest.raises(InputError, match=message):
        parse(spec)


@depths
@pytest.mark.parametrize("density", [0.02, 0.5, 1])
def test_salt_and_pepper_each_reach_half_the_density(dtype, density):
    result = noisy(f"salt-pepper:{density}", grey(dtype))
    assert (result == 0).mean() == pytest.approx(density / 2, rel=0.06)
    assert (result == WHITE[dtype]).mean() == pytest.approx(density / 2, rel=0.06)


@depths
def test_random_impulses_reach_their_density_and_cover_the_range(dtype):
    result = noisy("random-impulse:0.2", grey(dtype))
    hit = result != grey(dtype)
    assert hit.mean() == pytest.approx(0.2, rel=0.02)
    assert np.quantile(result[hit] / WHITE[dtype], [0.1, 0.5, 0.9]) == pytest.approx(
        [0.1, 0.5, 0.9], abs=0.01
    )


def test_an_impulse_takes_every_channel_of_its_pixel():
    result = noisy("salt-pepper:0.3", np.dstack([grey(np.uint8)] * 3))
    assert (result == result[..., :1]).all()


@depths
def test_gaussian_levels_are_8_bit_grey_levels_at_any_depth(dtype):
    levels = noisy("gaussian:5", grey(dtype)) * (255 / WHITE[dtype])
    assert (levels.mean(), levels.std()) == pytest.approx((102, 5), abs=0.05)


@depths
@pytest.mark.parametrize("level", [51, 153])
def test_speckle_grows_with_the_pixel(dtype, level):
    assert noisy("speckle:0.1", grey(dtype, level), depth=16).std() * 255 / WHITE[dtype] == pytest.approx(
        level / 10, 0.02
    )


def test_blur_spreads_a_point_by_sigma_within_its_channel():
    point = np.zeros((41, 41, 3))
    point[20, 20, 1] = 1
    result = noisy("blur:2.5", point)
    assert result[..., 1].sum(axis=0) @ (np.arange(41) - 20) ** 2 == pytest.approx(2.5**2, rel=0.01)
    assert not result[..., ::2].any()


@pytest.mark.parametrize("image", [TEXTURE, np.dstack([TEXTURE, TEXTURE[::-1], 255 - TEXTURE])])
def test_jpeg_equals_saving_the_file(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=30)
    assert np.array_equal(noisy("jpeg:30", image), Image.open(file))


def test_jpeg_refuses_a_side_that_the_format_cannot_hold():
    with pytest.raises(ImageError, match="70000 pixels"):
        noisy("jpeg:50", np.zeros((1, 70_000), np.uint8))


@depths
@pytest.mark.parametrize("spec", EXAMPLES)
def test_one_picture_gets_the_same_noise_at_any_depth(spec, dtype):
    levels = noisy(spec, at_depth(TEXTURE, dtype)) * (255 / WHITE[dtype])
    assert np.abs(levels - noisy(spec, TEXTURE)).max() <= 0.51


def test_floats_outside_0_to_1_widen_the_scale_and_are_not_cut():
    image = np.tile([-100.0, 50.0, 410.0], (300, 100))
    assert set(np.unique(noisy("salt-pepper:1", image))) == {-100, 410}
    assert noisy("gaussian:5", image)[:, 1::3].std() == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize("spec", EXAMPLES)
def test_noise_follows_seed_and_content_exactly_when_it_is_random(spec):
    first = noisy(spec, TEXTURE)
    assert not np.array_equal(first, TEXTURE)
    assert np.array_equal(first, noisy(spec, TEXTURE))
    for other in noisy(spec, TEXTURE, seed=-1), noisy(spec, TEXTURE, content=b"other"):
        assert np.array_equal(first, other) != parse(spec)[0].random


@pytest.mark.parametrize("spec", EXAMPLES)
def test_missing_values_stay_where_they_were(spec):
    image = at_depth(TEXTURE, np.float32)
    image[10:30, 5:9] = np.nan
    assert np.array_equal(np.isnan(noisy(spec, image)), np.isnan(image))


@given(
    st.sampled_from(EXAMPLES),
    arrays(st.sampled_from(["u1", "u2", "i2", "i4", "f4", "?"]), array_shapes(min_dims=2, max_dims=3)),
)
def test_any_image_keeps_its_type_and_shape_and_is_left_untouched(spec, image):
    image.flags.writeable = False
    result = noisy(spec, image)
    assert (result.dtype, result.shape) == (image.dtype, image.shape)
    assert np.array_equal(np.isfinite(result), np.isfinite(image))


@pytest.mark.parametrize(
    ("dtype", "bits", "black"), [("u2", 8, 0), ("u2", 12, 0), ("i2", 12, 0), ("i2", 12, -2048), ("i4", 20, 0)]
)
@pytest.mark.parametrize("spec", ["gaussian:5", "salt-pepper:0.2", "random-impulse:0.2", "jpeg:30"])
def test_wide_integers_get_the_noise_of_the_bits_that_they_use(spec, dtype, bits, black):
    step = (2**bits - 1) / 255
    levels = (noisy(spec, np.rint(TEXTURE * step + black).astype(dtype)) - black) / step
    assert np.abs(levels - noisy(spec, TEXTURE)).max() <= 0.55


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_hot_pixels_neither_strengthen_the_noise_nor_are_cut(dtype):
    image = np.tile(TEXTURE, (2, 2)).astype(dtype)
    hot = image.copy()
    hot[::70, ::70] = 65535
    result = noisy("gaussian:5", hot)
    np.testing.assert_array_equal(result[hot == image], noisy("gaussian:5", image)[hot == image])
    assert result[::70, ::70].min() > 65000


@pytest.mark.parametrize("spec", EXAMPLES)
def test_masked_pixels_take_no_part(spec):
    hidden = np.indices(TEXTURE.shape)[1] < 30
    first, second = (
        noisy(spec, np.ma.array(np.where(hidden, junk, TEXTURE / 255), mask=hidden)) for junk in (-9999, 7)
    )
    np.testing.assert_array_equal(first.mask, hidden)
    np.testing.assert_array_equal(first.compressed(), second.compressed())
