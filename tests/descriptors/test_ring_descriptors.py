from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.descriptors.drawn import images, texture
from tests.reference import rings as reference
from texpipe import InputError, descriptor

TWINS = {
    "lbp": reference.lbp,
    "lbp:rings=square+12x2.5,mapping=u2,levels=1": partial(
        reference.lbp, rings=["square", (12, 2.5)], mapping="u2", levels=1
    ),
    "lbp:rings=8x1,mapping=none,levels=2": partial(reference.lbp, rings=[(8, 1)], mapping="none", levels=2),
    "mbp": reference.mbp,
    "mbp:rings=square,mapping=none,centre=true,levels=1": partial(
        reference.mbp, rings=["square"], mapping="none", centre=True, levels=1
    ),
    "ambp": reference.ambp,
    "ambp:rings=8x3+8x1,mapping=ri,joint=w,max_window=9,alpha=0.5,levels=0": partial(
        reference.ambp, rings=[(8, 3), (8, 1)], mapping="ri", joint="w", max_window=9, alpha=0.5, levels=0
    ),
    "ambp:rings=8x1,joint=none,alpha=0,centre=true": partial(
        reference.ambp, rings=[(8, 1)], joint="none", alpha=0, centre=True
    ),
    "ambp:rings=8x1,max_window=3": partial(reference.ambp, rings=[(8, 1)], max_window=3),
    "ltp": reference.ltp,
    "ltp:rings=square,threshold=2": partial(reference.ltp, rings=["square"], threshold=2),
    "clbp": reference.clbp,
    **{
        f"clbp:rings=8x1,joint={joint}": partial(reference.clbp, rings=[(8, 1)], joint=joint)
        for joint in ("s", "m", "m/c", "s/m")
    },
    "clbc": partial(reference.clbp, mappings=["ones"]),
    "clbc-clbp:rings=16x2": partial(reference.clbp, rings=[(16, 2)], mappings=["ones", "riu2"]),
    "plbp": reference.plbp,
    "mrelbp": reference.mrelbp,
}
EXACT = ["lbp", "lbp:mapping=u2", "mbp", "ambp", "ltp", "clbp", "clbc", "plbp", "mrelbp"]


@pytest.mark.parametrize("spec", TWINS)
@settings(max_examples=12)
@given(data=st.data())
def test_equals_its_slow_twin(spec, data):
    described = descriptor(spec)
    image = data.draw(images(described.min_size, spread=8))
    np.testing.assert_array_equal(described.describe(image), TWINS[spec](image).astype(np.float32))


@pytest.mark.parametrize(
    ("spec", "n_bins"),
    [
        ("lbp", 54),
        ("mbp", 54),
        ("ambp", 320),
        ("ambp:rings=8x1+8x3+8x5,mapping=ri", 576),
        ("ambp:rings=8x1,mapping=none,levels=2,joint=none", 768),
        ("lbp:rings=24x3,mapping=ri", 699_252),
        ("lbp:rings=8x1,mapping=u2", 59),
        ("clbp", 2200),
        ("clbc", 1990),
        ("plbp", 162),
        ("mrelbp", 800),
        ("lbp-var", 864),
    ],
)
def test_bins_are_those_of_the_papers(spec, n_bins):
    assert descriptor(spec).n_bins == n_bins


@pytest.mark.parametrize("spec", EXACT)
@settings(max_examples=8)
@given(image=images(25, depths=[np.uint8]), constant=st.integers(1, 65280))
def test_depth_and_brightness_change_nothing(spec, image, constant):
    counts, wide = descriptor(spec).counts, image.astype(np.uint16)
    for same in (wide * 257, wide + constant, (wide * 257).astype(np.float32), image.astype(np.int16) - 128):
        np.testing.assert_array_equal(counts(same), counts(image))


@pytest.mark.parametrize(
    "spec",
    ["lbp", "lbp:rings=12x1.5+20x2.7,mapping=ri", "mbp", "ambp:levels=0", "ltp", "clbp", "clbc", "mrelbp"],
)
@settings(max_examples=8)
@given(image=images(17))
def test_a_quarter_turn_changes_nothing(spec, image):
    counts = descriptor(spec).counts
    np.testing.assert_array_equal(counts(np.rot90(image)), counts(image))


@pytest.mark.parametrize("value", [np.uint8(255), np.uint16(65535), np.float32(0.1), 0.1, -1e-30])
@pytest.mark.parametrize(
    ("spec", "label"),
    [
        ("lbp:rings=24x3", "24x3/code=24"),
        ("ambp:rings=16x2,levels=0", "16x2/code=16,window=1,bright=1"),
        ("ltp:rings=8x1", "8x1/lower/code=8"),
        ("clbp:rings=8x1", "8x1/riu2/s=8,m=8,c=1"),
        ("plbp", "level2/24x3/code=24"),
        ("mrelbp", "8x6/ni=8,rd=8,ci=1"),
    ],
)
def test_a_flat_image_is_all_ones(spec, label, value):
    described = descriptor(spec)
    assert described.describe(np.full((27, 31), value))[described.bin_labels().index(label)] == 1


@pytest.mark.parametrize("spec", ["lbp", "ambp:levels=0", "ltp", "clbp"])
def test_a_rectangular_mask_is_a_crop(spec):
    image, mask = texture(40, 50), np.zeros((40, 50), bool)
    mask[5:30, 11:] = True
    counts = descriptor(spec).counts
    np.testing.assert_array_equal(counts(image, mask), counts(image[5:30, 11:]))


def test_ambp_counts_the_windows_and_thresholds_that_it_chose():
    image, expected = texture(24, 27), np.zeros((5, 2), int)
    _, windows, is_median = reference.adaptive(image, 5, 11, 1.1).astype(int)
    np.add.at(expected, (windows, is_median), 1)
    assert expected[:2].all()
    np.testing.assert_array_equal(descriptor("ambp:max_window=11").choices(image), expected)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lbp:rings=8x0", "rings=8x0: a radius must be positive, as in rings=8x1"),
        ("lbp:rings=8x-1", "a radius must be positive"),
        ("lbp:rings=8x100000", "a radius must be from 0.1 to 128"),
        ("lbp:rings=8", "expected POINTSxRADIUS"),
        ("lbp:rings=8x1+", "expected POINTSxRADIUS"),
        ("lbp:rings=8xnan", "expected POINTSxRADIUS"),
        ("lbp:rings=0x1", "at least 2 points"),
        ("lbp:rings=8x1+8x1.0", "all different"),
        ("lbp:rings=999999999x1", "at most 128 points"),
        ("lbp:mapping=none", "the mapping none takes at most 20 points"),
        ("dlbp:rings=32x4", "the mapping ri takes at most 24 points"),
        ("ambp:mapping=ri,max_window=31", "over the limit"),
        ("lbp:levels=-1", "expected 0 to 8"),
        ("lbp:levels=1000000000", "expected 0 to 8"),
        ("ambp:max_window=4", "expected an odd side"),
        ("ambp:alpha=-1", "expected 0 to"),
        ("ltp:threshold=-1", "expected 0 or more"),
        ("lbp-var:bins=1", "expected 2 to 256"),
        ("dlbp:coverage=80", "expected a share"),
        ("dlbp:seed=-1", "from 0 up"),
        ("lbp:channels=0", "expected 1 to"),
    ],
)
def test_bad_parameters_are_explained(spec, message):
    with pytest.raises(InputError, match=message):
        descriptor(spec)
