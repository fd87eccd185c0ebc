import numpy as np
import pytest
from scipy import ndimage

from tests.descriptors.drawn import texture
from tests.descriptors.test_every_descriptor import holed, tiled_counts
from tests.reference import filters as reference
from texpipe import descriptor, nearest, read_image
from texpipe.descriptors.filters.repair import Repair
from texpipe.noise import parse

ROBUST, COLOUR = descriptor("robust"), descriptor("robust:colour=true")
IMPULSES = ["salt-pepper:0.01", "salt-pepper:0.2", "salt-pepper:0.5", "random-impulse:0.2"]


def plate(height=129, width=150, seed=0):
    return ndimage.gaussian_filter(texture(height, width, seed), 1)


def painted():
    return np.dstack([plate(seed=0), plate(seed=1) // 2 + 40, plate(seed=2) // 3])


def noisy(spec, image):
    return parse(spec)[0].apply(image, content=image.tobytes(), seed=0)


def mended(image, mask=None):
    return Repair(next(ROBUST.tiles(image, mask))).restored.pixels


def saturated():
    image = plate()
    image[10:60, 10:60], image[70:120, 80:140] = 255, 0
    return image


def scratched():
    image = saturated()
    image[65], image[66], image[np.arange(129), np.arange(129)] = 255, 0, 255
    return image


CLEAN = {
    "regions": saturated(),
    "thin lines": scratched(),
    "clipped": (4 * (plate() - 128.0) + 128).clip(0, 255).astype(np.uint8),
    "binary": (texture(99, 99) > 128).astype(np.uint8),
    "checkerboard": (np.indices((40, 40)).sum(axis=0) % 2).astype(np.uint8),
    "gaussian noise": noisy("gaussian:40", plate()),
}


@pytest.mark.parametrize("name", CLEAN)
def test_an_image_without_impulses_is_left_exactly_alone(name):
    np.testing.assert_array_equal(mended(CLEAN[name]), CLEAN[name])


def test_salt_and_pepper_is_filled_by_successive_corrections():
    image = noisy("salt-pepper:0.3", plate(50, 60))
    expected = reference.interpolated(image, (image > 0) & (image < 255))
    np.testing.assert_allclose(mended(image), expected, atol=1e-3)


@pytest.mark.parametrize("spec", IMPULSES)
def test_repair_removes_most_of_the_error(spec):
    clean = plate().astype(float)
    image = noisy(spec, plate())
    assert np.std(mended(image) - clean) < np.std(image - clean) / 5


@pytest.mark.parametrize("spec", [*IMPULSES, "salt-pepper:0.7"])
def test_saturated_regions_stay_saturated_under_noise(spec):
    image = mended(noisy(spec, saturated()))
    assert np.mean(image[15:55, 15:55] > 254) > 0.9
    assert np.mean(image[75:115, 85:135] < 1) > 0.9


@pytest.mark.parametrize("spec", IMPULSES)
def test_repair_does_not_depend_on_the_depth(spec):
    image = noisy(spec, plate())
    for other in (image.astype(np.uint16) * 16, image / np.float32(255), image.astype(float)):
        np.testing.assert_allclose(ROBUST.describe(other), ROBUST.describe(image), atol=1e-3)


@pytest.mark.parametrize("spec", IMPULSES)
@pytest.mark.parametrize("mask", [None, holed(129, 150)], ids=["whole", "masked"])
def test_noisy_tiles_add_up_to_the_whole_image(spec, mask):
    for described, clean in ((ROBUST, plate()), (COLOUR, painted())):
        image = noisy(spec, clean)
        tiled = described.features(tiled_counts(described, image, mask, 75))
        np.testing.assert_allclose(tiled, described.describe(image, mask), atol=2e-4)


def test_repair_never_fills_from_masked_pixels():
    valid, image = holed(129, 150), noisy("salt-pepper:0.4", plate())
    assert mended(image, valid)[valid].min() > plate().min() - 10


def test_a_noisy_patch_of_32_pixels_finds_its_clean_self():
    patches = [plate(32, 32, seed) for seed in range(12)]
    for spec in IMPULSES:
        queries = ROBUST.describe_many(noisy(spec, patch) for patch in patches)
        assert list(nearest(queries, ROBUST.describe_many(patches))[0][:, 0]) == list(range(12)), spec


def grey_and_colour(image):
    features, shared = COLOUR.describe(image), np.isin(COLOUR.bin_labels(), ROBUST.bin_labels())
    return features[shared], features[~shared], np.array(COLOUR.bin_labels())[~shared]


def test_colour_adds_its_blocks_to_the_grey_features():
    grey, colour, _ = grey_and_colour(painted())
    np.testing.assert_array_equal(grey, ROBUST.describe(painted()))
    np.testing.assert_allclose(colour, reference.robust_colour(painted()), atol=1e-5)
    assert COLOUR.n_bins <= 2000


def test_colour_does_not_depend_on_the_gain_however_large():
    image = painted().astype(float)
    np.testing.assert_allclose(COLOUR.describe(image * 2.0**130), COLOUR.describe(image), atol=1e-4)


def test_a_grey_image_is_a_neutral_colour():
    image = saturated()
    grey, colour, labels = grey_and_colour(image)
    np.testing.assert_array_equal(grey, ROBUST.describe(image))
    assert list(labels[colour > 0]) == ["chroma/u=5,v=5", "shading/u=0,v=0", "variation/octave=0"]


def test_outex_is_recognised_through_noise(outex):
    def side(name, step):
        names, labels = np.loadtxt(outex / "000" / name, str, skiprows=1)[::step].T
        return [read_image(outex / "images" / name) for name in names], labels

    (train, train_labels), (test, labels) = side("train.txt", 1), side("test.txt", 13)
    gallery = ROBUST.describe_many(train)
    for spec, least in {
        "salt-pepper:0.7": 95,
        "random-impulse:0.2": 99,
        "gaussian:5": 99,
        "blur:1": 92,
    }.items():
        found, _ = nearest(ROBUST.describe_many(noisy(spec, image) for image in test), gallery)
        assert 100 * np.mean(train_labels[found[:, 0]] == labels) >= least, spec
