import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import texpipe
from tests.images.samples import assert_same, encoded, noise, opened, paletted, put, tiff, valid_of
from texpipe import ImageError
from texpipe.images import picture as picture_module
from texpipe.images.formats import png, raster
from texpipe.pixels import Box, to_grey
from texpipe.sklearn import TextureFeatures

RGB, INFRARED = noise(40, 48, 3), noise(40, 48, seed=1)
GREY = RGB[..., 0] | 1
ALPHA = np.broadcast_to(np.clip((np.arange(48) - 15) * 64, 0, 255).astype(np.uint8), (40, 48))  # a soft edge
SHOWN = ALPHA > 0
RGBA, RGBN = np.dstack([RGB, ALPHA]), np.dstack([RGB, INFRARED])

CUT_OUTS = {
    "png": encoded(RGBA),
    "deep png": imagecodecs.png_encode(RGBA * np.uint16(257)),
    "grey png": encoded(np.dstack([GREY, ALPHA])),
    "png with a colour key": encoded(GREY * SHOWN, transparency=0),
    "png palette": encoded(paletted(GREY * SHOWN, noise(256, 3)), transparency=0),
    "gif": encoded(paletted(GREY * SHOWN, noise(256, 3)), "GIF", transparency=0),
    "webp": encoded(RGBA, "WEBP", lossless=True),
    "tiff": tiff(RGBA, tile=(16, 16)),
    "float tiff": tiff(RGBA / 255, photometric="rgb", extrasamples=["unassalpha"]),
}


@pytest.mark.parametrize("form", CUT_OUTS)
@pytest.mark.parametrize("options", [{}, {"colour": True}, {"band": 0}])
def test_pixels_under_full_transparency_are_invalid(read, form, options):
    assert_same(valid_of(read(CUT_OUTS[form], **options)), SHOWN)


def test_alpha_itself_can_be_chosen_as_a_band(read):
    assert_same(read(CUT_OUTS["png"], band=3), ALPHA)


def test_alpha_after_many_bands_masks_them(read):
    content = tiff(np.dstack([RGBN, ALPHA]), photometric="rgb", extrasamples=["unspecified", "unassalpha"])
    assert_same(valid_of(read(content, band=3)), SHOWN)


@pytest.mark.parametrize("spec", ["lbp", "lbp:channels=3"])
def test_every_route_gives_the_row_of_the_shown_pixels(tmp_path, spec):
    method, path = texpipe.descriptor(spec), put(tmp_path / "a.png", CUT_OUTS["png"])
    expected = method.describe(RGB, SHOWN)
    images = [RGBA, RGBA * SHOWN[..., None], Image.fromarray(RGBA), texpipe.read_image(path, colour=True)]
    rows = [*map(method.describe, images), *TextureFeatures(spec).fit_transform([*images, path])]
    assert_same(np.array(rows), np.array([expected] * 9))


@pytest.mark.parametrize("form", ["grey png", "png with a colour key", "png palette", "gif"])
def test_a_pillow_image_is_described_as_its_file(read, form):
    method = texpipe.descriptor("lbp")
    image = Image.open(io.BytesIO(CUT_OUTS[form]))
    assert_same(method.describe(image), method.describe(read(CUT_OUTS[form])))


@pytest.mark.parametrize("content", [tiff(RGBN), encoded(RGBN)], ids=["tiff", "png"])
def test_a_measured_band_tagged_as_alpha_is_kept_and_masks_nothing(read, content):
    assert not INFRARED.all()
    assert_same(read(content, colour=True), RGBN)
    assert_same(read(content, band=0), RGB[..., 0])
    with pytest.raises(ImageError, match=r"4 bands.*channels=4.*no cut-out"):
        read(content)


def test_an_array_does_not_lose_a_measured_fourth_band_silently():
    for spec in "lbp", "lbp:channels=3":
        for describe in texpipe.descriptor(spec).describe, lambda a: TextureFeatures(spec).fit_transform([a]):  # noqa: B023
            with pytest.raises(ImageError, match=r"4 bands.*channels=4"):
                describe(RGBN)
    each = [texpipe.descriptor("lbp").describe(band) for band in np.moveaxis(RGBN, 2, 0)]
    assert_same(texpipe.descriptor("lbp:channels=4").describe(RGBN), np.concatenate(each))


@pytest.mark.parametrize("alpha", [ALPHA * 0 + 128, 255 - INFRARED % 3], ids=["even", "nearly opaque"])
def test_an_alpha_band_that_shows_nothing_is_left_out(read, alpha):
    assert_same(read(encoded(np.dstack([RGB, alpha])), colour=True), RGB)


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        for module in picture_module, png, raster:
            monkeypatch.setattr(module, "LARGE", 100)
        monkeypatch.setattr(raster, "_STRIPE", 7 * 48)


@pytest.mark.parametrize("write", [encoded, tiff])
def test_all_boxes_of_an_image_agree_on_what_its_fourth_band_is(tmp_path, either_size, write):
    with opened(put(tmp_path / "a", write(RGBA))) as picture:
        assert_same(picture.read(Box(0, 14, 9, 19)).valid, SHOWN[:9, 14:19])
    flat = RGBN.copy()
    flat[:4, :4, 3] = 255
    with opened(put(tmp_path / "a", write(flat))) as picture:
        assert_same(picture.read(Box(0, 0, 4, 4), colour=True).pixels, flat[:4, :4])


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_an_image_in_stripes_equals_it_whole(read, either_size, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(RGBA, kind, exif=exif, lossless=True, exact=True)
    for colour, pixels in (True, RGB), (False, to_grey(RGB)):
        image = read(content, encoded(INFRARED & 1), colour=colour)
        assert_same(image.data, np.rot90(pixels, -1))
        assert_same(valid_of(image), np.rot90(SHOWN & (INFRARED % 2 == 1), -1))
