import os
import unicodedata
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets.samples import assert_holds, column, manifest, put, tree
from texpipe import InputError
from texpipe.datasets import names


def grow(folder, form, **values):
    """Write `form` for every combination of values. Returns each path's own values."""
    cases = [dict(zip(values, case, strict=True)) for case in product(*values.values())]
    paths = {form.format(**case): case for case in cases}
    tree(folder, *paths)
    return paths


def splits(found):
    ids = found.table["id"]
    return {
        each.problem: (ids.take(each.train).to_pylist(), ids.take(each.test).to_pylist())
        for each in found.lists
    }


@pytest.mark.parametrize(
    "form",
    [
        "img_{side}/{label}/1.png",
        "{side}2017/{label}/1.png",
        "seg_{side}/seg_{side}/{label}/1.png",
        "{side}/images/{label}/1.png",
        "NEU/{side}/{side}_images/{label}/Imgs/1.png",
        "{side}/scanner/{label}/1.png",
        "{label}/data/{side}/1.png",
        "{side}_{label}/1.png",
    ],
)
def test_splits_and_classes_are_found_through_affixes_and_wrappers(tmp_path, form):
    paths = grow(tmp_path, form, side=["train", "test"], label=["pitted", "rolled"])
    found = manifest(tmp_path)
    assert column(tmp_path, "label") == {path: case["label"] for path, case in paths.items()}
    assert splits(found) == {
        None: tuple([p for p in paths if paths[p]["side"] == s] for s in ("train", "test"))
    }
    assert (found.reading.group, found.reading.doubts) == (None, ())


@pytest.mark.parametrize(
    "classes",
    [("images", "text"), ("test", "control"), ("freight_train", "blood_test"), ("valid", "invalid")],
)
@pytest.mark.parametrize("form", ["{label}/1.png", "{side}/{label}/1.png"])
def test_a_class_may_have_the_name_of_a_wrapper_or_split(tmp_path, classes, form):
    paths = grow(tmp_path, form, side=["train", "test"], label=classes)
    assert column(tmp_path, "label") == {path: case["label"] for path, case in paths.items()}
    assert manifest(tmp_path).reading.doubts == ()


@pytest.mark.parametrize("sound", ["good", "flawless"])
def test_each_category_above_a_split_is_a_problem(tmp_path, sound):
    kinds = ["tile", "wood"]
    grow(tmp_path, "{kind}/{rest}/0.png", kind=kinds, rest=[f"train/{sound}", f"test/{sound}", "test/crack"])
    found = manifest(tmp_path)
    assert set(found.table["label"].to_pylist()) == {sound, "crack"}
    assert splits(found) == {
        k: ([f"{k}/train/{sound}/0.png"], [f"{k}/test/crack/0.png", f"{k}/test/{sound}/0.png"]) for k in kinds
    }
    assert list(splits(manifest(tmp_path, problem_from="none"))) == [None]
    assert (
        list(splits(manifest(tmp_path, include="tile")))
        == list(splits(manifest(tmp_path / "tile")))
        == [None]
    )


def test_folders_on_one_side_of_a_split_are_groups_of_the_class_above(tmp_path):
    grow(tmp_path, "{label}/{rest}/0.png", label=["bark", "sand"], rest=["train/a", "train/b", "test/c"])
    reading = manifest(tmp_path).reading
    assert (reading.label, reading.split, reading.group, reading.doubts) == (
        "level 1",
        "level 2",
        "level 3",
        (),
    )


@pytest.mark.parametrize("flat", ["test", "test/images", "test/test", "test/unknown"])
def test_validation_images_are_tested_if_the_test_images_have_no_labels(tmp_path, flat):
    tree(tmp_path, "train/a/1.png", "train/b/1.png", "valid/a/1.png", f"{flat}/1.png")
    assert splits(manifest(tmp_path)) == {None: (["train/a/1.png", "train/b/1.png"], ["valid/a/1.png"])}
    assert column(tmp_path, "label")[f"{flat}/1.png"] is None
    assert manifest(tmp_path, exclude="valid").lists == ()


def test_levels_that_do_not_branch_are_no_groups(tmp_path):
    form = "{label}/SOB/type_{label}/{label}{n}/{zoom}/1.png"
    paths = grow(tmp_path, form, label="bm", n="12", zoom=["40X", "100X"])
    assert column(tmp_path, "group") == {path: case["label"] + case["n"] for path, case in paths.items()}
    assert manifest(tmp_path).reading.doubts == ()


@pytest.mark.parametrize(
    ("form", "part", "levels"),
    [
        ("{a}/{side}/{b}/1.png", "label", (1, 3)),
        ("{a}/Data/Images/{verdict}/1.png", "label", (1, 4)),
        ("{a}/{b}/{a}{n}/1.png", "group", (2, 3)),
    ],
)
def test_equally_likely_readings_are_doubts_that_either_option_ends(tmp_path, form, part, levels):
    paths = grow(
        tmp_path, form, a="pq", b="xy", n="12", side=["train", "test"], verdict=["Normal", "Anomaly"]
    )
    for level, doubt in zip(levels, manifest(tmp_path).reading.doubts, strict=True):
        assert f"--{part}-from {level}" in doubt
        option = {f"{part}_from": level}
        assert manifest(tmp_path, **option).reading.doubts == ()
        assert column(tmp_path, part, **option) == {path: path.split("/")[level - 1] for path in paths}


def test_each_part_can_be_given_or_turned_off(tmp_path):
    grow(tmp_path, "{side}/{label}/{part}/north_1.png", side=["train", "test"], label="ab", part="xy")
    pooled = manifest(tmp_path, split_from="none", group_from="None")
    assert (pooled.lists, pooled.table["group"].null_count, pooled.reading.label) == ((), 8, "level 2")
    assert manifest(tmp_path, label_from="none").table["label"].null_count == 8
    swapped = manifest(tmp_path, label_from=3, group_from=2).table
    assert (swapped["label"][0].as_py(), swapped["group"][0].as_py()) == ("x", "a")
    sited = manifest(tmp_path, pattern=r"(?P<site>[a-z]+)_\d", group_from="site").table
    assert sited["group"].to_pylist() == sited["site"].to_pylist() == ["north"] * 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_from": 4}, "no image has a folder at that level"),
        ({"label_from": 0}, "levels count from 1"),
        ({"group_from": "patient"}, "takes a level of folders from 1, a column or none"),
        ({"split_from": 1}, "gives no split"),
        ({"sheet": "a"}, "chooses a sheet of a workbook"),
        ({"path_from": "a"}, "is no manifest"),
        ({"include": "*.jpg"}, r"leave no image .* such as a/1\.png"),
        ({"exclude": ""}, "--exclude is empty"),
        ({"annotations": "*"}, "takes every file"),
    ],
)
def test_an_option_that_fits_nothing_is_explained(tmp_path, options, message):
    tree(tmp_path, "a/1.png", "b/1.png")
    with pytest.raises(InputError, match=message):
        manifest(tmp_path, **options)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"include": "*.png"}, ["a/1.png", "a/old/2.png"]),
        ({"include": ["a/*.png", "b"]}, ["a/1.png", "b/old.bmp"]),
        ({"exclude": "old"}, ["a/1.png", "b/old.bmp"]),
        ({"include": "./a/", "exclude": "**/2.*"}, ["a/1.png"]),
    ],
)
def test_globs_choose_images(tmp_path, options, kept):
    tree(tmp_path, "a/1.png", "a/old/2.png", "b/old.bmp")
    found = manifest(tmp_path, **options)
    assert (found.table["id"].to_pylist(), found.reading.skipped) == (kept, (("excluded", 3 - len(kept)),))


def test_what_is_skipped_is_counted_by_kind(tmp_path):
    tree(tmp_path, "1.png", ".git/2.png", "texpipe-store/3.png")
    for name in ("1.xml", "2.XML", "README", "labels.csv"):
        put(tmp_path / name, "")
    reading = manifest(tmp_path, exclude="*.tif").reading
    assert reading.as_json()["skipped"] == {".xml": 2, ".csv": 1, "hidden": 1, "without extension": 1}
    assert reading.lines()[2] == "Files not taken for images: 2 .xml, 1 .csv, 1 hidden, 1 without extension."
    assert ["matches no file" in reading.warnings[0], "labels.csv" in reading.warnings[1]] == [True, True]


def test_two_encodings_of_an_accent_are_one_class(tmp_path):
    tree(tmp_path, "café/1.png", unicodedata.normalize("NFD", "café/2.png"), "sand/1.png")
    for options in ({}, {"pattern": "(?P<label>.*)/"}):
        assert set(column(tmp_path, "label", **options).values()) == {"café", "sand"}


def test_a_byte_and_its_spelling_are_two_ids(tmp_path):
    byte, spelled = tree(tmp_path, os.fsdecode(b"\xe9.png"), "\\xe9.png").values()
    assert_holds(tmp_path, {"\\xe9.png": byte, "\\x5cxe9.png": spelled})


@settings(derandomize=True, max_examples=50)
@given(
    st.sets(
        st.lists(st.sampled_from([b"\\", b"xe9", b"x5c", b"\xe9"]), max_size=4).map(b"".join), min_size=20
    )
)
def test_different_names_never_share_an_id(found):
    assert len({names.printable(os.fsdecode(name)) for name in found}) == len(found)


@pytest.mark.parametrize("others", [[], ["validation/a/1.png"]])
def test_a_side_may_have_only_longer_names(tmp_path, others):
    tree(tmp_path, "train/a/1.png", "train/b/1.png", "train_extra/a/1.png", "test_public/b/1.png", *others)
    assert splits(manifest(tmp_path)) == {None: (["train/a/1.png", "train/b/1.png"], ["test_public/b/1.png"])}


def test_training_images_beside_a_side_with_an_unknown_name_are_a_doubt(tmp_path):
    grow(tmp_path, "{side}/{label}/1.png", side=["train", "holdout"], label=["bark", "sand"])
    assert "--label-from 2" in manifest(tmp_path).reading.doubts[1]


@pytest.mark.parametrize("top", ["", "cells/"])
def test_a_copy_of_the_dataset_inside_itself_is_no_class(tmp_path, top):
    grow(tmp_path, top + "{copy}{label}/1.png", copy=["", "cells/"], label=["bark", "sand"])
    glob = manifest(tmp_path).reading.doubts[1].split("'")[1]
    assert column(tmp_path, "label", exclude=glob) == {f"{top}{c}/1.png": c for c in ("bark", "sand")}


def test_a_split_inside_a_folder_beside_another_split_is_a_doubt(tmp_path):
    grow(tmp_path, "{copy}{side}/{label}/1.png", copy=["", "xray/"], side=["train", "test"], label="ab")
    for option, doubt in zip(["exclude", "include"], manifest(tmp_path).reading.doubts, strict=True):
        assert doubt.endswith(f"--{option} 'xray/*'")
        found = manifest(tmp_path, **{option: "xray/*"})
        assert (sorted(found.table["label"].to_pylist()), found.reading.doubts) == ([*"aabb"], ())
