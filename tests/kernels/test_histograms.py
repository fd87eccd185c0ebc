import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from texpipe.kernels.histograms import add_counts, joint, quantise
from texpipe.kernels.masks import erode
from texpipe.pixels import Box

seeds, sides = st.integers(0, 999), st.integers(1, 40)


@pytest.mark.parametrize(
    ("n_bins", "dtype"),
    [(10, np.uint8), (26, np.uint8), (256, np.uint8), (972, np.uint16), (70_000, np.uint32), (5, np.int64)],
)
@given(seed=seeds, height=sides, width=st.integers(1, 150), masked=st.booleans())
def test_counts_cover_the_valid_pixels_of_a_box(n_bins, dtype, seed, height, width, masked):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, n_bins, (height, width)).astype(dtype)
    (top, bottom), (left, right) = (sorted(rng.integers(0, side + 1, 2).tolist()) for side in codes.shape)
    box, valid = Box(top, left, bottom, right), rng.random(codes.shape) < (0.7 if masked else 1)
    counts = np.ones(n_bins)
    add_counts(codes, box, valid if masked else None, counts)
    expected = np.bincount(codes[box.slices][valid[box.slices]], minlength=n_bins)
    np.testing.assert_array_equal(counts, expected + 1)


@pytest.mark.parametrize("code", [np.uint8(7), np.uint8(200)])
def test_a_large_flat_image_overflows_no_counter(code):
    counts = np.zeros(code + 1)
    add_counts(np.full((300, 1000), code), Box(0, 0, 300, 1000), None, counts)
    assert counts[code] == counts.sum() == 300_000


@pytest.mark.parametrize(
    ("n_bins", "code"), [(10, np.uint8(10)), (300, np.uint16(999)), (5000, np.int64(-1))]
)
def test_a_code_outside_its_block_is_an_error_not_a_stray_write(n_bins, code):
    with pytest.raises(ValueError, match="900 codes lie outside"):
        add_counts(np.full((9, 100), code), Box(0, 0, 9, 100), None, np.zeros(n_bins))


def test_a_code_map_smaller_than_its_area_is_an_error():
    with pytest.raises(ValueError, match="does not cover"):
        add_counts(np.zeros((4, 4), np.uint8), Box(0, 0, 5, 4), None, np.zeros(2))


@pytest.mark.parametrize("sizes", [(2, 128), (256, 1), (1, 256), (26, 26, 2), (699_252, 4)])
def test_joint_codes_put_the_slowest_variable_first(sizes):
    rng = np.random.default_rng(0)
    maps = [rng.integers(0, size, (9, 9)).astype(np.min_scalar_type(size - 1)) for size in sizes]
    np.testing.assert_array_equal(joint(*zip(maps, sizes, strict=True)), np.ravel_multi_index(maps, sizes))


@given(seed=seeds, height=sides, width=sides)
def test_quantising_counts_the_cuts_below_a_value(seed, height, width):
    values = np.random.default_rng(seed).integers(0, 9, (height, width)).astype(float)
    cuts = np.array([1, 2.5, 2.5, 7])
    np.testing.assert_array_equal(quantise(values, cuts), np.searchsorted(cuts, values))


@given(seed=seeds, height=sides, width=sides, reach=st.integers(0, 12))
def test_erosion_equals_a_minimum_filter(seed, height, width, reach):
    valid = np.random.default_rng(seed).random((height, width)) < 0.99
    expected = ndimage.minimum_filter(valid, 2 * reach + 1, mode="constant", cval=True)
    np.testing.assert_array_equal(erode(valid, reach), expected)
