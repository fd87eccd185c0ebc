import numpy as np
import pytest
from scipy.signal import correlate

from texpipe.kernels.banks import dense_responses, parity_responses, separated, strips


def drawn(radius, n_filters):
    rng, side = np.random.default_rng(radius), 2 * radius + 1
    image = rng.normal(size=(side + 9, side + 70)).astype(np.float32)
    filters = rng.normal(size=(n_filters, side, side)) / side
    return image, filters, np.array([correlate(image, each, "valid", "fft") for each in filters])


@pytest.mark.parametrize("radius", range(1, 27))
def test_the_parts_of_separated_filters_add_up_to_their_correlation(radius):
    image, filters, expected = drawn(radius, 3)
    [(_, strip)] = strips(image, radius)
    parts = parity_responses(strip, separated(filters, 1e-9), radius)
    found = parts.sum(axis=1).reshape(3, strip.rows, strip.stride)
    np.testing.assert_allclose(found[:, :10, :71], expected, atol=1e-4)


@pytest.mark.parametrize("n_filters", [1, 4, 7])
def test_any_number_of_dense_filters_gives_their_correlation(n_filters):
    image, filters, expected = drawn(2, n_filters)
    [(_, strip)] = strips(image, 2)
    found = dense_responses(strip, 5, filters.reshape(n_filters, -1).astype(np.float32))
    np.testing.assert_allclose(found[:, :10, :71], expected, atol=1e-5)
