import csv
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.blocks import make_tiny
from tests.commands import Command
from tests.corpora import save, texture, write_photos
from tests.support import about
from texpipe import DatasetOptions, InputError
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.predict import run
from texpipe.store.store import Store


@pytest.fixture
def write(model, cluster, disk):
    def write(folder, target, **options):
        run.check_target(target, overwrite=False)
        return run.run_prediction(
            model, DatasetOptions(location=str(folder), **options), target, disk, cluster, Monitor()
        )

    return write


def test_from_folders_to_a_spreadsheet_on_the_command_line(tmp_path):
    write_photos(tmp_path / "known", 6, 64)
    (tmp_path / "known" / "bark").rename(tmp_path / "known" / "=bark")
    trained = Command("train", "known", "-d", "lbp", "-o", "a.model", "--workers", 1, cwd=tmp_path).finish()
    assert "Cross-validated estimate, on held-out images: accuracy 100.00%" in trained.out
    save(tmp_path / "new" / "one.png", texture(0, 50, 64))
    (tmp_path / "new" / "cut.png").write_bytes((tmp_path / "new" / "one.png").read_bytes()[:200])
    done = Command(
        "predict", "a.model", "new", "-o", "out.csv", "--report", "r", "--json", "--workers", 1, cwd=tmp_path
    ).json(3)
    assert (done["rows"], done["failures"][0]["id"], "accuracy" in done) == (1, "cut.png", False)
    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert list(row) == ["id", "predicted", "confidence", "novelty", "unknown", "nearest"]
    assert (row["id"], row["predicted"]) == ("one.png", "'=bark")
    assert "cut.png" in (tmp_path / "r" / "failures.csv").read_text()


def test_rows_keep_their_order_across_tasks_and_stored_rows_are_reused(write, tmp_path, disk, monkeypatch):
    make_tiny(monkeypatch)
    monkeypatch.setattr("texpipe.store.snapshots.Parted.whole", None)
    folder = write_photos(tmp_path / "new", 5, 64, first=50)
    write(folder, tmp_path / "whole.parquet")
    segments = Store.open(disk).state.of_kind("segments")
    monkeypatch.setattr(run, "_TASK_ROWS", 2)
    write(folder, tmp_path / "parts.parquet")
    whole, parts = (pq.read_table(tmp_path / f"{name}.parquet").to_pylist() for name in ("whole", "parts"))
    assert parts == about(whole)
    assert [row["id"] for row in parts] == sorted(row["id"] for row in parts)
    assert Store.open(disk).state.of_kind("segments") == segments


def test_labels_are_scored_apart_from_training_images_and_from_classes_that_the_model_lacks(write, tmp_path):
    folder = write_photos(tmp_path / "new", 4, 64, first=18)
    (folder / "bark" / "21.png").rename(folder / "sand" / "slip.png")
    save(folder / "felt" / "0.png", texture(9, 0, 64))
    summary = write(folder, tmp_path / "out.csv").as_json()
    assert (summary["rows"], summary["scored"], summary["trained_on"]) == (13, 12, 6)
    assert summary["accuracy"] == pytest.approx(100 * 11 / 12)
    assert summary["not_trained_on"]["accuracy"] == pytest.approx(100 * 5 / 6)
    assert "not scored: 'felt'. Of their 1 rows, 1 are called unknown" in summary["caveats"][-1]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_only_earlier_predictions_are_replaced(write, photos, tmp_path, name):
    write(photos, target := tmp_path / name)
    shutil.rmtree(photos / "sand")
    assert write(photos, target).rows == 16
    if name == "out.csv":
        target.write_text(target.read_text().replace('"', ""))
    else:
        table = pq.read_table(target)
        pq.write_table(table.append_column("checked", table["unknown"]), target)
    edited = target.read_bytes()
    with pytest.raises(InputError, match="add --overwrite"):
        write(photos, target)
    assert target.read_bytes() == edited


def test_empty_patches_are_counted(write, tmp_path):
    save(tmp_path / "new" / "a.png", np.pad(texture(0, 0, 32), [(0, 0), (0, 64)]))
    summary = write(tmp_path / "new", tmp_path / "out.csv", patch=32, nodata=0).as_json()
    assert (summary["rows"], summary["empty"], summary["failed"]) == (1, 2, 0)
