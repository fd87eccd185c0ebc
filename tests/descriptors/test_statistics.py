"""`glcm` and `intensity`."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from tests.descriptors.drawn import DEPTHS, images, texture
from tests.descriptors.test_every_descriptor import tiled_counts
from tests.reference import statistics as reference
from texpipe import ImageError, InputError, descriptor
from texpipe.kernels.levels import ranked
from texpipe.kernels.pairs import ANGLES, count_pairs

PHANTOM = json.loads(Path(__file__).with_name("ibsi-phantom.json").read_text())

# A spec's parameters, with the ends of the range and the step that they stand for.
RULES = {
    "": (reference.inner_percentiles, {"levels": 32}),
    "levels=7,range=10%..75%": (lambda values: reference.inner_percentiles(values, 10, 75), {"levels": 7}),
    "levels=40,range=own": (lambda values: (values.min().item(), values.max().item()), {"levels": 40}),
    "levels=9,range=-499..180": (lambda values: (-499, 180), {"levels": 9}),
    "width=12.5,range=-500..250": (lambda values: (-500, 250), {"width": 12.5}),
    "width=2000": (reference.inner_percentiles, {"width": 2000}),
}


def named(spec, image, mask=None):
    method = descriptor(spec)
    return dict(zip(method.bin_labels(), method.describe(image, mask).tolist(), strict=True))


@st.composite
def regions(draw, min_size):
    image = draw(images(min_size))
    share = draw(st.sampled_from([1, 0.8, 0.2]))
    valid = np.random.default_rng(draw(st.integers(0, 999))).random(image.shape) < share
    valid[0, 0] = True
    return image, valid


def discretised(rule, image, valid):
    ends, step = RULES[rule]
    return reference.discretised(image, *ends(image[valid]), **step)


@settings(max_examples=120)
@given(regions(4), st.sampled_from(list(RULES)), st.integers(1, 3), st.booleans())
def test_glcm_follows_the_definitions(region, rule, distance, symmetric):
    image, valid = region
    levels, count = discretised(rule, image, valid)
    expected = reference.glcm(levels, valid, count, distance, symmetric)
    spec, mask = f"glcm:{rule},distances={distance},symmetric={symmetric}", None if valid.all() else valid
    if expected is None:
        with pytest.raises(ImageError, match=f"no valid pixel has a valid neighbour at distance {distance}"):
            named(spec, image, mask)
        return
    mean = {f"d{distance}/{name}": value for name, value in expected.pop("mean").items()}
    each = {f"d{distance}/{a}deg/{name}": value for a in expected for name, value in expected[a].items()}
    assert named(spec, image, mask) == pytest.approx(mean, rel=1e-6, abs=1e-6)
    assert named(f"{spec},directions=each", image, mask) == pytest.approx(each, rel=1e-6, abs=1e-6)


@settings(max_examples=120)
@given(regions(1), st.sampled_from(list(RULES)))
def test_intensity_agrees_with_numpy_and_scipy(region, rule):
    image, valid = region
    expected = reference.intensity(image[valid], discretised(rule, image, valid)[0][valid])
    found = named(f"intensity:{rule}", image, None if valid.all() else valid)
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("dtype", DEPTHS)
def test_regions_that_are_too_large_to_sort_follow_the_definitions_too(dtype):
    image = texture(100, 110).astype(dtype)
    valid = texture(100, 110, seed=3) > 60
    levels, count = discretised("", image, valid)
    expected = reference.glcm(levels, valid, count, 1, True)["mean"]
    assert list(named("glcm", image, valid).values()) == pytest.approx(list(expected.values()), rel=1e-6)
    expected = reference.intensity(image[valid], levels[valid])
    assert named("intensity", image, valid) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("shape", "count", "distance"),
    [((300, 290), 32, 1), ((120, 130), 5, 7), ((100, 100), 33, 2), ((3, 70000), 2, 1), ((400, 40), 32, 1)],
)
def test_pairs_are_counted_exactly_in_any_box_and_past_what_16_bits_hold(shape, count, distance):
    mixed = np.random.default_rng(0).integers(0, count + 1, shape, np.uint16)
    for levels in (mixed, np.full(shape, count - 1, np.uint16)):
        padded = np.pad(levels, distance, constant_values=count)
        for top, left, bottom, right in [(0, 0, *shape), (1, 9, shape[0] - 1, shape[1] - 3)]:
            found, expected = np.empty((4, count, count)), np.zeros((4, count + 1, count + 1))
            count_pairs(levels, count, (top, left, bottom, right), distance, found)
            rows, columns = np.ogrid[top:bottom, left:right]
            for matrix, (down, along) in zip(expected, map(reference.STEPS.get, ANGLES), strict=True):
                others = padded[rows + distance * (1 + down), columns + distance * (1 + along)]
                np.add.at(matrix, (levels[rows, columns], others), 1)
            np.testing.assert_array_equal(found, expected[:, :count, :count])


@pytest.mark.parametrize("dtype", DEPTHS)
@pytest.mark.parametrize("size", [1, 177, 2049, 40001, 300000])
def test_values_are_ranked_exactly_however_many_they_are(dtype, size):
    top = 255 if dtype == np.uint8 else 65535
    for choices in (range(top + 1), [0, top], [top], [0]):
        values = np.random.default_rng(size).choice(choices, size).astype(dtype)
        for shares in ([0, 1], [0.01, 0.99], [0.5, 0.5], [0, 0.1, 0.5, 1]):
            ranks = (np.array(shares) * (size - 1)).astype(int)
            np.testing.assert_array_equal(ranked(values, ranks), np.sort(values)[ranks])


@pytest.mark.parametrize("rule", ["levels=6,range=1..6", "levels=6,range=own", "width=1,range=own"])
def test_the_ibsi_phantom_gives_its_reference_values(rule):
    method = descriptor(f"glcm:{rule}")
    mean = np.mean([*map(method.describe, PHANTOM["slices"], PHANTOM["masks"], strict=True)], axis=0)
    names = [label.rpartition("/")[2] for label in method.bin_labels()]
    assert {name: float(f"{value:.3g}") for name, value in zip(names, mean, strict=True)} == PHANTOM[
        "glcm_2d_averaged"
    ]


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("image", [texture(120, 90), np.full((9, 9), 77, np.uint8)], ids=["texture", "flat"])
def test_glcm_agrees_with_scikit_image(image, symmetric):
    ours = named(f"glcm:levels=32,range=0..255,distances=1+3,directions=each,symmetric={symmetric}", image)
    names = {"ASM": "energy", "homogeneity": "inv_diff_mom", "correlation": "corr", "variance": "joint_var"}
    for distance in (1, 3):
        for angle in ANGLES:
            # Its angles turn clockwise, and its distances are straight lines.
            length = distance * 2**0.5 if angle % 90 else distance
            matrix = graycomatrix(image // 8, [length], [-np.radians(angle)], 32, symmetric, normed=True)
            theirs = {key: graycoprops(matrix, key).item() for key in [*names, "contrast", "dissimilarity"]}
            theirs["joint_avg"] = graycoprops(matrix, "mean").item() + 1
            theirs["joint_entr"] = graycoprops(matrix, "entropy").item() / np.log(2)
            for key, value in theirs.items():
                assert ours[f"d{distance}/{angle}deg/{names.get(key, key)}"] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("top", [255, 4095, 65535])
def test_a_range_of_whole_bits_is_cut_as_by_division(top):
    image = np.arange(top + 1, dtype=np.uint16).reshape(16, -1)
    expected = descriptor("glcm:width=1,range=0..31").counts(image // ((top + 1) // 32))
    for pixels in (image, image.astype(np.float32)):
        np.testing.assert_array_equal(descriptor(f"glcm:range=0..{top}").counts(pixels), expected)


def test_the_default_does_not_depend_on_depth_gain_or_offset():
    glcm, image = descriptor("glcm"), texture(60, 70)
    wide = image.astype(np.uint16)
    for pixels in (wide * 16, wide * 257, wide + 30000, image.astype(int) - 1000, image / 255, image * 1e-30):
        np.testing.assert_array_equal(glcm.describe(pixels), glcm.describe(image))
    np.testing.assert_array_equal(glcm.describe(image / np.float32(255)), glcm.describe(image))


@pytest.mark.parametrize("side", [5, 15, 100])
def test_a_hot_or_dead_pixel_counts_as_the_brightest_or_darkest_sound_one(side):
    image = texture(side, side).astype(np.uint16) + 1000
    spoiled = image.copy()
    spoiled.flat[image.argmax()], spoiled.flat[image.argmin()] = 65535, 0
    assert named("glcm", spoiled) == named("glcm", image)
    assert named("intensity", spoiled)["entropy"] == named("intensity", image)["entropy"]
    assert named("glcm:range=own", spoiled)["d1/joint_entr"] < named("glcm", spoiled)["d1/joint_entr"] / 2


def test_a_few_marks_on_a_flat_ground_are_seen():
    image = np.zeros((100, 100), np.uint8)
    image[10:13, 10:13], image[50, 50] = 200, 90
    assert named("glcm", image) == named("glcm:range=own", image)
    assert named("glcm", image)["d1/contrast"] > 0
    assert named("intensity", image)["entropy"] > 0


@pytest.mark.parametrize("value", [0, 0.1, -3e17])
def test_a_flat_region_follows_the_stated_rule(value):
    found = named("glcm", np.full((7, 9), value)) | named("intensity", np.full((7, 9), value))
    assert [found[f"d1/{name}"] for name in ("corr", "info_corr1", "info_corr2", "energy")] == [1, 0, 0, 1]
    assert [found[name] for name in ("std", "skew", "kurt", "entropy", "uniformity")] == [0, 0, 0, 0, 1]


def test_faint_detail_on_a_large_offset_keeps_its_moments():
    near, far = (named("intensity", texture(50, 50) + offset) for offset in (0.0, 1e14))
    assert [far[name] for name in ("std", "skew", "kurt")] == [near[name] for name in ("std", "skew", "kurt")]


@settings(max_examples=60)
@given(st.lists(st.floats(), min_size=9, max_size=9), st.sampled_from(["glcm", "intensity", "glcm:width=1"]))
def test_any_floats_give_finite_features_or_an_explained_error(values, spec):
    try:
        assert np.isfinite(descriptor(spec).describe(np.reshape(values, (3, 3)))).all()
    except ImageError:
        assert not all(abs(value) < 100 for value in values)


@settings(max_examples=30)
@given(st.sampled_from([*DEPTHS, np.int16]), st.sampled_from(list(RULES)), st.integers(0, 999))
def test_tiles_give_the_range_and_percentiles_of_the_whole_image(dtype, rule, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(21, 30)) * rng.choice([1e-3, 1, 40], 30) + rng.choice([0, -90, 90], (21, 1))
    image = np.where(rng.random(image.shape) < rng.choice([0, 0.5, 0.995]), 0.0, image)
    image = (abs(image) if np.dtype(dtype).kind == "u" else image).clip(-255, 255).astype(dtype)
    valid = rng.random(image.shape) < 0.9
    valid[:14, :14] = False
    for method in (descriptor(f"glcm:{rule},distances=1+4"), descriptor(f"intensity:{rule}")):
        tiled, whole = tiled_counts(method, image, valid, 10), method.counts(image, valid)
        np.testing.assert_array_equal(tiled[: method.n_settled], whole[: method.n_settled])
        np.testing.assert_allclose(tiled, whole, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["glcm", "intensity"])
def test_each_channel_has_its_own_range_and_names(name):
    image = np.dstack([texture(40, 50), texture(40, 50, seed=1) // 8])
    method, alone = descriptor(f"{name}:width=2,channels=2"), descriptor(f"{name}:width=2")
    expected = np.concatenate([alone.describe(image[..., channel]) for channel in range(2)])
    np.testing.assert_array_equal(method.describe(image), expected)
    np.testing.assert_allclose(method.features(tiled_counts(method, image, None, 32)), expected, rtol=1e-6)
    assert method.bin_labels()[alone.n_bins :] == [f"channel1/{label}" for label in alone.bin_labels()]


@pytest.mark.parametrize("name", ["glcm", "intensity"])
def test_a_crop_is_described_alike_in_any_form_and_left_unchanged(name):
    method, image = descriptor(name), texture(40, 40).astype(np.float32)
    image[12, 12], mask = np.nan, np.hypot(*np.ogrid[-20:20, -20:20]) < 12
    image.flags.writeable = False
    expected, crop = method.describe(image, mask), np.s_[8:33, 8:33]
    for pixels, valid in [(image[crop], mask[crop]), (image.tolist(), mask * 7), (image[..., None], mask)]:
        np.testing.assert_array_equal(method.describe(pixels, valid), expected)
    for dtype in DEPTHS:
        pixels = texture(60, 60).astype(dtype)
        method.describe(pixels)
        np.testing.assert_array_equal(pixels, texture(60, 60))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("levels=1", "expected 2 to 256"),
        ("levels=8,width=2", "give one"),
        ("width=0", "must be positive"),
        ("width=1,range=0..4095", "more than 256 levels"),
        ("range=255", "as in range=0..255"),
        ("range=0..99%", "two percentiles"),
        ("range=9..1", "the lower first"),
        ("range=0..nan", "finite ends"),
        ("range=1%..101%", "from 0% to 100%"),
        ("distances=0", "expected 1 to 128"),
        ("distances=1.5", "whole numbers"),
        ("distances=2+2", "each once"),
        ("distance=2", "distances"),
    ],
)
def test_a_bad_spec_is_explained(parameters, message):
    with pytest.raises(InputError, match=message):
        descriptor(f"glcm:{parameters}")


def test_values_that_cannot_be_described_are_explained():
    with pytest.raises(ImageError, match="from 0 to 999 into more than 256 levels"):
        descriptor("glcm:width=1,range=own").describe([[0, 5], [7, 999]])
    with pytest.raises(ImageError, match=r"too large to square.*nodata"):
        descriptor("intensity").describe(np.float32([[1, -3.4e38]]))
