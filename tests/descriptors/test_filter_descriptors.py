import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.descriptors.drawn import DEPTHS, texture
from tests.reference import filters as reference
from texpipe import ImageError, InputError, descriptor, nearest, read_image

CASES = {
    "jslqp": reference.jslqp,
    "jslqp:sigmas=0.8+3,tau=0.2,support=11,rings=8x1.5,gradient=1": (
        lambda image: reference.jslqp(image, (0.8, 3), 0.2, 11, (8, 1.5), 1)
    ),
    "jslqp-ternary": reference.jslqp_ternary,
    "letrist": reference.letrist,
    "letrist:sigmas=0.7+1.5+2+3": lambda image: reference.letrist(image, (0.7, 1.5, 2, 3)),
    "bif": reference.bif,
    "bif:sigmas=1.5": lambda image: reference.bif(image, (1.5,)),
    "robust": reference.robust,
}
every = pytest.mark.parametrize("spec", ["jslqp", "jslqp-ternary", "letrist", "bif", "robust"])


def assert_alike(found, expected, image):
    """Rounding may carry a pixel that lies on a cut into the next bin, here at most two."""
    assert np.abs(found - expected).sum() <= 1e-6 + 2 * 2 / (image.shape[0] * image.shape[1])


@pytest.mark.parametrize("spec", CASES)
@settings(max_examples=8)
@given(st.integers(5, 40), st.integers(5, 40), st.integers(0, 99), st.sampled_from(DEPTHS), st.booleans())
def test_features_follow_the_equations(spec, height, width, seed, dtype, strided):
    image = texture(height, width, seed).astype(dtype)
    image = image[::-1].T if strided else image
    assert_alike(descriptor(spec).describe(image), CASES[spec](image), image)


@every
def test_the_depth_and_gain_of_a_picture_do_not_matter(spec):
    image = texture(60, 70)
    for other in (image.astype(np.uint16) * 257, image / np.float32(256), image * 2.0**-70, image * 2.0**70):
        assert_alike(descriptor(spec).describe(other), descriptor(spec).describe(image), image)


@pytest.mark.parametrize("spec", ["jslqp", "letrist", "bif"])
def test_a_huge_offset_does_not_swamp_the_texture(spec):
    image = texture(60, 70)
    assert_alike(descriptor(spec).describe(image + 1e12), descriptor(spec).describe(image), image)


@every
def test_turning_and_mirroring_change_nothing_even_where_the_image_saturates(spec):
    image = texture(90, 100)
    image[10:80, 20:95] = 255
    for other in (np.rot90(image), image[::-1]):
        moved = np.abs(descriptor(spec).describe(other) - descriptor(spec).describe(image)).sum()
        assert moved < 0.02


@every
def test_all_flat_images_are_alike_and_fill_one_bin_a_block(spec):
    described = descriptor(spec)
    black = described.describe(np.zeros((20, 23), np.uint8))
    assert np.count_nonzero(black) == len(described.blocks)
    for value in (np.uint8(255), np.uint16(999), np.float32(0.1), 1e9 / 7):
        np.testing.assert_array_equal(described.describe(np.full((20, 23), value)), black)


def test_a_mask_counts_exactly_the_pixels_whose_filters_avoid_it():
    valid = np.ones((60, 60), bool)
    valid[30, 30] = False
    assert descriptor("letrist").counts(texture(60, 60), valid)[:144].sum() == 60**2 - 25**2
    assert descriptor("jslqp").counts(texture(60, 60), valid)[:486].sum() == 56**2 - 29**2


def test_values_that_cannot_be_squared_are_refused():
    with pytest.raises(ImageError, match="too large"):
        descriptor("letrist").describe(texture(20, 20) * 1e200)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bif:sigmas=1+x", "as in sigmas=1\\+2\\+4"),
        ("bif:sigmas=1e9", "from 0.5 to 32"),
        ("bif:sigmas=nan", "from 0.5 to 32"),
        ("bif:sigmas=2+1", "rising"),
        ("bif:sigmas=1+2+3+4+5+6+7", "at most 6"),
        ("letrist:sigmas=2", "two scales or more"),
        ("jslqp:tau=1", "less than 1"),
        ("jslqp:support=24", "odd"),
        ("jslqp:sigmas=1+2", "as in gradient=2"),
        ("jslqp:gradient=0", "one of sigmas=1\\+2\\+4"),
    ],
)
def test_a_wrong_parameter_says_what_was_expected(spec, message):
    with pytest.raises(InputError, match=message):
        descriptor(spec)


def test_outex_accuracy_is_as_published(outex):
    def side(name):
        names, labels = np.loadtxt(outex / "000" / name, str, skiprows=1).T
        return [read_image(outex / "images" / name) for name in names], labels

    (train, train_labels), (test, labels) = side("train.txt"), side("test.txt")
    for spec, least in {"jslqp-ternary": 95.5, "letrist": 99.7, "robust": 99.8}.items():
        found, _ = nearest(descriptor(spec).describe_many(test), descriptor(spec).describe_many(train))
        assert 100 * np.mean(train_labels[found[:, 0]] == labels) >= least, spec
