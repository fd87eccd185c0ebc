"""Signatures in the store, and twins among a dataset's rows."""

import shutil

import numpy as np
import pytest
import tifffile

from tests.corpora import drop_signatures, save
from tests.scenes import copies
from texpipe import DatasetOptions
from texpipe.descriptors.passes import LARGE_PIXELS
from texpipe.images.decoding import Decoding
from texpipe.images.opening import open_file
from texpipe.images.picture import Decoded
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.pipeline.twins import find
from texpipe.pipeline.twins.signing import holds_signatures, signature_of
from texpipe.store.store import Store


@pytest.fixture
def scenes(tmp_path):
    """Four scenes, each as N-plain.png, N-shifted.tif and N-jpeg.bmp."""
    random = np.random.default_rng(0)
    for number in range(4):
        made = copies(random, (48, 48))
        for name in ("plain.png", "shifted.tif", "jpeg.bmp"):
            save(tmp_path / "scenes" / f"{number}-{name}", made[name.partition(".")[0]])
    return tmp_path / "scenes"


@pytest.fixture
def twins_in(cluster, disk):
    def run(*folders, **options):
        dispatcher = Dispatcher(cluster, Monitor())
        datasets = [DatasetOptions(location=str(folder), **options) for folder in folders]
        store, scans = open_and_scan(datasets, disk, dispatcher)
        return find.find_twins(Extractor(JoinedScans(scans), store, dispatcher))

    return run


def signatures_in(location):
    return [
        segment for segment in Store.open(location).state.of_kind("segments") if holds_signatures(segment)
    ]


def test_extraction_signs_each_image_once_and_out_of_sight(extract, twins_in, scenes, disk, cluster):
    assert extract(scenes, disk) == extract(scenes, disk, "ltp") == (12, 0, 0)
    before = signatures_in(disk)
    assert sum(segment.meta["rows"] for segment in before) == 12
    assert twins_in(scenes).sets.tolist() == np.repeat([0, 3, 6, 9], 3).tolist()
    assert signatures_in(disk) == before
    assert [recipe["spec"].partition(":")[0] for recipe in status(disk)["recipes"]] == ["lbp", "ltp"]
    (scenes / "0-plain.png").unlink()
    extract(scenes, disk)
    assert compact(disk, cluster, Monitor(), grace_hours=0).rows_dropped == 2
    assert sum(segment.meta["rows"] for segment in signatures_in(disk)) == 11


def test_images_stored_without_a_signature_get_one_on_demand(extract, twins_in, scenes, disk):
    extract(scenes, disk)
    drop_signatures(disk)
    assert extract(scenes, disk) == (0, 12, 0)
    assert twins_in(scenes).sets.tolist() == np.repeat([0, 3, 6, 9], 3).tolist()


def test_patches_share_their_images_answer(twins_in, scenes):
    assert twins_in(scenes, patch=24).sets.tolist() == np.repeat([0, 3, 6, 9], 12).tolist()


def test_twins_are_found_across_two_datasets_by_several_workers(twins_in, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(find, "SHARED_SEARCH", 0)
    (tested := tmp_path / "tested").mkdir()
    shutil.move(scenes / "1-shifted.tif", tested)
    assert twins_in(scenes, tested).sets.tolist() == [0, 0, 0, 3, 3, 5, 5, 5, 8, 8, 8, 3]


def test_blank_and_broken_files_are_twins_only_of_their_identical_copies(twins_in, tmp_path):
    for name, level in ("a", 0), ("b", 0), ("c", 9):
        save(tmp_path / "odd" / f"{name}.png", np.full((40, 40), level, np.uint8))
    for name, text in ("d", "no"), ("e", "nor this"):
        (tmp_path / "odd" / f"{name}.png").write_text(text)
    found = twins_in(tmp_path / "odd")
    assert found.sets.tolist() == [0, 0, 2, 3, 4]
    assert found.blank.tolist() == [True, True, True, False, False]
    assert sorted(found.unreadable) == [3, 4]


def test_a_large_image_has_one_signature_whether_or_not_it_is_read_in_parts(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (1100, LARGE_PIXELS // 1000), np.uint8)
    tifffile.imwrite(tmp_path / "large.tif", pixels, tile=(256, 256))
    with open_file(tmp_path / "large.tif", None, Decoding()) as picture:
        in_parts, whole = signature_of(picture), signature_of(Decoded(pixels, None))
    assert in_parts[:-1] == whole[:-1]
    assert in_parts.codes.tolist() == whole.codes.tolist()
    pixels[:] = 0
    assert signature_of(Decoded(pixels, None)).blank
    pixels[0, 0] = 1  # outside every window
    assert not signature_of(Decoded(pixels, None)).blank
