from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tests.descriptors.drawn import images
from tests.reference import rings as reference
from texpipe.kernels.order import adaptive_thresholds, median_filter


@pytest.mark.parametrize("reach", [1, 2, 3, 4, 7])
@given(data=st.data())
def test_medians_equal_scipys(reach, data):
    image = data.draw(images(reach))
    expected = ndimage.median_filter(image, 2 * reach + 1, mode="reflect")
    np.testing.assert_array_equal(median_filter(image, reach), expected, strict=True)


@pytest.mark.parametrize("reach", [1, 2, 5, 15])
@settings(max_examples=10)
@given(data=st.data(), alpha=st.sampled_from(["0", "0.75", "1.1", "1.8"]))
def test_adaptive_thresholds_equal_the_slow_twin(reach, data, alpha):
    image = data.draw(images(2 * reach + 1, spread=8))
    found = [reference.crop(values, reach) for values in adaptive_thresholds(image, reach, Fraction(alpha))]
    np.testing.assert_array_equal(found, reference.adaptive(image, reach, 2 * reach + 1, alpha))
