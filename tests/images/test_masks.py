import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.images.samples import assert_same, encoded, noise, opened, paletted, put, tiff, valid_of
from texpipe import ImageError, InputError
from texpipe.images import masks
from texpipe.images.decoding import Decoding
from texpipe.pixels import Box

IMAGE = encoded(noise(32, 48))
LABELS = np.broadcast_to(np.arange(48, dtype=np.uint8) // 16, (32, 48)).copy()
REGION = LABELS == 1
BYTES = REGION * np.uint8(255)
INVERTING = np.repeat(np.arange(255, -1, -1)[:, None], 3, axis=1)
COLOURS = np.array([[68, 1, 84], [253, 231, 36], [9, 9, 9]], np.uint8)

DISPLAYED = {
    "min-is-white": tiff(BYTES, photometric="miniswhite"),
    "min-is-white bits": tiff(REGION, photometric="miniswhite"),
    "imagej": tiff(BYTES, imagej=True, photometric="miniswhite"),
    **{f"inverting {kind}": encoded(paletted(BYTES, INVERTING), kind) for kind in ("PNG", "BMP", "TIFF")},
    **{
        f"coloured {kind}": encoded(paletted(BYTES // 255, COLOURS), kind)
        for kind in ("PNG", "BMP", "TIFF", "GIF")
    },
    "nodata outside": tiff(np.where(REGION, 1, -9999).astype("i2"), extratags=[(42113, "s", 0, "-9999")]),
}


@pytest.mark.parametrize("form", DISPLAYED)
def test_a_mask_is_read_by_its_stored_values(read, form):
    assert_same(valid_of(read(IMAGE, DISPLAYED[form])), REGION)


def test_a_label_image_gives_its_stored_values(tmp_path):
    with opened(put(tmp_path / "a.png", encoded(paletted(LABELS, COLOURS)))) as picture:
        assert_same(masks.MaskFile(picture.raster, None).labels(Box(0, 0, *LABELS.shape)), LABELS)


@pytest.mark.parametrize(
    ("mask", "listed", "choice"),
    [
        (encoded(LABELS + 1), "1, 2, 3", 2),
        (encoded(np.dstack([LABELS + 1] * 3)), "1, 2, 3", "2"),
        (tiff(LABELS.astype("f4") / 2 + 0.25), "0.25, 0.75, 1.25", "0.5..1"),
        (encoded(COLOURS[LABELS]), "9, 68/1/84, 253/231/36", "253/231/36"),
        (encoded(np.dstack([COLOURS[LABELS], BYTES | 255])), "9, 68/1/84, 253/231/36", "#FDE724"),
        (encoded(paletted(LABELS + 1, [[0, 0, 0], *COLOURS])), "1, 2, 3", "#fde724"),
        (
            encoded(np.dstack([BYTES, BYTES * 0, ~BYTES]), "JPEG", subsampling=0),
            "0/0/255, 255/0/0",
            "#f00000",
        ),
    ],
    ids=["labels", "grey rgb", "floats", "colours", "opaque colours", "palette", "jpeg"],
)
def test_a_mask_without_a_zero_lists_its_values_for_the_user_to_choose(read, mask, listed, choice):
    with pytest.raises(ImageError, match=f"mask: its values are {listed}, with no zero.*--mask-values"):
        read(IMAGE, mask)
    assert_same(valid_of(read(IMAGE, mask, mask_values=choice)), REGION)


def test_a_mask_of_one_value_leaves_the_whole_image(read):
    assert valid_of(read(IMAGE, encoded(BYTES | 255))).all()


@pytest.mark.parametrize("large", [False, True])
def test_a_box_is_judged_by_the_whole_mask(tmp_path, monkeypatch, large):
    monkeypatch.setattr(masks, "_SIDE", 10)
    monkeypatch.setattr(masks, "LARGE", 100 if large else 10_000)
    image, box = put(tmp_path / "a.png", IMAGE), Box(0, 0, 8, 20 if large else 8)
    with opened(image, put(tmp_path / "m.png", encoded(2 - LABELS))) as picture:
        assert picture.read(box).valid is None
    with (
        pytest.raises(ImageError, match="values are 1, 2, 3"),
        opened(image, put(tmp_path / "m.png", encoded(3 - LABELS))) as picture,
    ):
        picture.read(box)


@given(st.lists(st.integers(0, 2), min_size=1))
def test_any_values_can_be_chosen_zero_too(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("chosen")
    files = put(folder / "a.png", IMAGE), put(folder / "m.png", encoded(LABELS))
    with opened(*files, mask_values=",".join(map(str, values))) as picture:
        valid = picture.read().valid
    assert (np.isin(LABELS, values) == (True if valid is None else valid)).all()


def test_spellings_of_one_choice_are_one_decoding():
    decoding = Decoding(mask_values="#FDE724, 5..9,1.0,1..1")
    assert decoding == Decoding(mask_values="1,5..9,253/231/36") == Decoding.from_terms(decoding.terms())
    assert decoding.terms() != Decoding(mask_values="1").terms() != Decoding().terms()


@pytest.mark.parametrize("text", ["", "red", "1,", "9..5", "1-3", "#fff", "nan"])
def test_bad_mask_values_are_refused_with_examples(text):
    with pytest.raises(InputError, match=r"mask_values=.*as in 1,5\.\.9"):
        Decoding(mask_values=text)


def test_mask_values_need_a_mask(read):
    with pytest.raises(InputError, match="needs a mask"):
        read(IMAGE, mask_values=1)
