"""A store stays right when its sources change at awkward moments."""

import shutil

import numpy as np
import pytest
import tifffile

import texpipe
from tests.corpora import assert_holds, save, texture
from texpipe import DatasetOptions, InputError, TexpipeError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract import run as extracting
from texpipe.pipeline.maintain.compact import compact, forget
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan import listing
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.store.store import Store


def after(monkeypatch, module, name, action):
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given, **named: (original(*given, **named), action())[0])


@pytest.mark.parametrize(("side", "patch"), [(48, None), (3000, None), (4200, None), (4200, 2000)])
def test_a_file_replaced_after_it_was_hashed_is_not_stored_under_the_old_hash(
    extract, disk, tmp_path, monkeypatch, side, patch
):
    path = tmp_path / "scans" / "a.tif"
    path.parent.mkdir()
    tifffile.imwrite(path, np.zeros((side, side), np.uint16))
    save(tmp_path / "earlier" / "a.png", texture(0, 0))
    extract(tmp_path / "earlier", disk)  # so that hashing and describing are separate reads
    after(
        monkeypatch,
        extracting,
        "open_and_scan",
        lambda: tifffile.imwrite(path, np.eye(side, dtype=np.uint16)),
    )
    assert extract(path.parent, disk, patch=patch) == (0, 0, 1)
    assert set(extract.last.failures["reason"].to_pylist()) == {"changed during the run"}
    assert status(disk)["segments"] == 1


def test_an_image_that_is_unreadable_for_a_while_keeps_its_rows(extract, photos, disk, cluster):
    extract(photos, disk)
    image = photos / "bark" / "0.png"
    content = image.read_bytes()
    image.unlink()
    image.symlink_to("nowhere")
    for _ in range(2):
        assert extract(photos, disk) == (0, 23, 1)
        assert compact(disk, cluster, Monitor(), grace_hours=0).rows_dropped == 0
    image.unlink()
    image.write_bytes(content)
    assert extract(photos, disk) == (0, 24, 0)


def test_a_source_that_goes_away_mid_run_is_an_error_and_not_failed_images(
    extract, photos, disk, monkeypatch
):
    after(monkeypatch, listing, "find_manifest", lambda: shutil.rmtree(photos))
    with pytest.raises(TexpipeError, match="cannot reach the dataset"):
        extract(photos, disk)
    assert status(disk)["datasets"] == []


def test_a_named_dataset_is_refreshed_but_not_changed_by_a_run_without_its_name(extract, photos, disk):
    extract(photos, disk, name="patches", patch=24)
    for options, name in ({}, "photos"), ({"patch": 24}, "patches"), ({}, "photos"):
        extract(photos, disk, **options)
        assert extract.last.dataset == name
    assert [(each["name"], each["regions"]) for each in status(disk)["datasets"]] == [
        ("patches", 96),
        ("photos", 24),
    ]


def test_a_repaired_image_is_no_longer_excused_by_its_old_failure(extract, photos, disk):
    (photos / "bark" / "0.png").write_bytes(b"broken")
    extract(photos, disk)
    save(photos / "bark" / "0.png", texture(0, 0))
    extract(photos, disk, "mbp")
    with pytest.raises(InputError, match=r"bark/0\.png"):
        texpipe.open_store(disk).features("lbp")


def test_rows_of_another_band_are_never_served(extract, disk, tmp_path, cluster):
    save(tmp_path / "colour" / "a.png", np.dstack([texture(kind, 0) for kind in range(3)]))
    extract(tmp_path / "colour", disk, band=0)
    open_and_scan(
        [DatasetOptions(location=str(tmp_path / "colour"), band=1)], disk, Dispatcher(cluster, Monitor())
    )
    with pytest.raises(InputError, match="run texpipe extract"):
        texpipe.open_store(disk).features("lbp")
    extract(tmp_path / "colour", disk, band=1)
    stored = texpipe.open_store(disk).features("lbp").to_numpy()
    np.testing.assert_array_equal(stored[0], texpipe.descriptor("lbp").describe(texture(1, 0)))


def test_a_refit_replaces_the_old_model_and_rows_and_a_bad_image_causes_none(extract, photos, disk):
    extract(photos, disk, "lbp", "lbp-var")
    save(photos / "bark" / "new.png", texture(0, 70))
    assert extract(photos, disk, "lbp", "lbp-var") == (25, 0, 0)
    (photos / "bark" / "broken.png").write_bytes(b"broken")
    assert extract(photos, disk, "lbp", "lbp-var") == (0, 25, 1)
    assert [recipe["rows"] for recipe in status(disk)["recipes"]] == [25, 25]
    assert len(Store.open(disk).state.of_kind("models")) == 1
    assert_holds(disk, photos, without=["bark/broken.png"])


def test_copies_of_an_image_stay_together_whatever_their_masks(evaluate, photos, tmp_path):
    for number, path in enumerate(sorted(photos.rglob("*.png"))):
        shutil.copy(path.with_name(f"{number % 2}.png"), path.with_name(f"copy{number}.png"))
    for number, path in enumerate(sorted(photos.rglob("*.png"))):
        mask = np.full((48, 48), 255, np.uint8)
        mask[0, number] = 0
        save(tmp_path / "masks" / path.relative_to(photos), mask)
    results = evaluate(DatasetOptions(location=str(photos), masks=str(tmp_path / "masks")))
    for row in results.predictions.to_pylist():
        assert (photos / row["id"]).read_bytes() != (photos / row["neighbour_id"]).read_bytes()


def test_an_evaluation_that_reads_a_dataset_another_way_leaves_it_as_stored(extract, evaluate, photos, disk):
    extract(photos, disk)
    assert evaluate(DatasetOptions(location=str(photos), patch=24)).provenance["patches"] == 96
    assert_holds(disk, photos)


def test_a_forgotten_dataset_loses_only_its_own_rows(extract, photos, disk, cluster):
    extract(photos, disk)
    extract(photos / "sand", disk)
    forget(disk, ["photos"])
    assert compact(disk, cluster, Monitor()).rows_dropped == 16
    assert_holds(disk, photos / "sand")
