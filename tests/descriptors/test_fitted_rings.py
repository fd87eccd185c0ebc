import pickle

import numpy as np
import pytest

from tests.descriptors.drawn import texture
from tests.reference import rings as reference
from texpipe import InputError, descriptor

TRAINING = [texture(26 + i, 30, seed=i) for i in range(4)]
LABELS = ["b", "a", "b", "a"]
IMAGE = texture(29, 33, seed=7)


def test_lbp_var_equals_its_slow_twin():
    fitted = descriptor("lbp-var").fit(TRAINING, LABELS)
    expected = reference.lbp_var(IMAGE, fitted.model["cuts"])
    np.testing.assert_array_equal(fitted.describe(IMAGE), expected.astype(np.float32))


def test_lbp_var_bins_hold_equal_shares_however_unequal_the_classes():
    images = [*TRAINING[:3], np.add.outer(np.arange(30), np.arange(30)).astype(np.uint8)]
    images[3] += texture(30, 30) // 64
    fitted = descriptor("lbp-var:rings=8x1,bins=4").fit(images, [0, 0, 0, 1])
    shares = np.mean([fitted.describe(image).reshape(10, 4).sum(axis=0) for image in images], axis=0)
    np.testing.assert_allclose(shares, 0.25, atol=0.015)


@pytest.mark.parametrize("image", [IMAGE, np.zeros((9, 9), np.uint8)], ids=["textured", "one pattern"])
@pytest.mark.parametrize("ring", [(16, 2), (24, 3)])
def test_dlbp_equals_its_slow_twin(ring, image):
    fitted = descriptor(f"dlbp:rings={ring[0]}x{ring[1]}").fit(TRAINING, LABELS)
    np.testing.assert_allclose(fitted.describe(image), reference.dlbp(image, TRAINING, ring), rtol=1e-6)


def test_dlbp_ngf_adds_the_energies_of_circular_gabor_filters():
    image = texture(61, 70)
    features = descriptor("dlbp-ngf").fit(TRAINING).describe(image)
    np.testing.assert_array_equal(features[:-4], descriptor("dlbp").fit(TRAINING).describe(image))
    np.testing.assert_allclose(features[-4:], reference.gabor_energies(image), rtol=5e-3)


def test_dis_clbp_equals_its_slow_twin():
    fitted = descriptor("dis-clbp").fit(TRAINING, LABELS)
    expected = reference.dis_clbp(IMAGE, TRAINING, LABELS)
    np.testing.assert_allclose(fitted.describe(IMAGE), expected, rtol=1e-6, atol=1e-9)
    assert fitted.metric == "l1"


def test_dis_clbp_says_when_classes_share_no_pattern():
    parabola = np.tile(np.arange(12, dtype=np.uint8) ** 2, (12, 1))
    with pytest.raises(InputError, match="no pattern is dominant"):
        descriptor("dis-clbp:rings=8x1,coverage=0.01").fit([parabola, np.zeros_like(parabola)])


@pytest.mark.parametrize("spec", ["lbp-var", "dlbp", "dis-clbp"])
def test_depth_brightness_and_quarter_turns_change_nothing(spec):
    describe, image = descriptor(spec).fit(TRAINING, LABELS).describe, TRAINING[0]
    for same in (image.astype(np.uint16) * 257, image.astype(np.uint16) + 60_000, np.rot90(image)):
        np.testing.assert_array_equal(describe(same), describe(image))


def test_fitting_follows_the_seed():
    first, again, other = (descriptor(f"lbp-var:seed={s}").fit(TRAINING).model["cuts"] for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_fitting_in_steps_equals_fit():
    unfitted = descriptor("lbp-var")
    groups = TRAINING[1::2], TRAINING[::2]
    samples = [[unfitted.fit_image(image, None, i, 2) for i, image in enumerate(group)] for group in groups]
    model = unfitted.combine([unfitted.fit_class(group, number) for number, group in enumerate(samples)])
    np.testing.assert_array_equal(model["cuts"], unfitted.fit(TRAINING, LABELS).model["cuts"])


def test_a_fitted_descriptor_survives_pickling():
    fitted = descriptor("dis-clbp:rings=8x1").fit(TRAINING, LABELS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).describe(IMAGE), fitted.describe(IMAGE))


@pytest.mark.parametrize(("spec", "known"), [("lbp-var", 864), ("dlbp", None), ("dis-clbp", None)])
def test_an_unfitted_descriptor_says_what_it_needs(spec, known):
    assert descriptor(spec).known_bins == known
    with pytest.raises(InputError, match="must be fitted first"):
        descriptor(spec).describe(IMAGE)


@pytest.mark.parametrize(("images", "labels"), [([], []), (TRAINING, ["a"])])
def test_fitting_needs_a_label_for_each_image(images, labels):
    with pytest.raises(InputError, match="one label for each"):
        descriptor("dlbp").fit(images, labels)
