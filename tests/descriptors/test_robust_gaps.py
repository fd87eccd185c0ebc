"""Specks are texture to `robust`; hot pixels, dead pixels and small holes are not."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tests.descriptors.drawn import texture
from texpipe import descriptor, nearest
from texpipe.descriptors import passes
from texpipe.descriptors.filters.gaps import small_holes
from texpipe.descriptors.filters.repair import Repair
from texpipe.descriptors.passes import LargeImage

ROBUST = descriptor("robust")


def grain(rng, side, sigma, contrast):
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), sigma)
    return rng.uniform(120, 135) + contrast * field / field.std() + rng.normal(0, 2, field.shape)


def as_bytes(values):
    return values.clip(0, 255).round().astype(np.uint8)


def accuracy(train, test, classes):
    """Image i is of class i modulo `classes`."""
    found, _ = nearest(ROBUST.describe_many(test), ROBUST.describe_many(train))
    return 100 * np.mean(found[:, 0] % classes == np.arange(len(test)) % classes)


@pytest.mark.parametrize(
    ("side", "sigma", "contrast"), [(128, 1.5, 10), (64, 0, 8), (96, 2, 25), (96, 4, 3), (96, 1, 0)]
)
@pytest.mark.parametrize(("share", "depth"), [(0.007, 255), (0.007, 60), (0.003, 255), (0.03, 80)])
def test_plain_plates_are_told_from_those_with_dark_or_bright_specks(side, sigma, contrast, share, depth):
    rng = np.random.default_rng(0)
    plates = [
        as_bytes(grain(rng, side, sigma, contrast) + sign * depth * (rng.random((side, side)) < share))
        for sign in (0, -1, 1) * 25
    ]
    assert accuracy(plates[:15], plates[15:], 3) >= 95


@cache
def materials():
    """Training and test images of five classes, and the accuracy on them."""
    rng = np.random.default_rng(1)
    sigmas = [0.7, 1.3, 2.4, (1, 2), (1, 4)]
    images = [as_bytes(grain(rng, 100, sigma, 25)) for sigma in sigmas * 25]
    return images[:25], images[25:], accuracy(images[:25], images[25:], 5)


@pytest.mark.parametrize(
    ("share", "value", "dtype", "gain", "side"),
    [
        (0.0002, 65535, np.uint16, 1, 1),
        (0.0002, 65535, np.uint16, 1, 2),
        (0.0002, 65535, np.uint16, 1, 4),
        (0.0001, 65535, np.uint16, 1, (30, 1)),
        (0.002, 65535, np.uint16, 1, 1),
        (0.02, 65535, np.uint16, 1, 1),
        (0.0002, 4095, np.uint16, 1, 1),
        (0.0005, 65535, np.uint16, 16, 1),
        (0.0002, 0, np.uint16, 200, 1),
        (0.0002, -32768, np.int16, 1, 1),
        (0.0005, 1e30, np.float32, 1 / 255, 1),
        (0.01, np.nan, np.float32, 1, 1),
        (0.1, np.nan, np.float64, 1 / 255, 1),
        (0.002, np.nan, np.float32, 1, 3),
        (0.01, np.inf, np.float16, 1, 1),
    ],
)
def test_hot_dead_and_missing_pixels_cost_at_most_two_points(share, value, dtype, gain, side):
    (train, test, clean), rng = materials(), np.random.default_rng(2)
    spoilt = [image.astype(dtype) * dtype(gain) for image in test]
    for image in spoilt:
        hit = rng.permutation(image.size).reshape(image.shape) < share * image.size
        image[ndimage.maximum_filter(hit, side)] = value
    assert clean > 90
    assert accuracy(train, spoilt, 5) >= clean - 2


def test_hot_pixels_hide_no_milder_ones():
    clean = materials()[0][1]
    image = clean.astype(np.float32)
    image[10, 10], image[50, 50], image[80, 20] = 1e12, 1e7, -9999
    shape = np.char.startswith(ROBUST.bin_labels(), "shape")
    assert np.abs(ROBUST.describe(image) - ROBUST.describe(clean))[shape].sum() < 0.02


@pytest.mark.parametrize(("ground", "peak", "blur"), [(100, 255, 0), (100, 60000, 0.7)])
def test_a_bright_scratch_on_quiet_ground_is_no_stray(ground, peak, blur):
    scratch = np.zeros((200, 200))
    scratch[50:90, 100] = peak - ground
    noise = np.random.default_rng(0).normal(size=scratch.shape)
    image = (ground + noise + ndimage.gaussian_filter(scratch, blur)).astype(np.uint16)
    np.testing.assert_array_equal(Repair(next(ROBUST.tiles(image, None))).restored.pixels, image)


def test_small_holes_are_counted_and_large_ones_stay_out_with_their_surroundings():
    valid = np.ones((100, 100), bool)
    valid[10, 10] = valid[80:83, 10:13] = valid[40:60, 40:60] = False
    counted = ROBUST.code_maps(texture(100, 100), valid)["column"] >= 0
    expected = np.ones_like(valid)
    expected[40 - 14 : 60 + 14, 40 - 14 : 60 + 14] = False
    np.testing.assert_array_equal(counted, expected)


@settings(max_examples=20)
@given(st.integers(1, 25), st.integers(1, 25), st.floats(0, 0.6), st.integers(0, 99))
def test_a_hole_is_small_if_no_window_around_it_is_mostly_invalid(height, width, share, seed):
    invalid = np.random.default_rng(seed).random((height, width)) < share
    crowded = ndimage.correlate(invalid.astype(int), np.ones((7, 7), int), mode="nearest") > 24
    np.testing.assert_array_equal(small_holes(~invalid), invalid & ~ndimage.maximum_filter(crowded, 7))


@pytest.mark.parametrize(("hot", "most"), [(False, 5), (True, 9)])
def test_a_large_image_is_read_only_a_few_times(monkeypatch, hot, most):
    monkeypatch.setattr(passes, "TILE", 64)
    monkeypatch.setattr(passes, "SHIFT", 0)
    image, reads = texture(128, 128).astype(np.uint16), []
    if hot:
        image[5, 5] = 65535

    def read(box):
        reads.append(box)
        return image[box.slices], None

    counts = ROBUST.large_counts(LargeImage(image.shape, read))
    np.testing.assert_allclose(ROBUST.features(counts), ROBUST.describe(image), atol=2e-4)
    assert 4 < len(reads) <= 4 * most
