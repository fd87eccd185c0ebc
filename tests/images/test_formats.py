import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.images.samples import assert_same, encoded, noise, put, tiff
from texpipe import ImageError, read_image
from texpipe.pixels import to_grey

GREY, RGB = noise(21, 34), noise(21, 34, 3)
GREY16, RGB16 = noise(21, 34, dtype=np.uint16), noise(21, 34, 3, dtype=np.uint16)
ALPHA = np.full_like(GREY, 255)
BITS = GREY > 127


def npy(pixels):
    buffer = io.BytesIO()
    np.save(buffer, pixels)
    return buffer.getvalue()


def pnm(magic, pixels, largest):
    header = f"{magic}\n# a comment 7\n{pixels.shape[1]} {pixels.shape[0]}\n{largest}\n".encode()
    if magic in ("P2", "P3"):
        return header + " ".join(map(str, pixels.ravel())).encode()
    return header + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()


def sun(pixels, palette=b""):
    height, width = pixels.shape[:2]
    rows = (pixels if pixels.ndim == 2 else pixels[..., ::-1]).reshape(height, -1)
    body = np.pad(rows, ((0, 0), (0, rows.shape[1] % 2))).tobytes()
    bits = 8 if pixels.ndim == 2 else 24
    return (
        struct.pack(">8I", 0x59A66A95, width, height, bits, len(body), 1, bool(palette), len(palette))
        + palette
        + body
    )


def reversed_palette(grey):
    image = Image.fromarray(255 - grey).convert("P")
    image.putpalette([255 - index for index in range(256) for _ in range(3)])
    return image


def cmyk(rgb):
    return Image.merge("CMYK", [*Image.fromarray(255 - rgb).split(), Image.new("L", rgb.shape[1::-1])])


GREY_FORMS = {
    "png": encoded(GREY),
    "png alpha": encoded(np.dstack([GREY, ALPHA])),
    "png rgb": encoded(np.dstack([GREY] * 3)),
    "png palette": encoded(reversed_palette(GREY)),
    "png translucent palette": encoded(reversed_palette(GREY), transparency=b"\xff\xff\x80"),
    "bmp": encoded(GREY, "BMP"),
    "bmp palette": encoded(reversed_palette(GREY), "BMP"),
    "dib": encoded(GREY, "DIB"),
    "dib palette": encoded(reversed_palette(GREY), "DIB"),
    "gif": encoded(GREY, "GIF"),
    "webp": encoded(GREY, "WEBP", lossless=True),
    "pgm": pnm("P5", GREY, 255),
    "plain pgm": pnm("P2", GREY, 255),
    "sun": sun(GREY),
    "sun palette": sun(255 - GREY, bytes(range(255, -1, -1)) * 3),
    "npy": npy(GREY),
    "npy fortran": npy(np.asfortranarray(GREY)),
    "npy one band": npy(GREY[..., None]),
    "npy one page": npy(GREY[None]),
    "tiff": tiff(GREY),
    "tiff tiled": tiff(GREY, tile=(16, 16), compression="zstd"),
    "tiff tiled plain": tiff(GREY, tile=(16, 16)),
    "tiff strips": tiff(GREY, rowsperstrip=4, compression="lzw", predictor=True),
    "bigtiff": tiff(GREY, bigtiff=True, compression="packbits"),
    "tiff min-is-white": tiff(255 - GREY, photometric="miniswhite"),
    "tiff palette": encoded(reversed_palette(GREY), "TIFF"),
    "tiff alpha": encoded(np.dstack([GREY, ALPHA]), "TIFF"),
    "ome-tiff": tiff(GREY, ome=True),
    "imagej": tiff(GREY, imagej=True),
}
COLOUR_FORMS = {
    "png": encoded(RGB),
    "png alpha": encoded(np.dstack([RGB, ALPHA])),
    "bmp": encoded(RGB, "BMP"),
    "bmp alpha": encoded(np.dstack([RGB, ALPHA]), "BMP"),
    "webp": encoded(RGB, "WEBP", lossless=True),
    "dib": encoded(RGB, "DIB"),
    "ppm": pnm("P6", RGB, 255),
    "plain ppm": pnm("P3", RGB, 255),
    "sun": sun(RGB),
    "npy": npy(RGB),
    "npy fortran": npy(np.asfortranarray(RGB)),
    "tiff": tiff(RGB),
    "tiff planes": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "tiff tiled planes": tiff(
        np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate", tile=(16, 16)
    ),
    "tiff alpha": encoded(np.dstack([RGB, ALPHA]), "TIFF"),
    "tiff cmyk": encoded(cmyk(RGB), "TIFF"),
    "ome-tiff": tiff(RGB, ome=True, photometric="rgb"),
}
DEEP_FORMS = {
    "png": (imagecodecs.png_encode(GREY16), GREY16),
    "png rgb": (imagecodecs.png_encode(RGB16), RGB16),
    "png rgba": (imagecodecs.png_encode(np.dstack([RGB16, GREY16 | 65535])), RGB16),
    "pgm": (pnm("P5", GREY16, 65535), GREY16),
    "pgm 12 bits": (pnm("P5", GREY16 >> 4, 4095), GREY16 >> 4),
    "ppm": (pnm("P6", RGB16, 65535), RGB16),
    "tiff 12 in 16 bits": (tiff(GREY16 >> 4), GREY16 >> 4),
    "tiff big-endian": (tiff(GREY16, byteorder=">"), GREY16),
    "tiff big-endian deflate": (tiff(GREY16, byteorder=">", compression="zlib", predictor=True), GREY16),
    "tiff min-is-white": (tiff(~GREY16, photometric="miniswhite", byteorder=">"), GREY16),
    "tiff rgb": (tiff(RGB16), RGB16),
    "tiff signed": (tiff(GREY16.view(np.int16)), GREY16.view(np.int16)),
    "tiff float": (tiff(GREY16 / 7 - 100), GREY16 / 7 - 100),
    "tiff half float": (tiff(GREY.astype("f2")), GREY.astype("f4")),
    "npy big-endian": (npy(GREY16.astype(">i4")), GREY16.astype("i4")),
}
BIT_FORMS = {
    **{kind: encoded(BITS, kind) for kind in ("PNG", "BMP", "DIB", "PPM", "TIFF")},
    "fax": encoded(BITS, "TIFF", compression="group4"),
    "min-is-white": tiff(~BITS, photometric="miniswhite"),
    "npy": npy(BITS),
}


@pytest.mark.parametrize("form", GREY_FORMS)
def test_a_grey_picture_is_the_same_in_every_lossless_form(read, form):
    pixels = read(GREY_FORMS[form])
    assert_same(pixels, GREY)
    assert pixels.flags.carray


@pytest.mark.parametrize("form", COLOUR_FORMS)
def test_a_colour_picture_is_the_same_in_every_lossless_form(read, form):
    assert_same(read(COLOUR_FORMS[form], colour=True), RGB)
    assert_same(read(COLOUR_FORMS[form]), to_grey(RGB))


@pytest.mark.parametrize("form", DEEP_FORMS)
def test_depth_is_never_clipped_or_cut(read, form):
    content, pixels = DEEP_FORMS[form]
    assert_same(read(content, colour=True), pixels)
    assert_same(read(content), to_grey(pixels))


@pytest.mark.parametrize("form", BIT_FORMS)
def test_one_bit_is_black_and_white(read, form):
    assert_same(read(BIT_FORMS[form]), BITS.astype(np.uint8) * 255)


@pytest.mark.parametrize("pixels", [GREY[:, :33], RGB[:, :33]], ids=["grey", "rgb"])
def test_rows_of_odd_width_lose_their_padding(read, pixels):
    for content in (sun(pixels), encoded(pixels, "BMP")):
        assert_same(read(content, colour=True), pixels)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}, {"subsampling": 1}])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_jpeg_decodes_as_pillow_does(read, pixels, options):
    content = encoded(pixels, "JPEG", **options)
    expected = np.asarray(Image.open(io.BytesIO(content)))
    assert_same(read(content, colour=True), expected)
    assert_same(read(content[:-2] + bytes(20) + content[-2:] + b"trailer", colour=True), expected)


@pytest.mark.parametrize(
    "save",
    [
        lambda rgb: encoded(cmyk(rgb), "JPEG", quality=95),
        lambda rgb: tiff(rgb, compression="jpeg", tile=(16, 16)),
        lambda rgb: encoded(rgb, "TIFF", compression="jpeg"),
        lambda rgb: encoded(Image.fromarray(rgb).convert("YCbCr"), "TIFF"),
    ],
)
def test_lossy_colour_spaces_come_out_as_rgb(read, save):
    rgb = np.full((48, 48, 3), (200, 40, 90), np.uint8)
    np.testing.assert_allclose(read(save(rgb), colour=True), rgb.astype(int), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(read, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(RGB, kind, exif=exif)
    assert_same(
        read(content, colour=True), np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    )


def test_unreadable_exif_leaves_a_picture_upright(read):
    assert read(encoded(GREY, "JPEG", exif=b"Exif\0\0nonsense")).shape == GREY.shape


STACK = noise(5, 21, 34)
FRAMES = [Image.fromarray(page) for page in STACK]
PAGED = {
    "tiff": encoded(FRAMES[0], "TIFF", save_all=True, append_images=FRAMES[1:]),
    "shaped tiff": tiff(STACK),
    "ome-tiff": tiff(STACK, ome=True, metadata={"axes": "ZYX"}),
    "imagej": tiff(STACK, imagej=True, metadata={"axes": "TYX"}),
    "png": encoded(FRAMES[0], "PNG", save_all=True, append_images=FRAMES[1:]),
    "webp": encoded(FRAMES[0], "WEBP", save_all=True, append_images=FRAMES[1:], lossless=True),
    "npy": npy(STACK[..., None]),
}
BANDED = {
    "tiff": tiff(np.dstack(STACK), photometric="minisblack", planarconfig="contig"),
    "tiff planes": tiff(STACK, photometric="minisblack", planarconfig="separate", compression="zlib"),
    "tiff with rows as pages": tiff(np.dstack(STACK), photometric="minisblack"),
    "ome-tiff": tiff(STACK, ome=True, metadata={"axes": "CYX"}),
    "imagej": tiff(STACK, imagej=True, metadata={"axes": "CYX"}),
    "npy": npy(np.dstack(STACK)),
    "npy bands first": npy(STACK),
}


@pytest.mark.parametrize("form", PAGED)
def test_a_page_must_be_chosen(read, form):
    assert_same(read(PAGED[form], page=3), STACK[3])
    with pytest.raises(ImageError, match=r"5 pages; choose one with --page \(0 to 4\)"):
        read(PAGED[form])
    with pytest.raises(ImageError, match="no page 5"):
        read(PAGED[form], page=5)


@pytest.mark.parametrize("form", BANDED)
def test_a_band_must_be_chosen_or_all_kept(read, form):
    assert_same(read(BANDED[form], band=3), STACK[3])
    assert_same(read(BANDED[form], colour=True), np.dstack(STACK))
    with pytest.raises(ImageError, match="5 bands; choose one with --band"):
        read(BANDED[form])
    with pytest.raises(ImageError, match="no band 5"):
        read(BANDED[form], band=5)


def test_a_stack_cut_after_its_first_page_is_not_taken_for_one_image(read):
    with tifffile.TiffFile(io.BytesIO(PAGED["tiff"])) as file:
        second = file.pages[1].offset
    with pytest.raises(ImageError, match="pages are missing"):
        read(PAGED["tiff"][:second])


def test_bands_that_are_not_colour_or_alpha_are_never_taken_for_them(read):
    infrared = tiff(np.dstack(STACK[:4]), photometric="rgb", extrasamples=["unspecified"])
    for content in (infrared, tiff(STACK[:3], ome=True, metadata={"axes": "CYX"}), npy(np.dstack(STACK[:2]))):
        with pytest.raises(ImageError, match="bands; choose one"):
            read(content)


def test_page_and_band_select_from_a_hyperstack(read):
    stack = noise(2, 3, 2, 9, 11)
    content = tiff(stack, ome=True, metadata={"axes": "TCZYX"})
    assert_same(read(content, page=3, band=1), stack[1, 1, 1])
    assert_same(read(encoded(RGB), band=2), RGB[..., 2])


def test_overviews_and_slide_labels_are_not_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "map.tif") as writer:
        writer.write(GREY, metadata=None)
        writer.write(GREY[::2, ::2], subfiletype=1, metadata=None)
    with tifffile.TiffWriter(tmp_path / "slide.svs") as writer:
        common = {"metadata": None, "description": "Aperio Image Library v12\n34x21"}
        writer.write(RGB, tile=(16, 16), **common)
        writer.write(RGB[::4, ::4], **common)
        writer.write(RGB[::2, ::2], tile=(16, 16), **common)
        writer.write(
            RGB[:5, :5], subfiletype=1, metadata=None, description="Aperio Image Library v12\nlabel 5x5"
        )
    assert_same(read_image(tmp_path / "map.tif"), GREY)
    assert_same(read_image(tmp_path / "slide.svs", colour=True), RGB)


LOSSY = {"jpeg": encoded(RGB, "JPEG", quality=95), "progressive": encoded(RGB, "JPEG", progressive=True)}


@pytest.mark.parametrize("form", GREY_FORMS | LOSSY)
def test_a_truncated_file_fails_or_loses_no_pixel(read, form):
    content = (GREY_FORMS | LOSSY)[form]
    whole = read(content)
    with pytest.raises(ImageError, match="truncated"):
        read(content[: len(content) // 3])
    for length in range(1, len(content) - 4, len(content) // 23):
        try:
            assert_same(read(content[:length]), whole)
        except ImageError as error:
            assert "image.png: " in str(error)  # noqa: PT017


def test_a_jpeg_with_a_piece_missing_fails_although_it_ends_properly(read):
    with pytest.raises(ImageError, match="premature end"):
        read(LOSSY["jpeg"][:-300] + b"\xff\xd9")


@given(form=st.sampled_from(sorted(GREY_FORMS)), place=st.integers(0, 200), value=st.integers(0, 255))
def test_a_damaged_header_gives_an_image_or_a_reason(tmp_path_factory, form, place, value):
    content = bytearray(GREY_FORMS[form])
    content[place] = value
    try:
        assert read_image(put(tmp_path_factory.mktemp("damaged") / "a.png", bytes(content))).ndim == 2
    except ImageError as error:
        assert "a.png: " in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "the file is empty"),
        (b"<html>Not found</html>", "not an image.*<html>"),
        (encoded(GREY, "JPEG2000"), "unsupported.*JPEG 2000"),
        (encoded(RGB, "AVIF"), "unsupported.*AVIF"),
        (encoded(GREY, "BMP").replace(b"\1\0\x08\0", b"\1\0\x40\0", 1), "unsupported.*depth"),
        (npy(np.arange(5)), r"shape \(5,\) is not an image"),
        (npy(np.array([["a"]], object)), "holds object"),
        (tiff(GREY.astype("c8")), "integers or floats"),
        (encoded(GREY)[:60] + b"!" + encoded(GREY)[61:], "damaged"),
    ],
    ids=range(9),
)
def test_other_content_fails_with_its_reason(read, content, reason):
    with pytest.raises(ImageError, match=reason):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png: no such file"):
        read_image(tmp_path / "gone.png")


@pytest.mark.parametrize("side", [60_000, 2_000_000])
def test_an_absurd_header_is_refused_before_any_memory_is_taken(read, tmp_path, side):
    header = b"IHDR" + struct.pack(">II", side, side) + encoded(GREY)[24:29]
    png = encoded(GREY)[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded(GREY)[33:]
    jpeg = encoded(GREY, "JPEG").replace(struct.pack(">HH", 21, 34), struct.pack(">HH", 60_000, 60_000))
    bmp = encoded(GREY, "BMP").replace(struct.pack("<II", 34, 21), struct.pack("<II", side, side))
    contents = [png, jpeg, bmp, f"P5 {side} {side} 255 ".encode()]
    for form in ("tiff", "tiff tiled", "tiff strips"):
        with tifffile.TiffFile(put(tmp_path / "a.tif", GREY_FORMS[form]), mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages.first.tags[tag].overwrite(side)
        contents.append((tmp_path / "a.tif").read_bytes())
    for content in contents:
        with pytest.raises(ImageError, match="too short for the"):
            read(content)


def test_the_limit_on_pixels_is_adjustable(read):
    assert_same(read(encoded(GREY), max_pixels=GREY.size), GREY)
    with pytest.raises(ImageError, match=r"34 x 21 pixels, above the limit of 713.*--max-pixels"):
        read(encoded(GREY), max_pixels=GREY.size - 1)
