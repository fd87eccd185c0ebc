"""open_store, export and search."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr

import texpipe
from tests.searching import search
from texpipe import InputError
from texpipe.pipeline.export import stored
from texpipe.pipeline.export.run import check_target, export
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search.run import describe_query


@pytest.fixture(params=["one part", "several parts"])
def features(request, extract, photos, disk, monkeypatch):
    if request.param == "several parts":
        monkeypatch.setattr(stored, "BLOCK_BYTES", 4 * 54 * 7)
    extract(photos, disk)
    return texpipe.open_store(disk).features("lbp")


def test_numpy_arrow_and_dask_agree(features):
    table = features.to_arrow()
    assert table.schema.field("features").type == pa.list_(pa.float32(), 54)
    assert table["id"].to_pylist() == features.ids.tolist()
    np.testing.assert_array_equal(table["features"].to_pylist(), features.to_numpy())
    np.testing.assert_array_equal(features.to_dask().compute(), features.to_numpy())


def test_exports_are_read_by_plain_pyarrow_and_zarr_and_can_be_repeated(features, tmp_path):
    for name in ["out.parquet", "out.zarr"] * 2:
        check_target(tmp_path / name, overwrite=False)
        export([features], tmp_path / name, Monitor(), wide=False)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == features.to_arrow().to_pylist()
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "out.zarr")[:], features.to_numpy())
    assert pq.read_table(tmp_path / "out.zarr" / "index.parquet")["id"].to_pylist() == features.ids.tolist()


def test_an_export_does_not_replace_the_users_own_file(tmp_path):
    pq.write_table(pa.table({"mine": [1]}), tmp_path / "mine.parquet")
    with pytest.raises(InputError, match="--overwrite"):
        check_target(tmp_path / "mine.parquet", overwrite=False)


def test_an_export_that_the_user_has_added_to_is_not_replaced(features, tmp_path):
    parquet, array = tmp_path / "out.parquet", tmp_path / "out.zarr"
    for target in parquet, array:
        export([features], target, Monitor(), wide=False)
    pq.write_table(pq.read_table(parquet).append_column("mine", pa.array(range(24))), parquet)
    time.sleep(0.02)
    (array / "notes.txt").write_text("mine")
    for target in parquet, array:
        with pytest.raises(InputError, match="--overwrite"):
            check_target(target, overwrite=False)


def test_search_equals_nearest(features, photos, cluster):
    query = describe_query(str(photos / "cloth" / "3.png"), features)
    found = search(query, features, 30, None, cluster, Monitor())
    rows, distances = texpipe.nearest(query[None], features.to_numpy(), k=24)
    assert found["id"].to_pylist() == features.ids[rows[0]].tolist()
    assert found["distance"].to_pylist() == distances[0].tolist()
    assert found.select(["id", "distance"]).to_pylist()[0] == {"id": "cloth/3.png", "distance": 0}


def test_an_unlabelled_folder_and_a_fitted_descriptor_can_be_searched(extract, photos, disk, cluster):
    extract(photos / "sand", disk)
    extract(photos, disk, "lbp-var")
    for dataset, spec, name in ("sand", "lbp", "2.png"), ("photos", "lbp-var", "sand/2.png"):
        features = texpipe.open_store(disk).features(spec, dataset)
        query = describe_query(str(photos / "sand" / "2.png"), features)
        [found] = search(query, features, 1, None, cluster, Monitor()).to_pylist()
        assert (found["id"], found["distance"]) == (name, 0)


def test_a_manifests_own_columns_are_kept_whatever_their_names(extract, photos, disk):
    (photos / "list.csv").write_text("path,label,width,features\nbark/0.png,007,wide,many\n")
    extract(photos / "list.csv", disk)
    [row] = texpipe.open_store(disk).features("lbp").to_arrow().to_pylist()
    assert (row["label"], row["width"], row["attributes.features"], len(row["features"])) == (
        "007",
        "wide",
        "many",
        54,
    )
