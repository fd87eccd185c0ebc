import shutil

import numpy as np
import pytest
from PIL import Image

from tests.datasets.samples import assert_same, manifest, noise, outex_suite, put, read_all
from texpipe import InputError, read_image

IMAGES = [(noise(6, 8, seed=n), n // 3) for n in range(6)]


@pytest.fixture
def suite(tmp_path):
    return outex_suite(tmp_path / "Outex_TC_00010", IMAGES, {"000": ([3, 0], [1, 2, 4, 5])})


def assert_is_the_suite(location):
    found = manifest(location)
    assert found.table["label"].to_pylist() == ["canvas000"] * 3 + ["canvas001"] * 3
    assert [(s.problem, s.train.tolist(), s.test.tolist()) for s in found.lists] == [
        ("000", [0, 3], [1, 2, 4, 5])
    ]
    for (pixels, _), (expected, _) in zip(read_all(location).values(), IMAGES, strict=True):
        assert_same(pixels, expected)


def test_real_tc12_has_two_problems_that_share_their_training_images(outex):
    found = manifest(outex)
    assert [(s.problem, len(s.train), len(s.test)) for s in found.lists] == [
        ("000", 480, 4320),
        ("001", 480, 4320),
    ]
    assert np.array_equal(found.lists[0].train, found.lists[1].train)
    assert (len(found.table), len(set(found.table["label"].to_pylist()))) == (9120, 24)
    assert_same(read_image(outex / "images/000480.ras"), np.asarray(Image.open(outex / "images/000480.ras")))


def test_a_suite_is_recognised_in_a_folder_above_it_and_in_an_archive(suite, tmp_path_factory):
    archive = shutil.make_archive(tmp_path_factory.mktemp("packed") / "suite", "tar", suite.parent)
    for location in (suite, suite.parent, archive):
        assert_is_the_suite(location)


def test_the_colour_edition_holds_bmp_files(tmp_path):
    assert_is_the_suite(outex_suite(tmp_path, IMAGES, {"000": ([0, 3], [1, 2, 4, 5])}, ".bmp"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff2\r\n000003.ras 1\r\n\r\n000000.ras 0\r\n",
        "Training images\n\n 2 \n000003.RAS\t1\nimages\\000000.ras   00",
        "2;\n000003.ras;1\n000000.ras;0\n;\n",
        "000003.bmp 1\n000000.bmp 0\n",
    ],
)
def test_lists_are_read_as_people_save_them(suite, text):
    put(suite / "000/train.txt", text)
    assert_is_the_suite(suite)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\n000000.ras 0\n000003.ras 1\n", "line 1 promises 3 entries, but 2 follow"),
        ("2\n000000.ras 0\n\n000009.ras 1\n", "line 4: 000009.ras is not in the images folder"),
        ("2\n000000.ras 0\n000000.ras 0\n", "line 3: 000000.ras is already on line 2"),
        ("2\n000000.ras 0\n000003.ras\n", "line 3: expected a name and a class number"),
        ("2\n000000.ras 0\n000003.ras 7\n", "line 3: class 7 is not in classes.txt"),
        ("", "lists no image"),
    ],
)
def test_a_fault_in_a_list_is_reported_by_line(suite, text, message):
    put(suite / "000/train.txt", text)
    with pytest.raises(InputError, match=rf"000/train.txt:\n.*{message}"):
        manifest(suite)


def test_unlisted_images_are_left_out_and_counted(tmp_path):
    found = manifest(outex_suite(tmp_path, IMAGES, {"000": ([1], [5])}))
    assert found.table["id"].take(found.lists[0].test).to_pylist() == ["images/000005.ras"]
    assert ("in no list", 4) in found.reading.skipped


def test_globs_narrow_the_lists_of_a_suite(tmp_path):
    found = manifest(outex_suite(tmp_path, IMAGES, {"000": ([0, 1], [4, 5])}), exclude="*[04].ras")
    assert [(each.train.tolist(), each.test.tolist()) for each in found.lists] == [([0], [1])]


def test_two_suites_are_not_mixed(suite):
    shutil.copytree(suite, suite.parent / "Outex_TC_00012")
    with pytest.raises(InputError, match="several Outex suites"):
        manifest(suite.parent)
