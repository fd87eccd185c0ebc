import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.images.samples import assert_same, encoded, noise, opened, paletted, put, tiff, valid_of
from texpipe import ImageError, read_image
from texpipe.pixels import Box

GREY = noise(32, 48)
LOWER = np.broadcast_to(np.arange(32)[:, None] >= 16, GREY.shape)
SMOOTH = (np.indices(GREY.shape).sum(0)[..., None] // 4 + [200, 40, 70]).astype(np.uint8)
YCBCR = np.asarray(Image.fromarray(SMOOTH).convert("YCbCr"))
RAMP = np.arange(256)
BLUE, FIRE = np.c_[0 * RAMP, 0 * RAMP, RAMP], np.clip(RAMP[:, None] * 3 - [0, 255, 510], 0, 255)


def nodata(text):
    return [(42113, "s", 0, text)]


def colormap(table):
    return (table.T * 257).astype(np.uint16)


def directories(*pages):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for pixels, options in pages:
            writer.write(pixels, **{"metadata": None} | options)
    return buffer.getvalue()


def retagged(content, **values):
    buffer = io.BytesIO(content)
    with tifffile.TiffFile(buffer) as file:
        for name, value in values.items():
            file.pages.first.tags[name].overwrite(value)
    return buffer.getvalue()


def coded(pieces, pixels, compression, **options):
    """A TIFF of strips or tiles that are already compressed."""
    content = tiff(iter(pieces), shape=pixels.shape, dtype=pixels.dtype, compression="zlib", **options)
    return retagged(content, Compression=compression)


@pytest.mark.parametrize("order", [(0, 1), (0, 1, 2, 3), (0, 2, 1, 3)])
@pytest.mark.parametrize("tags", [[], [(33550, "d", 3, (1, 1, 0)), (34735, "H", 4, (1, 1, 0, 0))]])
def test_a_mask_page_is_applied(tmp_path, order, tags):
    mask = {"photometric": "mask", "tile": (16, 16), "compression": "zlib"}
    pages = [
        (GREY, {"extratags": tags}),
        (LOWER, mask | {"subfiletype": 4}),
        (GREY[::2, ::2], {"subfiletype": 1}),
        (LOWER[::2, ::2], mask | {"subfiletype": 5}),
    ]
    with opened(put(tmp_path / "a.tif", directories(*(pages[index] for index in order)))) as picture:
        assert_same(picture.read().valid, LOWER)
        assert_same(picture.read(Box(9, 3, 20, 40)).valid, LOWER[9:20, 3:40])


def test_a_mask_page_belongs_to_the_page_before_it(read):
    content = directories((GREY, {}), (GREY, {}), (LOWER, {"photometric": "mask", "subfiletype": 4}))
    assert_same(read(content, page=0), GREY)
    assert_same(valid_of(read(content, page=1)), LOWER)


@pytest.mark.parametrize(
    "options",
    [
        {"bitspersample": 4},
        {"photometric": "miniswhite"},
        {"photometric": "palette", "colormap": colormap(noise(256, 3).astype(int))},
    ],
    ids=["four bits", "min-is-white", "palette"],
)
def test_the_nodata_of_a_geotiff_is_a_stored_value(read, options):
    stored = np.where(LOWER, GREY % 15, 15).astype(np.uint8)
    assert_same(valid_of(read(tiff(stored, extratags=nodata("15"), **options))), LOWER)
    assert_same(valid_of(read(tiff(stored, extratags=nodata("3"), **options), nodata=15)), LOWER)


@pytest.mark.parametrize(
    ("dtype", "text"),
    [("f4", "-3.4028234663852886e+38"), ("f4", "-3.40282e+38"), ("f4", "nan"), ("i2", "-9999"), ("u1", "0")],
)
def test_tiles_that_a_sparse_file_leaves_out_are_nodata(read, dtype, text):
    tiles = np.split((GREY[16:] | 1).astype(dtype), 3, axis=1) + [None] * 3
    content = tiff(iter(tiles), shape=GREY.shape, dtype=dtype, tile=(16, 16), extratags=nodata(text))
    assert_same(valid_of(read(content)), ~LOWER)


def test_a_rounded_nodata_value_matches_the_lowest_float(read):
    heights = np.where(LOWER, GREY, np.finfo("f4").min).astype("f4")
    assert_same(valid_of(read(tiff(heights, extratags=nodata("-3.40282e+38")))), LOWER)


@pytest.mark.parametrize(("text", "gap"), [("-1.#INF", -np.inf), ("1.#QNAN", np.nan), ("-1.#IND", np.nan)])
def test_nodata_may_be_spelled_as_on_windows(read, text, gap):
    image = read(tiff(np.where(LOWER, GREY, gap).astype("f4"), extratags=nodata(text)))
    assert_same(~np.ma.getmaskarray(np.ma.masked_invalid(image)), LOWER)


def test_lerc_keeps_its_gaps(read):
    values = GREY.astype("f4")
    image = read(coded([imagecodecs.lerc_encode(values, masks=LOWER.copy())], values, 34887))
    assert_same(image, np.where(LOWER, values, np.nan))
    rgba = np.dstack([SMOOTH, LOWER * np.uint8(255)])
    image = read(coded([imagecodecs.lerc_encode(SMOOTH, masks=LOWER.copy())], rgba, 34887), colour=True)
    assert_same(valid_of(image), LOWER)


DISPLAY_TABLES = {
    "imagej blue": tiff(GREY, imagej=True, colormap=colormap(BLUE)),
    "imagej fire": tiff(GREY, imagej=True, colormap=colormap(FIRE)),
    "imagej inverted": tiff(GREY, imagej=True, photometric="miniswhite"),
    **{f"blue {kind}": encoded(paletted(GREY, BLUE), kind) for kind in ("TIFF", "PNG", "BMP")},
}


@pytest.mark.parametrize("form", DISPLAY_TABLES)
def test_a_display_table_is_not_applied(read, form):
    assert_same(read(DISPLAY_TABLES[form], colour=True), GREY)


def test_the_palette_of_a_colour_picture_is_applied_whoever_wrote_it(read):
    table = noise(256, 3)
    assert_same(read(tiff(GREY, imagej=True, colormap=colormap(table.astype(int))), colour=True), table[GREY])


def unmarked_jpeg(pixels):
    """Bands as they are, with nothing in the data to say so, as libtiff writes them."""
    data = imagecodecs.jpeg_encode(pixels, 98, colorspace="YCbCr", outcolorspace="YCbCr", subsampling="444")
    return data[:2] + data[4 + int.from_bytes(data[4:6]) :]


def subsampled(ycbcr):
    luma = ycbcr[..., 0].reshape(16, 2, 24, 2).swapaxes(1, 2).reshape(16, 24, 4)
    return imagecodecs.lzw_encode(np.dstack([luma, ycbcr[::2, ::2, 1:]]).tobytes())


def j2k(pixels, **options):
    return imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", **options)


PLANES = np.ascontiguousarray(np.moveaxis(SMOOTH, 2, 0))
COLOUR_CODINGS = {
    "aperio ycbcr": coded([j2k(YCBCR, mct=False)], SMOOTH, 33003),
    "aperio with its own transform": coded([j2k(SMOOTH, mct=True)], SMOOTH, 33003),
    "aperio rgb": coded([j2k(SMOOTH, mct=False)], SMOOTH, 33005),
    "jpeg bands": coded([unmarked_jpeg(SMOOTH)], SMOOTH, 7, photometric="minisblack", planarconfig="contig"),
    "jpeg planes": coded(
        [imagecodecs.jpeg_encode(plane, 98) for plane in PLANES],
        PLANES,
        7,
        photometric="rgb",
        planarconfig="separate",
    ),
    "subsampled lzw": retagged(
        coded([subsampled(YCBCR)], SMOOTH, 5, photometric="ycbcr"), YCbCrSubSampling=(2, 2)
    ),
}


@pytest.mark.parametrize("form", COLOUR_CODINGS)
def test_colours_survive_their_coding(read, form):
    np.testing.assert_allclose(read(COLOUR_CODINGS[form], colour=True), SMOOTH.astype(int), atol=4)


@pytest.mark.parametrize(
    "content",
    [retagged(tiff(GREY), Compression=32909), tiff(SMOOTH, photometric="cielab")],
    ids=["codec", "lab"],
)
def test_a_sound_file_that_cannot_be_decoded_is_not_called_damaged(read, content):
    with pytest.raises(ImageError, match=r"image\.png: unsupported"):
        read(content)


PREVIEW = GREY[::4, ::4]
PREVIEWED = {
    "marked": directories((PREVIEW, {"subfiletype": 1}), (GREY, {})),
    "unmarked": directories((PREVIEW, {}), (GREY, {})),
    "square": directories((GREY[:8, :8], {}), (GREY, {})),
    "shaped": directories((PREVIEW, {"subfiletype": 1, "metadata": {}}), (GREY, {"metadata": {}})),
    "picture below it": directories((PREVIEW, {"subfiletype": 1, "subifds": 1}), (GREY, {})),
    "pyramid": directories((GREY, {"subifds": 1}), (PREVIEW, {"subfiletype": 1})),
}


@pytest.mark.parametrize("form", PREVIEWED)
def test_a_preview_is_not_the_image(read, form):
    assert_same(read(PREVIEWED[form]), GREY)


def test_a_smaller_page_of_another_shape_is_no_preview(read):
    with pytest.raises(ImageError, match="2 pages"):
        read(directories((GREY[:, :20], {}), (GREY, {})))


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_with_one_directory_gives_every_plane(read, imagej):
    stack = noise(3, 2, 9, 11, dtype=np.uint16)
    content = tiff(stack, imagej=imagej, truncate=True, byteorder=">", metadata={"axes": "ZCYX"})
    assert_same(read(content, page=2, band=1), stack[2, 1])
    assert_same(read(content, page=1, colour=True), np.dstack(stack[1]))
    with pytest.raises(ImageError, match="3 pages"):
        read(content)
    with pytest.raises(ImageError, match=r"truncated|3 pages"):
        read(content[:-300])
    with pytest.raises(ImageError):
        read(content[:-300], page=2, band=1)


def test_a_hamamatsu_slide_is_read_beyond_four_gigabytes(tmp_path):
    start = (1 << 32) + 16
    numbers = {256: 48, 257: 32, 258: 8, 259: 1, 262: 1, 273: start, 278: 32, 279: GREY.size, 65420: 1}
    with open(tmp_path / "a.ndpi", "wb") as file:
        file.write(b"II*\0" + struct.pack("<Q", start + GREY.size))
        file.seek(start)  # leaves a hole, which takes no space
        file.write(GREY.tobytes() + struct.pack("<H", len(numbers)))
        file.writelines(struct.pack("<HHII", tag, 4, 1, value % (1 << 32)) for tag, value in numbers.items())
        file.write(bytes(8) + struct.pack(f"<{len(numbers)}I", *(value >> 32 for value in numbers.values())))
    try:
        assert_same(read_image(tmp_path / "a.ndpi"), GREY)
    finally:
        (tmp_path / "a.ndpi").unlink()
