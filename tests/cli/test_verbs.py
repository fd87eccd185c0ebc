import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.commands import Command
from texpipe.pipeline.twins.signing import feature_segments
from texpipe.store.store import Store


@pytest.fixture
def texpipe(photos):
    return lambda *arguments, **environment: Command(*arguments, cwd=photos.parent, **environment)


def test_a_store_from_extraction_to_repair(texpipe, photos):
    (photos / "bark" / "\x1b[31mbroken.png").write_bytes(b"not a picture")
    run = texpipe("extract", "photos", "-d", "lbp", "--json")
    assert run.json(3).items() >= {"computed": 24, "reused": 0, "failed": 1}.items()
    assert "bark/\\x1b[31mbroken.png: " in run.err
    assert "broken.png" in texpipe("status").finish().out
    assert "sand/1.png  sand   0.000000" in texpipe("search", "photos/sand/1.png", "-d", "lbp").finish().out
    assert texpipe("export", "out.parquet", "-d", "lbp", "--json").json()["rows"] == 24
    assert pq.read_schema(photos.parent / "out.parquet").names[:3] == ["id", "label", "features"]
    [segment] = feature_segments(Store.open(str(photos.parent / "texpipe-store")).state)
    chunk = photos.parent / "texpipe-store" / segment.folder / "c.0.0"
    chunk.unlink()
    assert f"{chunk} is missing" in texpipe("export", "again.parquet", "-d", "lbp").finish(1).err
    assert not (photos.parent / "again.parquet").exists()
    assert f"missing: {chunk}" in texpipe("verify").finish(1).out
    assert texpipe("verify", "--repair", "--json").json()["recomputed"] == 24


def test_evaluate_prints_the_fixed_json_and_saves_tables_with_provenance(texpipe):
    printed = texpipe("evaluate", "photos", "-d", "lbp:levels=0", "--noise", "gaussian:5", "--json").json()
    keys = "descriptor", "problem", "noise", "level", "splits"
    assert [[row[key] for key in keys] for row in printed["results"]] == [
        ["lbp:levels=0", None, None, None, 10],
        ["lbp:levels=0", None, "gaussian", 5, 10],
    ]
    for name in "summary", "splits", "predictions":
        metadata = pq.read_schema(Path(printed["folder"], f"{name}.parquet")).metadata
        assert json.loads(metadata[b"texpipe.provenance"])["command"].startswith("texpipe evaluate photos -d")


def test_catalog_names_and_its_store_are_used(texpipe, photos):
    (photos.parent / "catalog.yaml").write_text(
        "store: kept\ndatasets: {mine: photos}\ndescriptors: {small: 'lbp:rings=8x1'}\n"
    )
    assert "mine: 24 images computed" in texpipe("extract", "mine", "-d", "small").finish().out
    assert texpipe("status", "--store", "kept", "--json").json()["recipes"][0]["n_bins"] == 10
    assert "did you mean 'mine'" in texpipe("extract", "mime").finish(2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract photos -d lpb", "did you mean 'lbp'"),
        ("extract photos -d lbp:ring=8x1", "did you mean 'rings'"),
        ("evaluate photos --protocol kfolds", "did you mean 'kfold'"),
        ("evaluate photos --noise gausian:5", "did you mean 'gaussian'"),
        ("extract fotos -d lbp", "fotos"),
        ("extract photos -d lbp --store photos", "not a texpipe store"),
        ("extract photos --workers 0", "at least 1"),
        ("export out.zarr -d lbp -d ambp", "one descriptor"),
        ("evaluate photos --report=", "is empty"),
        ("evaluate photos --report photos/bark/0.png/out", "not a folder"),
        ("status", "there is no store"),
        ("export out.xlsx", ".parquet or .zarr"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(texpipe, photos, arguments, message):
    assert message in texpipe(*arguments.split()).finish(2).err
    assert os.listdir(photos.parent) == ["photos"]


def test_descriptors_are_listed_with_their_bins(texpipe):
    listed = {row["name"]: row for row in texpipe("descriptors", "--json").json()["descriptors"]}
    assert [listed[name]["n_bins"] for name in ("lbp", "ambp", "jslqp", "troubled")] == [54, 320, 972, 54]
    assert listed["plbp"]["reconstruction"]


def test_a_terminal_gets_a_progress_bar(photos):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "texpipe", "extract", "photos", "-d", "lbp"]
    with subprocess.Popen(command, cwd=photos.parent, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        drawn = b""
        while b"describe images: done" not in drawn:
            drawn += os.read(screen, 4096)
    os.close(screen)
    assert b"24/24" in drawn


def test_outex_headline_figures(texpipe, outex):
    results = texpipe("evaluate", outex, "-d", "ambp", "-d", "jslqp", "--json").json()["results"]
    floors = {("ambp", "000"): 97.7, ("ambp", "001"): 96.0, ("jslqp", "000"): 98.8, ("jslqp", "001"): 99.1}
    measured = {(row["descriptor"], row["problem"]): row["accuracy"] for row in results}
    assert measured.keys() == floors.keys()
    assert all(measured[key] >= floor for key, floor in floors.items()), measured


def test_kth_is_split_by_its_physical_samples_by_default(texpipe, kth):
    [result] = texpipe("evaluate", kth, "-d", "lbp", "--json").json()["results"]
    assert (result["protocol"], result["splits"]) == ("groups", 4)
    assert result["accuracy"] > 40
