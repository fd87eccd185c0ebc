import pickle
import tracemalloc

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.images.samples import assert_same, encoded, noise, opened, put
from texpipe import ImageError, InputError, read_image
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.images import streams
from texpipe.pixels import Box, to_grey

RGB = noise(70, 90, 3, dtype=np.uint16)
PLANES = np.moveaxis(RGB, 2, 0)
GREY = noise(20, 30)
REGION = noise(20, 30, seed=1) > 100


def write_ome_zarr(path, planes, zarr_format):
    pyramid = [{"axes": [{"name": name} for name in "tcyx"], "datasets": [{"path": "0"}, {"path": "1"}]}]
    attributes = {"multiscales": pyramid} if zarr_format == 2 else {"ome": {"multiscales": pyramid}}
    group = zarr.create_group(path, zarr_format=zarr_format, attributes=attributes)
    group.create_array("0", data=planes[None], chunks=(1, 1, 32, 32))
    group.create_array("1", data=planes[None, :, ::2, ::2])


WRITERS = {
    "plain.tif": lambda path: tifffile.imwrite(path, RGB, byteorder=">"),
    "tiled.tif": lambda path: tifffile.imwrite(path, RGB, tile=(16, 32), compression="zlib"),
    "strips.tif": lambda path: tifffile.imwrite(path, RGB, rowsperstrip=8, compression="lzw"),
    "planes.tif": lambda path: tifffile.imwrite(path, PLANES, photometric="rgb", planarconfig="separate"),
    "turned.tif": lambda path: tifffile.imwrite(
        path, np.rot90(RGB), tile=(16, 16), extratags=[(274, 3, 1, 6)]
    ),
    "channels.ome.tif": lambda path: tifffile.imwrite(path, PLANES, tile=(32, 32), metadata={"axes": "CYX"}),
    "rows.npy": lambda path: np.save(path, RGB),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(RGB)),
    "planes.npy": lambda path: np.save(path, np.ascontiguousarray(PLANES)),
    "array.zarr": lambda path: zarr.create_array(path, data=RGB, chunks=(16, 16, 3)),
    "ome2.zarr": lambda path: write_ome_zarr(path, PLANES, 2),
    "ome3.zarr": lambda path: write_ome_zarr(path, PLANES, 3),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seekable")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


def edges(size):
    return st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True).map(sorted)


@pytest.mark.parametrize("name", WRITERS)
@given(rows=edges(70), columns=edges(90))
def test_a_box_equals_that_part_of_the_image(folder, name, rows, columns):
    box = Box(rows[0], columns[0], rows[1], columns[1])
    with opened(folder / name) as picture:
        assert (picture.shape, picture.seekable) == ((70, 90), True)
        assert_same(picture.read(box, colour=True)[0], RGB[box.slices])


@pytest.mark.parametrize("name", WRITERS)
def test_a_band_is_read_from_a_large_file(folder, name, monkeypatch):
    monkeypatch.setattr(streams, "SMALL", 100)
    assert_same(read_image(folder / name, band=1), RGB[..., 1])


@pytest.mark.parametrize("name", ["big.tif", "tiled.tif", "big.npy"])
def test_a_box_of_a_large_file_takes_little_memory(tmp_path, name):
    image = noise(4200, 4200)
    if name.endswith(".npy"):
        np.save(tmp_path / name, image)
    else:
        tifffile.imwrite(tmp_path / name, image, tile=(256, 256) if name == "tiled.tif" else None)
    read_image(put(tmp_path / "warm.tif", encoded(GREY, "TIFF")))
    box = Box(3000, 1000, 3300, 1300)
    tracemalloc.start()
    with opened(tmp_path / name) as picture:
        pixels = picture.read(box).pixels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(pixels, image[box.slices])
    assert peak < image.nbytes / 10


@pytest.mark.parametrize("listed", [False, True])
def test_the_series_of_a_zarr_are_pages(tmp_path, listed):
    root, order = zarr.create_group(tmp_path / "a.zarr"), ["10", "9"] if listed else ["9", "10"]
    root.create_group("OME", attributes={"ome": {"series": order}} if listed else {})
    for page, name in enumerate(order):
        write_ome_zarr(tmp_path / "a.zarr" / name, PLANES[page : page + 1], 3)
    for page in range(2):
        assert_same(read_image(tmp_path / "a.zarr", page=page), PLANES[page])
    with pytest.raises(ImageError, match="2 pages; choose one"):
        read_image(tmp_path / "a.zarr")


def test_png_serves_boxes_but_is_not_seekable(tmp_path):
    with opened(put(tmp_path / "a.png", encoded(GREY))) as picture:
        assert not picture.seekable
        assert_same(picture.read(Box(2, 3, 9, 30))[0], GREY[2:9, 3:])
        assert picture.read()[1] is None


@pytest.mark.parametrize(
    "content",
    [
        encoded(REGION),
        encoded(REGION.astype(np.uint8)),
        encoded(REGION.astype(np.uint16) * 256, "TIFF"),
        encoded(REGION.astype(np.uint8) * 255, "JPEG", quality=90),
        encoded(REGION[..., None] * np.array([0, 0, 1], np.uint8)),
        encoded(np.dstack([np.full_like(GREY, 255), REGION.astype(np.uint8) * 255])),
    ],
    ids=["bits", "ones", "deep", "jpeg", "blue", "alpha"],
)
def test_a_mask_is_valid_where_it_is_not_black(tmp_path, content):
    with opened(put(tmp_path / "a.png", encoded(GREY)), put(tmp_path / "mask.png", content)) as picture:
        assert_same(picture.read()[1], REGION)
        assert_same(picture.read(Box(5, 6, 17, 18))[1], REGION[5:17, 6:18])


@pytest.mark.parametrize("drawn_on", ["upright", "stored", "stored with exif"])
def test_a_mask_turns_with_its_image(tmp_path, drawn_on):
    exif = Image.Exif()
    exif[0x0112] = 6
    mask = {
        "upright": encoded(np.rot90(REGION, -1)),
        "stored": encoded(REGION),
        "stored with exif": encoded(REGION, exif=exif),
    }[drawn_on]
    with opened(put(tmp_path / "a.png", encoded(GREY, exif=exif)), put(tmp_path / "m.png", mask)) as picture:
        pixels, valid, _ = picture.read()
    assert_same(pixels, np.rot90(GREY, -1))
    assert_same(valid, np.rot90(REGION, -1))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (encoded(REGION[:9]), "the mask is 30 x 9 pixels, but the image is 30 x 20"),
        (b"", "mask: the file is empty"),
    ],
    ids=["size", "empty"],
)
def test_a_bad_mask_is_the_fault_of_its_image(tmp_path, content, reason):
    image, mask = put(tmp_path / "a.png", encoded(GREY)), put(tmp_path / "m.png", content)
    with pytest.raises(ImageError, match=reason), opened(image, mask):
        pass


@pytest.mark.parametrize(
    ("gap", "nodata"), [(np.nan, None), (np.inf, None), (-9999.9, -9999.9), (-3.4028235e38,) * 2]
)
def test_gaps_in_floats_are_invalid(tmp_path, gap, nodata):
    np.save(tmp_path / "a.npy", np.where(REGION, GREY, gap).astype(np.float32))
    with opened(tmp_path / "a.npy", nodata=nodata) as picture:
        pixels, valid, _ = picture.read()
    assert_same(valid, REGION)
    assert_same(pixels[REGION], GREY[REGION].astype(np.float32))


def test_the_nodata_value_of_a_geotiff_joins_the_mask(tmp_path):
    heights = np.where(REGION, GREY.astype(np.int16), -32768)
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, "-32768")])
    with opened(tmp_path / "a.tif", put(tmp_path / "m.png", encoded(GREY > 50))) as picture:
        assert_same(picture.read()[1], REGION & (GREY > 50))


def test_a_colour_is_nodata_only_in_all_its_channels(tmp_path):
    rgb = np.array([[[0, 0, 0], [255, 0, 0], [0, 0, 1]]], np.uint8)
    with opened(put(tmp_path / "a.png", encoded(rgb)), nodata=0) as picture:
        pixels, valid, _ = picture.read()
    assert valid.tolist() == [[False, True, True]]
    assert_same(pixels, to_grey(rgb))


@pytest.mark.parametrize("nodata", [-1, 0.5, 300])
def test_a_nodata_value_that_the_type_cannot_hold_matches_nothing(tmp_path, nodata):
    with opened(put(tmp_path / "a.png", encoded(GREY)), nodata=nodata) as picture:
        assert picture.read()[1] is None


def test_the_digest_follows_the_content_of_image_and_mask(tmp_path, monkeypatch):
    for name, pixels in {"a": GREY, "copy": GREY, "b": GREY + 1, "m": REGION, "n": ~REGION}.items():
        put(tmp_path / name, encoded(pixels))
    files = pickle.loads(pickle.dumps(Files(DatasetOptions(location=str(tmp_path)))))
    pairs = [("a", None), ("b", None), ("a", "m"), ("a", "n"), ("m", "a")]
    digests = [files.identify(*pair).content for pair in pairs]
    assert len(set(digests)) == len(pairs)
    assert files.identify("copy", None).content == digests[0]
    monkeypatch.setattr(streams, "SMALL", 7)
    assert [files.identify(*pair).content for pair in pairs] == digests


def test_the_digest_of_a_zarr_image_covers_its_chunks(tmp_path):
    array = zarr.create_array(tmp_path / "a.zarr", data=GREY, chunks=(8, 8))
    files = Files(DatasetOptions(location=str(tmp_path)))
    before = files.identify("a.zarr", None).content
    array[19, 29] += 1
    assert files.identify("a.zarr", None).content != before


def test_a_file_that_changes_after_its_digest_is_not_described(tmp_path):
    files = Files(DatasetOptions(location=str(tmp_path)))
    put(tmp_path / "a.png", encoded(GREY))
    digest = Files(files.options).identify("a.png", None).content
    put(tmp_path / "a.png", encoded(GREY + 1))
    with pytest.raises(ImageError, match="changed during the run"), files.open("a.png", None, digest):
        pass


def test_a_process_that_cannot_see_the_dataset_says_so(tmp_path):
    with pytest.raises(InputError, match="elsewhere: no such folder"):
        Files(DatasetOptions(location=str(tmp_path / "elsewhere"))).check()


@pytest.mark.parametrize(
    "options", [{"page": -1}, {"band": -1}, {"patch": 0}, {"stride": 8}, {"max_pixels": 0}]
)
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        DatasetOptions(location="photos", **options)
