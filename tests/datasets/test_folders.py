import os
import shutil
import time

import pytest
import zarr

from tests.datasets.samples import (
    assert_holds,
    assert_same,
    column,
    encoded,
    manifest,
    noise,
    put,
    read_all,
    tree,
)
from texpipe import ImageError, InputError
from texpipe.datasets import walk
from texpipe.report.folder import fill_folder


def sides(found):
    (split,) = found.lists
    return [found.table["id"].take(rows).to_pylist() for rows in (split.train, split.test)]


def test_the_folder_is_the_class_and_the_one_under_it_the_group(tmp_path):
    tree(tmp_path / "photos", "wool/b/deep/1.png", "cork/a/2.PNG", "007/3.Jpeg", "loose.png")
    found = manifest(tmp_path / "photos")
    assert (found.name, found.lists, found.reading.warnings) == ("photos", (), ())
    assert found.table.column_names == ["id", "label", "group", "path", "mask", "stamp"]
    assert [(row["id"], row["label"], row["group"]) for row in found.table.to_pylist()] == [
        ("007/3.Jpeg", "007", None),
        ("cork/a/2.PNG", "cork", "a"),
        ("loose.png", None, None),
        ("wool/b/deep/1.png", "wool", "b"),
    ]


@pytest.mark.parametrize(
    "labels",
    [
        {"sample01/01-002.png": "sample01", "sample02/02-002.png": "sample02"},
        {"T01_bark1/T01_01.jpg": "T01_bark1", "T02_bark2/T02_01.jpg": "T02_bark2"},
        {"data/images/bark/1.png": "bark", "data/images/sand/1.png": "sand"},
        {"bark/1.png": "bark"},
        {"train/1.png": "train", "car/1.png": "car"},
        {"masks/1.png": "masks", "hats/1.png": "hats"},
        {"1.png": None, "2.png": None},
    ],
    ids=["curet", "uiuc", "wrapped", "one class", "trains", "masks", "unlabelled"],
)
def test_layouts_are_recognised_without_options(tmp_path, labels):
    tree(tmp_path, *labels)
    assert column(tmp_path, "label") == labels
    assert set(column(tmp_path, "group").values()) == {None}


def test_real_kth_tips_has_four_samples_of_eleven_materials(kth):
    table = manifest(kth).table
    assert len(set(table["label"].to_pylist())) == 11
    assert set(table["group"].to_pylist()) == {f"sample_{letter}" for letter in "abcd"}


def test_any_name_is_read(tmp_path):
    assert_holds(tmp_path, tree(tmp_path, "écorce brute/n° 1.png", "木材/#50% [a]?.TIF", "a\\b/x\ny.png"))


def test_a_name_that_is_not_utf8_is_spelled_out_and_read(tmp_path):
    (pixels,) = tree(tmp_path, os.fsdecode(b"\xe9corce/1.png")).values()
    assert_holds(tmp_path, {"\\xe9corce/1.png": pixels})


def test_strays_stores_and_reports_are_not_images(tmp_path):
    images = tree(tmp_path, "bark/1.png", "sand/1.png")
    tree(
        tmp_path, "bark/._1.png", "__MACOSX/bark/1.png", ".ipynb_checkpoints/1.png", "texpipe-reports/a/b.png"
    )
    tree(tmp_path, "features/segments/a.zarr/0.png", "texpipe-store/a.png", "bark/@eaDir/1.png")
    for name in ("Thumbs.db", "bark/.DS_Store", "README.md", "features/texpipe-store.json", "train.txt"):
        put(tmp_path / name, "text")
    os.mkfifo(tmp_path / "bark/pipe.png")
    assert_holds(tmp_path, images)


def test_the_figures_of_a_report_are_not_images_wherever_it_was_written(tmp_path):
    images = tree(tmp_path, "bark/1.png", "sand/1.png")
    for folder in (tmp_path, tmp_path / "bark", tmp_path / "results"):
        fill_folder(folder, lambda draft: tree(draft, "ranking.png"))
    assert_holds(tmp_path, images)


def test_links_are_followed_once_and_loops_end(tmp_path):
    root = tmp_path / "photos"
    tree(tmp_path, "photos/bark/1.png", "elsewhere/1.png", "unrelated/1.png")
    for name, target in {
        "sand": "../elsewhere",
        "alias": "bark",
        "bark/2.png": "1.png",
        "bark/home": "..",
        "bark/above": "../..",
        "sand/back": "../photos",
        "itself": "itself",
        "unmounted": "../nowhere",
    }.items():
        (root / name).symlink_to(target)
    assert list(read_all(root)) == ["bark/1.png", "bark/2.png", "sand/1.png"]
    assert manifest(root).reading.warnings == ("unmounted is a link to nothing, and was left out.",)


def test_a_broken_link_to_an_image_is_a_failure(tmp_path):
    (tmp_path / "1.png").symlink_to("gone.png")
    with pytest.raises(ImageError, match="no such file"):
        read_all(tmp_path)


def test_a_folder_that_cannot_be_listed_is_an_error(tmp_path, monkeypatch):
    tree(tmp_path, "bark/1.png", "sand/1.png")
    scandir = os.scandir

    def guarded(path):  # root, who often runs the tests, ignores permissions
        if path.endswith("sand"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.raises(InputError, match=r"sand/ cannot be listed \(Permission denied\)"):
        manifest(tmp_path)


def test_a_missing_or_empty_dataset_is_an_error(tmp_path):
    with pytest.raises(InputError, match="typo: no such folder"):
        manifest(tmp_path / "typo")
    put(tmp_path / "bark/notes.txt", "text")
    with pytest.raises(InputError, match="holds no images"):
        manifest(tmp_path)


def test_one_image_or_zarr_folder_is_a_dataset(tmp_path):
    images = tree(tmp_path, "slide.png") | {"scan.ome.zarr": noise(9, 7)}
    zarr.create_array(tmp_path / "scan.ome.zarr", data=images["scan.ome.zarr"])
    assert_holds(tmp_path, images)
    for name, pixels in images.items():
        assert_holds(tmp_path / name, {name: pixels})
        assert manifest(tmp_path / name).name == name.partition(".")[0]


def test_train_and_test_folders_are_a_split(tmp_path):
    tree(tmp_path, "Train/bark/1.png", "Train/sand/1.png", "test/bark/1.png", "val/sand/1.png")
    found = manifest(tmp_path)
    assert found.table["label"].to_pylist() == ["bark", "sand", "bark", "sand"]
    assert sides(found) == [["Train/bark/1.png", "Train/sand/1.png"], ["test/bark/1.png"]]


@pytest.mark.parametrize("form", ["{side}/{label}/1.png", "{label}/{side}/1.png", "set/{side}/{label}/1.png"])
def test_validation_images_are_tested_when_there_are_no_others(tmp_path, form):
    names = [[form.format(side=side, label=label) for label in ("a", "b")] for side in ("train", "val")]
    tree(tmp_path, *names[0], *names[1])
    assert sides(manifest(tmp_path)) == names
    assert set(column(tmp_path, "label").values()) == {"a", "b"}


def test_a_pattern_gives_label_group_and_attributes(tmp_path):
    tree(tmp_path, "Cr_12_north.bmp", "In_007.bmp")
    table = manifest(tmp_path, pattern=r"(?P<label>[A-Za-z]+)_(?P<group>\d+)(_(?P<site>\w+))?").table
    assert table.select(["label", "group", "site"]).to_pydict() == {
        "label": ["Cr", "In"],
        "group": ["12", "007"],
        "site": ["north", None],
    }


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(?P<label>", "expected a regular expression"),
        (r"(\w+)_", "no named group"),
        (r"(?P<path>\w+)", "'path' is texpipe's own"),
        ("(?P<label>Cr)_", r"does not match In_1\.bmp"),
    ],
)
def test_a_wrong_pattern_is_explained(tmp_path, pattern, message):
    tree(tmp_path, "Cr_1.bmp", "In_1.bmp")
    with pytest.raises(InputError, match=message):
        manifest(tmp_path, pattern=pattern)


def test_a_stamp_notices_a_rewrite_that_keeps_size_and_time(tmp_path, monkeypatch):
    path = put(tmp_path / "1.png", b"before")
    assert column(tmp_path, "stamp") == {"1.png": None}, "a file this young could still change unseen"
    monkeypatch.setattr(walk, "_SETTLING_NS", 0)
    before, stat = column(tmp_path, "stamp"), path.stat()
    assert column(tmp_path, "stamp") == before != {"1.png": None}
    time.sleep(0.02)
    path.write_bytes(b"after!")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert column(tmp_path, "stamp") not in (before, {"1.png": None})


MASKED = {
    "outside": ("photos/{}/1.jpg", "regions/{}/1.png", "regions"),
    "inside": ("photos/{}/1.jpg", "photos/masks/{}/1.png", "photos/masks"),
    "beside": ("photos/images/{}/1.jpg", "photos/masks/{}/1_mask.png", "photos/masks"),
    "suffix": ("photos/{}/1.jpg", "photos/{}/1_mask.png", "photos"),
    "per class": ("photos/{}/images/1.jpg", "photos/{}/masks/1.png", "photos"),
}


@pytest.mark.parametrize("layout", MASKED)
def test_masks_are_paired_with_images_and_never_become_images(tmp_path, layout):
    image, mask, folder = MASKED[layout]
    regions = {label: noise(6, 8, seed=len(label)) > 99 for label in ("bark", "cloth")}
    for label, region in regions.items():
        tree(tmp_path, image.format(label))
        put(tmp_path / mask.format(label), encoded(region))
    labels = {image.format(label).removeprefix("photos/"): label for label in regions}
    assert column(tmp_path / "photos", "label") == labels
    assert manifest(tmp_path / "photos").reading.masks == 2 * (layout != "outside")
    assert column(tmp_path / "photos", "label", masks=str(tmp_path / folder)) == labels
    for name, (_, valid) in read_all(tmp_path / "photos", masks=str(tmp_path / folder)).items():
        assert_same(valid, regions[labels[name]])


def test_no_image_becomes_its_own_mask(tmp_path):
    tree(tmp_path, "set/images/1.png", "set/images/2.png", "set/masks/1.png")
    (tmp_path / "alias").symlink_to("set")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    for location, masks in [
        ("set/images", "set"),
        ("set/images", "alias"),
        ("set", "alias"),
        (archive, archive),
    ]:
        first, second = column(tmp_path / location, "mask", masks=str(tmp_path / masks)).values()
        assert (bool(first), second) == (True, "")


def test_one_image_takes_a_mask_of_any_name(tmp_path):
    images = tree(tmp_path, "slide.png", "tissue.png")
    put(tmp_path / "tissue.png", encoded(images["tissue.png"] > 99))
    _, valid = read_all(tmp_path / "slide.png", masks=str(tmp_path / "tissue.png"))["slide.png"]
    assert_same(valid, images["tissue.png"] > 99)


def test_a_changed_mask_changes_the_stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(walk, "_SETTLING_NS", 0)
    tree(tmp_path, "photos/1.png", "regions/1.png")
    before = column(tmp_path / "photos", "stamp", masks=str(tmp_path / "regions"))
    put(tmp_path / "regions/1.png", b"other")
    assert column(tmp_path / "photos", "stamp", masks=str(tmp_path / "regions")) != before


def test_an_image_without_its_mask_fails_and_no_masks_at_all_is_an_error(tmp_path):
    tree(tmp_path, "photos/1.png", "photos/2.png", "none/3.png")
    put(tmp_path / "some/1.png", encoded(noise(6, 8) & 1))
    with pytest.raises(ImageError, match="mask: no such file"):
        read_all(tmp_path / "photos", masks=str(tmp_path / "some"))
    with pytest.raises(InputError, match="holds no mask for any image"):
        manifest(tmp_path / "photos", masks=str(tmp_path / "none"))


def test_only_what_needs_one_table_is_refused_a_dataset_with_too_much_text(tmp_path, monkeypatch):
    for number in range(100):
        (tmp_path / f"{number:0100}.png").touch()
    monkeypatch.setattr("texpipe.datasets.columns.MAX_TEXT", 5000)
    found = manifest(tmp_path)
    assert found.reading.images == 100
    with pytest.raises(InputError, match=r"all 100 images in one table, whose id column is over the limit"):
        found.table  # noqa: B018
