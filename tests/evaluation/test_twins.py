"""Which arrays are twins, and which are not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scenes import TEMPLATES, copies, eight_bit, grain, part, recompressed
from texpipe.descriptors.signature import as_rows, from_rows, signature
from texpipe.evaluation import twins
from texpipe.kernels import twins as kernels


def signed(images):
    rows = as_rows([signature(image, None, image.shape) for image in images])
    return from_rows(len(rows), [(np.arange(len(rows)), rows)])


def sets_of(images):
    return twins.twin_sets([twins.links(*signed(images), twins.KEYS)], len(images))


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("blur", [0, 1])
@pytest.mark.parametrize("shape", [(32, 32), (45, 50), (64, 64), (128, 128), (300, 200), (40, 1500)])
def test_altered_copies_are_twins_and_other_scenes_are_not(random, shape, blur):
    images = [image for _ in range(6) for image in copies(random, shape, blur).values()]
    assert sets_of(images).tolist() == np.repeat(np.arange(0, 36, 6), 6).tolist()


def test_the_type_of_the_pixels_does_not_matter(random):
    plain, other = (copies(random, (50, 70))["plain"] for _ in range(2))
    holed = np.where(random.random(plain.shape) < 0.01, np.nan, plain).astype(np.float32)
    forms = [plain, plain * np.uint16(257), 1e9 + plain / 1e3, plain.astype(np.int16) - 99, holed, other]
    assert sets_of(forms).tolist() == [0, 0, 0, 0, 0, 5]


@pytest.mark.parametrize("side", [32, 64, 160])
@pytest.mark.parametrize("template", TEMPLATES)
def test_parts_made_to_one_template_are_not_twins_but_their_copies_are(random, template, side):
    parts = [part(random, template, side) for _ in range(30)]
    again = [recompressed(eight_bit(0.85 * np.roll(each, 1, 0) + 9), 90) for each in parts[:5]]
    assert sets_of(parts + again).tolist() == [*range(30), *range(5)]


def test_many_copies_of_one_scene_are_no_template(random):
    plain = copies(random, (64, 64), 1)["plain"]
    assert not sets_of([eight_bit(gain * plain) for gain in np.linspace(0.5, 1.1, 40)]).any()


def test_flat_and_featureless_images_are_nobodys_twins(random):
    ramp = np.add.outer(np.arange(40), np.arange(40))
    flat = [np.full((40, 40), level, np.uint8) for level in (0, 0, 7, 255)]
    stripes = [np.tile(eight_bit(128 + 40 * grain(random, 70)), (70, 1)) for _ in range(5)]
    images = [
        *flat,
        ramp,
        3.7 * ramp,
        *stripes,
        *(eight_bit(99 + 30 * grain(random, (2, 2))) for _ in range(9)),
    ]
    assert sets_of(images).tolist() == list(range(len(images)))
    assert signed(images)[0]["blank"].tolist() == [1] * 4 + [0] * 16


def test_a_chain_of_weak_links_does_not_weld_everything():
    chain = np.stack([np.arange(99), np.arange(1, 100)], axis=1)
    sets = twins.twin_sets([twins.Links(chain, np.full((99, 2), 0.5, np.float32))], 100)
    assert np.bincount(sets).max() == twins.LARGEST_SET


def test_hashing_finds_what_comparing_every_pair_does(random, monkeypatch):
    images = [image for _ in range(100) for image in copies(random, (32, 32)).values()]
    exhaustive = sets_of(images)
    monkeypatch.setattr(twins, "EXHAUSTIVE", 0)
    assert sets_of(images).tolist() == exhaustive.tolist() == np.repeat(np.arange(0, 600, 6), 6).tolist()


@given(st.integers(1, 150), st.integers(0, 99))
def test_comparing_every_pair_keeps_each_keys_nearest(count, seed):
    bits = np.random.default_rng(seed).random((count, 512)) < 0.3
    neighbours, distances = np.full((count, 4), -1, np.int32), np.full((count, 4), kernels.NEAR, np.uint16)
    kernels.compare_all(np.packbits(bits, axis=1).view(np.uint64), neighbours, distances)
    apart = (bits[:, None] != bits).sum(axis=2) + 512 * np.eye(count, dtype=int)
    apart = np.minimum(np.pad(apart, [(0, 0), (0, 4)], constant_values=512), kernels.NEAR)
    assert distances.tolist() == np.sort(apart)[:, :4].tolist()
    assert np.take_along_axis(apart, neighbours, 1).tolist() == distances.tolist()


@given(st.integers(1, 140), st.integers(1, 140), st.sampled_from(["u1", "u2", "f4"]))
def test_a_signature_of_any_shape_survives_its_row(height, width, dtype):
    image = np.random.default_rng(0).integers(100, 110, (height, width)).astype(dtype)
    [facts], [codes] = signed([image])
    assert codes.tolist() == signature(image, None, image.shape).codes.tolist()
    assert (facts["height"], facts["width"]) == image.shape
    assert facts["brightness"] == pytest.approx(image.mean(), abs=0.5)


def test_a_dozen_altered_copies_of_each_of_many_scenes_are_no_templates(random):
    scenes = [copies(random, (66, 66), 1).values() for _ in range(14)]
    images = [recompressed(image[cut:, cut:], 80) for made in scenes for image in made for cut in (0, 1)]
    assert sets_of(images).tolist() == np.repeat(np.arange(0, 168, 12), 12).tolist()


def test_a_small_smooth_image_is_known_after_a_shift_and_recompression_together(random):
    made = [copies(random, (32, 32), 2) for _ in range(20)]
    images = [image for each in made for image in (each["plain"], recompressed(each["shifted"], 75))]
    assert sets_of(images).tolist() == np.repeat(np.arange(0, 40, 2), 2).tolist()
