"""Rows that release 0.1.0 stored, with the first revision of `robust` and of the reading of images."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import texpipe
from tests.commands import Command
from tests.corpora import assert_holds, write_photos
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.monitor import Monitor

FIXTURE = Path(__file__).parent / "robust-1"


@pytest.fixture
def older(tmp_path):
    return str(shutil.copytree(FIXTURE / "store", tmp_path / "store"))


def assert_as_stored(store, spec):
    features = texpipe.open_store(store).features(spec, "photos")
    np.testing.assert_array_equal(features.to_numpy(), np.load(FIXTURE / "expected.npz")[spec])


def extract(folder, name, spec, store, cluster):
    return run_extraction(
        texpipe.DatasetOptions(location=str(folder), name=name), [spec], store, cluster, Monitor()
    )


def test_they_export_after_another_dataset_is_extracted_and_the_store_compacted(older, tmp_path, cluster):
    extract(write_photos(tmp_path / "more", 3), "more", "robust", older, cluster)
    compact(older, cluster, Monitor(), grace_hours=0)
    assert_as_stored(older, "robust")
    assert_holds(older, tmp_path / "more", "robust", dataset="more")
    Command("export", "old.parquet", "--dataset", "photos", "--store", older, cwd=tmp_path).finish()
    exported = pq.read_table(tmp_path / "old.parquet")["features"].to_pylist()
    np.testing.assert_array_equal(exported, np.load(FIXTURE / "expected.npz")["robust"])


def test_extracting_again_replaces_them_all_and_leaves_other_descriptors(older, tmp_path, cluster):
    photos = write_photos(tmp_path / "photos", 2)
    assert extract(photos, "photos", "robust", older, cluster).computed == 6
    compact(older, cluster, Monitor(), grace_hours=0)
    assert_holds(older, photos, "robust")
    assert_as_stored(older, "lbp")


def test_a_new_query_is_never_measured_against_them(older, photos):
    refused = Command("search", photos / "bark" / "0.png", "--store", older, cwd=photos).finish(2)
    assert "another revision of robust" in refused.err
    assert "run texpipe extract" in refused.err
