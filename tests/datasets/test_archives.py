import io
import shutil
import tarfile
import zipfile

import pytest
import tifffile

from tests.datasets.samples import assert_holds, column, encoded, manifest, noise, put, read_all, tree
from texpipe import ImageError, InputError
from texpipe.images import streams

IMAGES = {"photos/bark/1.png": noise(6, 8), "photos/écorce/2.PNG": noise(6, 8, seed=1)}
CONTENTS = {name: encoded(pixels) for name, pixels in IMAGES.items()}


def pack(path, contents, method=zipfile.ZIP_DEFLATED):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("name", "method"), [("a.tar", None), ("a.zip", zipfile.ZIP_STORED), ("a.zip", zipfile.ZIP_DEFLATED)]
)
def test_an_archive_is_read_in_place(tmp_path, monkeypatch, name, method, large):
    if large:
        monkeypatch.setattr(streams, "SMALL", 10)
    scan, buffer = noise(40, 50), io.BytesIO()
    tifffile.imwrite(buffer, scan, tile=(16, 16))
    strays = {"__MACOSX/photos/._1.png": b"x", "photos/README": b"x"}
    archive = pack(tmp_path / name, CONTENTS | strays | {"photos/bark/scan.tif": buffer.getvalue()}, method)
    assert_holds(archive, IMAGES | {"photos/bark/scan.tif": scan})
    assert list(column(archive, "label").values()) == ["bark", "bark", "écorce"]
    assert list(tmp_path.iterdir()) == [archive]


def test_shards_take_their_labels_from_cls_files_and_their_split_from_their_names(tmp_path):
    pack(tmp_path / "train-000.tar", {"a.png": b"", "a.cls": b"3\n", "b.cls": b"07", "b.rgb.png": b""})
    pack(tmp_path / "test-000.tar", {"a.png": b"", "a.cls": b"07"})
    labels = {"test-000.tar/a.png": "07", "train-000.tar/a.png": "3", "train-000.tar/b.rgb.png": "07"}
    assert column(tmp_path, "label") == labels
    assert [(s.train.tolist(), s.test.tolist()) for s in manifest(tmp_path).lists] == [([1, 2], [0])]


def test_a_shard_is_not_a_class(tmp_path):
    for number, name in enumerate(CONTENTS):
        pack(tmp_path / f"{number}.tar", {name: CONTENTS[name]})
    assert list(column(tmp_path, "label").values()) == ["bark", "écorce"]
    assert_holds(tmp_path, {f"{number}.tar/{name}": IMAGES[name] for number, name in enumerate(IMAGES)})


def test_an_archive_beside_its_unpacked_copy_is_left_out_with_a_note(tmp_path):
    tree(tmp_path, "bark/1.png")
    pack(tmp_path / "copy.zip", CONTENTS)
    assert list(read_all(tmp_path)) == ["bark/1.png"]
    assert "copy.zip" in manifest(tmp_path).reading.warnings[0]


def test_links_in_a_tar_are_followed(tmp_path):
    images = tree(tmp_path / "photos", "bark/1.png")
    (tmp_path / "photos/bark/2.png").symlink_to("1.png")
    (tmp_path / "photos/bark/3.png").hardlink_to(tmp_path / "photos/bark/1.png")
    archive = shutil.make_archive(tmp_path / "a", "tar", tmp_path / "photos")
    assert_holds(archive, {f"bark/{n}.png": images["bark/1.png"] for n in (1, 2, 3)})


def test_a_manifest_can_name_the_members_of_an_archive_beside_it(tmp_path):
    pack(tmp_path / "a.zip", CONTENTS)
    sheet = put(tmp_path / "m.csv", "path\na.zip/photos/bark/1.png\n")
    assert_holds(sheet, {"a.zip/photos/bark/1.png": IMAGES["photos/bark/1.png"]})


@pytest.mark.parametrize(("name", "length"), [("a.zip", 200), ("a.tar", 1024), ("a.tar", 600), ("a.tar", 0)])
def test_a_truncated_archive_is_an_error_and_not_fewer_images(tmp_path, name, length):
    whole = pack(tmp_path / name, {"1.png": bytes(300), "2.png": bytes(300)}).read_bytes()
    with pytest.raises(InputError, match="the archive cannot be read"):
        manifest(put(tmp_path / name, whole[:length]))


def test_a_damaged_zip_member_fails_its_checksum(tmp_path):
    whole = pack(tmp_path / "a.zip", {"1.pgm": b"P5 2 2 255 abcd"}, zipfile.ZIP_STORED).read_bytes()
    with pytest.raises(ImageError, match="CRC"):
        read_all(put(tmp_path / "a.zip", whole.replace(b"abcd", b"abce")))


def test_a_compressed_tar_is_refused_with_advice(tmp_path):
    with pytest.raises(InputError, match="cannot be read in place; unpack it"):
        manifest(put(tmp_path / "a.tar.gz", b""))


def test_the_forks_that_macos_adds_are_no_labels(tmp_path):
    forks = {"._a.cls": b"\0\5\26\7\xff", "._a.png": b"\0\5\26\7\xff"}
    found = manifest(pack(tmp_path / "a.tar", forks | {"a.cls": b"3", "a.png": b""}))
    assert (found.table["label"].to_pylist(), found.reading.skipped) == (["3"], (("hidden", 2),))


def test_a_sparse_member_is_a_failure_and_not_other_pixels(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        entry = tarfile.TarInfo("scan.pgm")
        entry.size, entry.pax_headers = 13, {"GNU.sparse.map": "0,11,13,2", "GNU.sparse.size": "15"}
        archive.addfile(entry, io.BytesIO(b"P5 2 2 255 cd"))
    with pytest.raises(ImageError, match=r"sparse file.*unpack it"):
        read_all(tmp_path / "a.tar")
