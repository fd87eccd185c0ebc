import numpy as np
import pytest
from hypothesis import given, settings
from scipy.spatial.distance import pdist

from tests.descriptors.drawn import images, texture
from tests.reference import textons as reference
from texpipe import ImageError, InputError, descriptor
from texpipe.descriptors.textons.kmeans import kmeans
from texpipe.kernels.textons import Dictionary

TRAINING = [texture(60, 64, seed) for seed in range(4)], [0, 0, 1, 1]
MEASUREMENTS = {
    "vz-mr8": reference.mr8,
    "vz-joint:aligned=false": lambda image: reference.patches(image, 7),
    "vz-joint:aligned=false,size=3,textons=1": lambda image: reference.patches(image, 3),
    "random-projections": lambda image: reference.projected_patches(image, 11),
    "random-projections:size=5": lambda image: reference.projected_patches(image, 5),
}


def all_vectors(described, image, mask=None):
    """A class of one small image is sampled whole, in order."""
    return described.fit_image(image, mask, 0, 1)[0]["vectors"]


@given(images(11, spread=70))
def test_gabor_equals_the_reference(image):
    np.testing.assert_allclose(descriptor("gabor").describe(image), reference.gabor(image), atol=1e-6)


@pytest.mark.parametrize("orientation", range(6))
def test_a_grating_excites_the_gabor_filter_of_its_frequency_and_angle(orientation):
    y, x = np.mgrid[:90, :300]
    angle = orientation * np.pi / 6
    grating = np.sin(2 * np.pi * 0.2 * (x * np.cos(angle) - y * np.sin(angle)))
    assert descriptor("gabor").describe(grating).argmax() == 2 * 6 + orientation


@settings(max_examples=10)
@given(images(23))
def test_dns_lbp_is_lbp_and_the_reference_structure(image):
    patterns, structure = np.split(descriptor("dns-lbp:rings=16x2").describe(image), [18])
    np.testing.assert_array_equal(patterns, descriptor("lbp:rings=16x2").describe(image))
    np.testing.assert_allclose(structure, reference.structure(image), atol=1e-5)


@pytest.mark.parametrize("spec", MEASUREMENTS)
@pytest.mark.parametrize("shape", [(49, 49), (50, 256), (131, 77)])
def test_texton_maps_equal_the_reference(spec, shape):
    fitted, image = descriptor(spec).fit(*TRAINING), texture(*shape, seed=7)
    vectors = reference.weber(MEASUREMENTS[spec](image))
    # MR8's filters are cut short and factorised; the others differ by rounding alone.
    error, misplaced = (0.01, 0.01) if spec == "vz-mr8" else (1e-4, 1e-3)
    np.testing.assert_allclose(all_vectors(fitted, image), vectors, atol=error)
    codes = fitted.code_maps(image)["textons"]
    expected = reference.nearest_textons(vectors, fitted.learned["textons"])
    assert np.mean(codes[codes >= 0] != expected) <= misplaced
    counts = np.bincount(codes[codes >= 0], minlength=fitted.n_bins)
    np.testing.assert_allclose(fitted.describe(image), counts / counts.sum(), atol=1e-7)


@pytest.mark.parametrize("size", [3, 5, 7])
def test_aligned_patches_lie_as_far_apart_as_turned_ring_samples(size):
    image = texture(20, 23)
    vectors = all_vectors(descriptor(f"vz-joint:size={size}"), image)
    expected = reference.weber(reference.aligned_patches(image, size))
    np.testing.assert_allclose(pdist(vectors), pdist(expected), atol=2e-3)


@pytest.mark.parametrize(
    ("spec", "invariant"), [("vz-mr8", True), ("vz-joint", True), ("vz-joint:aligned=false", False)]
)
def test_a_quarter_turn_changes_only_upright_patches(spec, invariant):
    fitted, image = descriptor(spec).fit(*TRAINING), texture(100, 90, 1)
    assert (abs(fitted.describe(image) - fitted.describe(np.rot90(image))).sum() < 0.01) == invariant


def test_fitting_follows_the_seed():
    first, again, other = (descriptor(f"vz-joint:seed={seed}").fit(*TRAINING).learned for seed in (0, 0, 1))
    np.testing.assert_array_equal(first["textons"], again["textons"])
    assert not np.array_equal(first["textons"], other["textons"])


def test_only_windows_inside_the_mask_are_sampled():
    described, image = descriptor("vz-joint:aligned=false"), texture(30, 40)
    mask = np.zeros(image.shape, bool)
    mask[5:25, 11:30] = True
    np.testing.assert_allclose(
        all_vectors(described, image, mask), all_vectors(described, image[5:25, 11:30]), atol=1e-5
    )
    with pytest.raises(ImageError, match="no valid pixel"):
        all_vectors(described, image, np.eye(30, 40))


def test_a_large_class_is_sampled_sparingly():
    (sample,) = descriptor("vz-joint").fit_image(texture(100, 100), None, 0, 1000)
    assert len(sample["vectors"]) == 20


def test_flat_training_images_give_a_usable_model():
    flat = np.full((7, 7), 9, np.uint8)
    assert descriptor("vz-joint:textons=3").fit([flat]).describe(flat).tolist() == [1, 0, 0]


def test_kmeans_finds_separate_clusters():
    rng = np.random.default_rng(0)
    points = (np.repeat(np.eye(5), 70, axis=0) + rng.normal(0, 0.01, (350, 5))).astype(np.float32)
    centres = kmeans(points, 5, rng)
    np.testing.assert_allclose(
        centres[centres.argmax(axis=0)], points.reshape(5, 70, 5).mean(axis=1), atol=1e-6
    )


def test_a_pixel_midway_between_textons_takes_the_lower():
    dictionary = Dictionary(np.array([[5], [1], [3], [1], [7]], np.float32))
    pixels = np.array([[[2, 4, 1, 6, 9]]], np.float32)
    assert dictionary.nearest(pixels, np.ones((1, 5), np.float32)).tolist() == [[1, 0, 1, 0, 4]]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("vz-mr8:textons=0", "1 to 1000"),
        ("vz-joint:size=8", "odd side"),
        ("random-projections:size=999", "3 to 21"),
    ],
)
def test_absurd_parameters_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        descriptor(spec)


def test_more_textons_than_a_code_can_number_are_refused():
    with pytest.raises(InputError, match="over the limit of 65,534"):
        descriptor("vz-mr8:textons=1000").combine([{"textons": np.zeros((1000, 8))}] * 66)
