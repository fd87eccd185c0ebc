"""Searching with a dataset of queries."""

import pyarrow.parquet as pq
import pytest

import texpipe
from tests.commands import Command
from tests.corpora import write_photos
from texpipe import DatasetOptions
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search import queries
from texpipe.pipeline.search.run import Searcher
from texpipe.store.store import Store


def test_each_query_gets_its_exact_neighbours_and_the_store_is_left_alone(
    extract, photos, disk, cluster, tmp_path, monkeypatch
):
    extract(photos, disk)
    before, features = Store.open(disk).state.generation, texpipe.open_store(disk).features("lbp")
    new = write_photos(tmp_path / "new", 2, first=20)
    (new / "bark" / "21.png").write_bytes(b"no image")
    monkeypatch.setattr(queries, "QUERY_BYTES", 2 * 256 * 3)
    searcher = Searcher.of(features, 3, None, Dispatcher(cluster, Monitor()))
    found = queries.search_all(DatasetOptions(location=str(new)), searcher, tmp_path / "out.parquet")
    assert (found.queries, [each["id"] for each in found.failures]) == (5, ["bark/21.png"])
    table = pq.read_table(tmp_path / "out.parquet")
    names = table["query"].to_pylist()[::3]
    rows = texpipe.descriptor("lbp").describe_many([texpipe.read_image(new / name) for name in names])
    indices, distances = texpipe.nearest(rows, features.to_numpy(), k=3)
    assert (names, table["rank"].to_pylist()) == (sorted(set(names)), [1, 2, 3] * 5)
    assert table["id"].to_pylist() == features.ids[indices.ravel()].tolist()
    assert table["distance"].to_pylist() == pytest.approx(distances.ravel())
    assert Store.open(disk).state.generation == before


def test_the_command_writes_a_table_and_a_contact_sheet(extract, photos, disk, tmp_path):
    extract(photos, disk)
    words = ["search", "photos/sand", "-d", "lbp", "--store", disk, "-k", 2, "--workers", 1]
    done = Command(*words, "-o", "out.csv", "--report", "sheet", "--json", cwd=tmp_path).json()
    assert (done["queries"], len((tmp_path / "out.csv").read_text().splitlines())) == (8, 17)
    assert (
        done["neighbours"][0] | {"query": "0.png", "id": "sand/0.png", "distance": 0} == done["neighbours"][0]
    )
    assert (tmp_path / "sheet" / "report.html").read_text().count("data:image/jpeg") == 8 * 3
    queries.check_target(tmp_path / "out.csv", overwrite=False)
