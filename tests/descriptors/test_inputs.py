import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.descriptors.drawn import texture
from texpipe import ImageError, InputError, descriptor
from texpipe.descriptors.inputs import prepare
from texpipe.pixels import to_grey

IMAGE = texture(30, 34)
RGB = np.dstack([texture(30, 34, seed) for seed in range(3)])
AMBP = descriptor("ambp")

FORMS = {
    "int8": (IMAGE.astype(int) - 128).astype(np.int8),
    "int16": IMAGE.astype(np.int16),
    "negative int32": IMAGE.astype(np.int32) * 100_000 - 2**30,
    "int64": IMAGE.astype(np.int64),
    "uint32": IMAGE.astype(np.uint32) + 2**31,
    "uint64": IMAGE.astype(np.uint64) * 257,
    "big-endian": (IMAGE.astype(np.uint16) * 3).astype(">u2"),
    "big-endian float": IMAGE.astype(">f4"),
    "float16": IMAGE.astype(np.float16),
    "longdouble": IMAGE.astype(np.longdouble),
    "read-only": np.frombuffer(IMAGE.tobytes(), np.uint8).reshape(IMAGE.shape),
    "unaligned": np.frombuffer(bytearray(b"\0" + IMAGE.astype("u2").tobytes()), "u2", offset=1).reshape(
        30, 34
    ),
    "Fortran order": np.asfortranarray(IMAGE),
    "strided": IMAGE[::-1].repeat(2, axis=1)[::-1, ::2],
    "lists": IMAGE.tolist(),
    "one channel": IMAGE[..., None],
    "grey RGB": np.dstack([IMAGE] * 3),
    "grey RGBA": np.dstack([IMAGE] * 3 + [0 * IMAGE + 255]),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_an_image_gives_its_features_from_a_compiled_type(form):
    np.testing.assert_array_equal(AMBP.describe(FORMS[form]), AMBP.describe(IMAGE))
    (plane,), _ = prepare(FORMS[form], None, 1, whole=True)
    assert plane.flags.carray
    assert plane.dtype in (np.uint8, np.uint16, np.float32, np.float64)


def test_a_boolean_image_is_black_and_white():
    np.testing.assert_array_equal(AMBP.describe(IMAGE > 120), AMBP.describe((IMAGE > 120) * np.uint8(255)))


def test_colour_becomes_grey():
    np.testing.assert_array_equal(AMBP.describe(RGB), AMBP.describe(to_grey(RGB)))


def test_channels_are_described_in_turn():
    expected = np.concatenate([AMBP.describe(RGB[..., channel]) for channel in range(3)])
    np.testing.assert_array_equal(descriptor("ambp:channels=3").describe(RGB), expected)


def test_the_prefilter_is_a_3x3_median():
    expected = AMBP.describe(ndimage.median_filter(IMAGE, 3))
    np.testing.assert_array_equal(descriptor("ambp:prefilter=median3").describe(IMAGE), expected)


def test_the_prefilter_widens_the_support_under_a_mask():
    mask = np.ones(IMAGE.shape, bool)
    mask[15, 15] = False
    assert descriptor("lbp:rings=8x1,prefilter=median3").counts(IMAGE, mask).sum() == 28 * 32 - 25


def test_masks_come_in_any_numeric_type_or_with_a_masked_array():
    valid = np.add.outer(np.arange(30), np.arange(34)) > 9
    expected = AMBP.describe(IMAGE, valid)
    for mask in (
        valid * np.uint8(255),
        np.asfortranarray(valid),
        np.where(valid, 1.0, np.nan),
        valid.tolist(),
    ):
        np.testing.assert_array_equal(AMBP.describe(IMAGE, mask), expected)
    np.testing.assert_array_equal(AMBP.describe(np.ma.array(IMAGE, mask=~valid)), expected)


def test_the_callers_arrays_are_left_alone():
    image, mask = IMAGE.astype(float), IMAGE > 60
    image[3, 3] = np.nan
    before = image.copy()
    AMBP.describe(image, mask)
    np.testing.assert_array_equal(image, before)
    np.testing.assert_array_equal(mask, IMAGE > 60)


@pytest.mark.parametrize(
    ("spec", "image", "mask", "message"),
    [
        ("lbp", IMAGE[0], None, r"shape \(34,\); expected \(height, width\)"),
        ("lbp", RGB[None], None, r"shape \(1, 30, 34, 3\); expected"),
        ("lbp", IMAGE[:0], None, r"shape \(0, 34\)"),
        ("lbp", "a.png", None, "read files with texpipe.read_image"),
        ("lbp", IMAGE * 1j, None, "complex128 was given; expected an array of real numbers"),
        ("lbp", [[1, 2], [3]], None, "differ in length"),
        ("lbp", IMAGE[:6], None, "6x34 pixels, smaller than the 7x7 support of lbp"),
        ("ambp", IMAGE[:, :12], None, "smaller than the 13x13 support of ambp"),
        ("lbp", np.dstack([IMAGE] * 5), None, "5 channels; expected grey, RGB or RGBA.*channels=5"),
        ("lbp", np.moveaxis(RGB, 2, 0), None, "channels last"),
        ("lbp:channels=2", RGB, None, "3 channels; expected 2 channels"),
        ("lbp", IMAGE, IMAGE.T, r"mask has shape \(34, 30\); expected that of the image, \(30, 34\)"),
        ("lbp", IMAGE * np.nan, None, "every one is masked, NaN or infinite"),
    ],
)
def test_bad_images_are_explained(spec, image, mask, message):
    with pytest.raises(ImageError, match=message):
        descriptor(spec).describe(image, mask)


def test_a_batch_may_be_any_iterable():
    images = [IMAGE, IMAGE[3:, 5:], RGB]
    np.testing.assert_array_equal(
        AMBP.describe_many(iter(images)), [AMBP.describe(image) for image in images]
    )
    assert AMBP.describe_many([]).shape == (0, 320)
    with pytest.raises(ImageError, match=r"image 1 of the batch: .* smaller"):
        AMBP.describe_many([IMAGE, IMAGE[:5]])


@pytest.mark.parametrize("one", [IMAGE, RGB], ids=["grey", "colour"])
def test_a_dask_batch_stays_lazy_however_it_is_chunked(one):
    batch = np.stack([np.roll(one, shift, axis=0) for shift in range(5)])
    lazy = AMBP.describe_many(da.from_array(batch, chunks=(2, 16, 16, 1)[: batch.ndim]))
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == ((5, 320), np.float32)
    np.testing.assert_array_equal(lazy.compute(scheduler="threads"), AMBP.describe_many(batch))


def test_code_maps_hold_what_is_counted():
    mask = np.ones(IMAGE.shape, bool)
    mask[10, 10] = False
    maps = AMBP.code_maps(IMAGE, mask)
    assert {name: codes.shape for name, codes in maps.items()} == {
        **dict.fromkeys(["8x1", "16x2", "24x3"], (30, 34)),
        "level1/24x3": (15, 17),
    }
    counts = [
        np.bincount(c[c != -1], minlength=b.n_bins) for c, b in zip(maps.values(), AMBP.blocks, strict=True)
    ]
    np.testing.assert_array_equal(np.concatenate(counts), AMBP.counts(IMAGE, mask))


def test_a_descriptor_without_codes_says_so():
    with pytest.raises(InputError, match="has no code maps"):
        descriptor("dns-lbp").code_maps(texture(70, 70))


def test_a_pillow_palette_image_is_described_by_its_colours():
    colours = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)).quantize(64)
    lbp = descriptor("lbp")
    np.testing.assert_array_equal(lbp.describe(colours), lbp.describe(np.asarray(colours.convert("RGB"))))
