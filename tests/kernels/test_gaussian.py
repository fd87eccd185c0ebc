import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.descriptors.drawn import images, texture
from tests.reference import filters as reference
from texpipe.kernels.gaussian import gradient, jets, moments, pad, smooth
from texpipe.kernels.impulses import census, speck_counts
from texpipe.pixels import Box


@given(images(1, spread=70), st.floats(0.5, 5), st.integers(1, 14), st.integers(0, 3), st.booleans())
def test_filters_equal_whole_two_dimensional_kernels(image, sigma, radius, spare, zero):
    gain = 1 / max(abs(float(image.max())), abs(float(image.min())), 1)
    padded = pad(image, radius + spare, "zero" if zero else "edge", gain=gain)
    level, x, y, xx, xy, yy = reference.derivatives(
        image * gain, sigma, radius, "constant" if zero else "edge"
    )
    alignment = (xx - yy) * (x * x - y * y) + 4 * xy * x * y
    expected = level, np.hypot(x, y), np.hypot(x, y), xx + yy, np.hypot(xx - yy, 2 * xy), alignment
    found = (
        smooth(padded, sigma, radius),
        gradient(padded, sigma, radius),
        *next(jets(padded, [sigma], [radius])),
    )
    np.testing.assert_allclose(found, expected, atol=3e-6)


def test_a_row_longer_than_a_strip_is_filtered_whole():
    image = texture(4, 3001)
    found = smooth(pad(image, 6, "edge"), 2, 6)
    np.testing.assert_allclose(found, reference.derivatives(image, 2, 6)[0], rtol=1e-5)


def test_flat_ground_has_no_gradient_at_all():
    assert not gradient(pad(np.full((9, 11), 0.1), 12, "edge"), 4, 12).any()


@given(images(4), st.booleans())
def test_moments_cover_the_valid_pixels_of_a_box(image, masked):
    valid = texture(*image.shape) % 3 > 0 if masked else np.ones(image.shape, bool)
    values = image[1:-1, 2:][valid[1:-1, 2:]].astype(float) - 7
    found = moments(image, valid if masked else None, (1, 2, image.shape[0] - 1, image.shape[1]), 7.0)
    assert found == pytest.approx((values.size, values.sum(), (values**2).sum()), rel=1e-12)


@given(st.integers(3, 40), st.integers(3, 70), st.integers(0, 99), st.booleans())
def test_the_census_counts_extremes_pairs_spikes_and_specks(height, width, seed, masked):
    rng = np.random.default_rng(seed)
    values = rng.choice([-5, 0, 0.5, 2, 6], (height, width), p=[0.1, 0.4, 0.35, 0.05, 0.1])
    values[0, :2] = -5, 6
    valid = rng.random(values.shape) < (0.7 if masked else 1)
    inner = pad(values, 0, "edge"), Box(1, 1, height - 1, width - 1), valid if masked else None
    np.testing.assert_array_equal(census(*inner, -5, 6), reference.census(values, valid))
    assert speck_counts(*inner, 0.25) == reference.specks(values, valid, 0.25)
