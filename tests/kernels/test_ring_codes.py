import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import local_binary_pattern

from tests.descriptors.drawn import images, texture
from tests.reference import rings as reference
from texpipe.kernels.mappings import bin_count, map_patterns
from texpipe.kernels.rings import ring_codes
from texpipe.kernels.sampling import COLUMN, ONE, ROW, WEIGHT, Ring

MOST_POINTS = {"none": 20, "ri": 12, "u2": 32, "riu2": 128, "ones": 128}


@pytest.mark.parametrize("mapping", MOST_POINTS)
@given(data=st.data(), radius=st.floats(0.1, 5))
def test_any_ring_equals_the_slow_twin(mapping, data, radius):
    ring = Ring(data.draw(st.integers(2, MOST_POINTS[mapping])), radius)
    image = data.draw(images(2 * ring.reach + 1))
    expected, size = reference.coded(reference.signs(image, (ring.points, radius)), mapping)
    np.testing.assert_array_equal(reference.crop(ring_codes(image, ring, mapping), ring.reach), expected)
    assert bin_count(ring.points, mapping) == size


@settings(max_examples=100)
@given(quarter=st.integers(1, 32), radius=st.floats(0.1, 128) | st.sampled_from([1.41421, 0.99999, 2.00001]))
def test_weights_sum_to_one_stay_in_reach_and_turn_with_the_ring(quarter, radius):
    ring = Ring(4 * quarter, radius)
    assert (ring.taps[..., WEIGHT].sum(axis=1) == ONE).all()
    assert ring.taps[..., WEIGHT].min() >= 0
    assert abs(ring.taps[..., [ROW, COLUMN]]).max() <= ring.reach
    for corners, next_corners in zip(
        ring.taps.tolist(), np.roll(ring.taps, -quarter, 0).tolist(), strict=True
    ):
        assert {(-column, row, weight) for row, column, weight in corners} == set(map(tuple, next_corners))


@pytest.mark.parametrize("points", [6, 8, 9, 12])
@pytest.mark.parametrize("mapping", ["ri", "u2"])
def test_every_pattern_gets_its_bin(mapping, points):
    patterns = np.arange(2**points, dtype=np.uint8 if points <= 8 else np.uint32)
    expected = [reference.code(format(pattern, f"0{points}b"), mapping) for pattern in patterns]
    assert map_patterns(patterns, points, mapping).tolist() == expected


def test_ri_bins_of_24_points_follow_the_least_rotations():
    patterns = np.append(np.random.default_rng(0).integers(0, 2**24, 500), [0, 2**24 - 1]).astype(np.uint32)
    least = [reference.least_rotation(format(pattern, "024b")) for pattern in patterns]
    bins = map_patterns(patterns, 24, "ri")
    assert bins[-2:].tolist() == [0, 699_251]
    np.testing.assert_array_equal(*(np.unique(x, return_inverse=True)[1] for x in (bins, least)))


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (12, 1.5), (16, 2)])
@pytest.mark.parametrize(
    ("mapping", "method"), [("none", "default"), ("riu2", "uniform"), ("ri", "ror"), ("u2", "nri_uniform")]
)
def test_agrees_with_scikit_image_away_from_ties_and_borders(points, radius, mapping, method):
    image, ring = texture(60, 70), Ring(points, radius)
    differences = reference.samples(image, (points, radius), ring.reach) - reference.crop(image, ring.reach)
    is_clear = (abs(differences) > 0.01).all(axis=0)
    ours = reference.crop(ring_codes(image, ring, mapping), ring.reach)[is_clear]
    theirs = reference.crop(local_binary_pattern(image, points, radius, method), ring.reach)[is_clear]
    assert is_clear.mean() > 0.9
    if mapping in ("none", "riu2"):
        np.testing.assert_array_equal(ours, theirs)
    else:  # the same classes under other numbers
        assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
