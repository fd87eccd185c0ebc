"""What is, and is not, a failed image, and what the user is told of one."""

import numpy as np
import pytest
import tifffile

import texpipe
from tests.commands import Command
from tests.corpora import save, texture
from texpipe import InputError
from texpipe.pipeline import failures
from texpipe.pipeline.maintain.status import status


def test_patches_with_no_pixel_that_counts_are_skipped_and_not_tried_again(extract, disk, tmp_path):
    heights = texture(1, 0, 32).astype(np.float32)
    heights[:, 17:] = np.nan  # the right patches keep a column that is too thin for any support
    (folder := tmp_path / "land").mkdir()
    tifffile.imwrite(folder / "dem.tif", heights)
    for counts in (1, 0, 0), (0, 1, 0):
        assert extract(folder, disk, patch=16) == counts
        assert (extract.last.empty, len(extract.last.failures)) == (2, 0)
    assert texpipe.open_store(disk).features("lbp").index["left"].to_pylist() == [0, 0]
    [dataset] = status(disk)["datasets"]
    assert [[spec[key] for key in ("rows", "failed", "to_do")] for spec in dataset["specs"]] == [[2, 0, 0]]
    printed = Command("extract", folder, "-d", "lbp", "--patch", 16, cwd=tmp_path).finish(0).out
    assert "2 patches; 2 empty patches skipped" in printed


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "HOPELESS", 20)
    for number in range(200):
        save(tmp_path / "tiny" / f"{number:03}.png", texture(0, number, 4))
    return tmp_path / "tiny"


@pytest.mark.parametrize("first_run", [True, False])
def test_a_run_whose_first_images_all_fail_stops_with_the_cause(extract, disk, tiny, photos, first_run):
    if not first_run:
        extract(photos, disk)
    with pytest.raises(
        InputError, match=r"the first \d\d images all failed .*\.png: the image is 4x4 pixels"
    ):
        extract(tiny, disk)


def test_retrying_many_known_failures_is_no_reason_to_stop(extract, disk, tiny, monkeypatch):
    save(tiny / "good.png", texture(0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(failures, "HOPELESS", 1000)
        assert extract(tiny, disk) == (1, 0, 200)
    assert extract(tiny, disk) == (0, 1, 200)


def test_a_plug_ins_own_exception_comes_with_its_traceback_once(photos, tmp_path):
    run = Command("extract", photos, "-d", "troubled", cwd=tmp_path, TROUBLED_SECONDS="soon")
    _, told = run.process.communicate()
    assert run.process.returncode == 3
    assert "  bark/0.png: ValueError: could not convert string to float: 'soon'\n" in told
    assert told.count("Traceback") == told.count('texpipe_test_plugin.py", line') == 1
