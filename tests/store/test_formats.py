"""What earlier releases stored opens whole, for ever."""

import json
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import texpipe
from tests.store.kills import copy_store, killed_at
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.restore import restore
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.maintain.verify import verify
from texpipe.pipeline.monitor import Monitor
from texpipe.store import compaction
from texpipe.store.migration import migrate
from texpipe.store.objects import Objects
from texpipe.store.parts import PARTS
from texpipe.store.segments import DIGEST, region_keys, write_segment
from texpipe.store.selection import read_index, select
from texpipe.store.store import Store

HERE = Path(__file__).parent


def assert_whole(store, fixture):
    expected, opened = json.loads((HERE / fixture / "expected.json").read_text()), texpipe.open_store(store)
    assert opened.datasets == sorted(expected)
    for dataset, specs in expected.items():
        assert opened.specs(dataset) == sorted(specs)
        for spec, rows in specs.items():
            features = opened.features(spec, dataset)
            assert features.index.to_pylist() == rows["index"]
            np.testing.assert_array_equal(features.to_numpy(), np.float32(rows["features"]))


@pytest.mark.parametrize("number", [1, 2])
def test_a_store_opens_whole_and_reading_it_changes_nothing(number, tmp_path, cluster):
    fixture = f"format-{number}"
    store = copy_store(HERE / fixture / "store", tmp_path / "store")
    before = Objects(store).listing("")
    assert verify(store, cluster, Monitor()).ok
    assert_whole(store, fixture)
    assert (status(store)["format"], Objects(store).listing("")) == (number, before)
    compact(store, cluster, Monitor(), grace_hours=0)
    assert_whole(store, fixture)
    assert status(store)["format"] == 2
    assert verify(store, cluster, Monitor()).ok


def test_the_earlier_state_in_a_store_of_format_2_can_be_restored(tmp_path):
    store = copy_store(HERE / "format-2" / "store", tmp_path / "store")
    assert (
        restore(store, "photos").images,
        len(texpipe.open_store(store).features("lbp:rings=8x1", "photos")),
    ) == (12, 12)


def test_a_migration_survives_a_kill_at_every_step(store, cluster):
    for step in count():
        own = copy_store(HERE / "format-1" / "store", f"{store}/{step}")
        with killed_at(step) as tried:
            migrate(Store.open(own), print)
        assert_whole(own, "format-1")
        assert Store.open(own).read_format() == (2 if step else 1)
        migrate(Store.open(own), print)
        assert all(PARTS in each.objects for each in Store.open(own).state.of_kind("manifests"))
        assert_whole(own, "format-1")
        if len(tried) <= step:
            break
    assert step > 8
    assert verify(own, cluster, Monitor()).ok


def test_the_first_write_says_that_it_migrates_and_later_ones_do_not(photos, tmp_path, cluster):
    store, monitor, told = copy_store(HERE / "format-1" / "store", tmp_path / "store"), Monitor(), []
    monitor.note = told.append
    for _ in range(2):
        run_extraction(texpipe.DatasetOptions(location=str(photos)), ["lbp"], store, cluster, monitor)
        assert sum("store format 2, which texpipe 0.1.0 cannot read" in line for line in told) == 1


def test_rows_of_objects_and_signed_doubles_are_kept_exactly_through_a_merge(tmp_path):
    store = Store.open(tmp_path / "store", create=True)
    square = {name: pa.array([0] * 3, pa.int32()) for name in ("top", "left", "size")}
    regions = pa.table({"content": pa.array([b"a" * 16] * 3, DIGEST), **square, "value": [1, 2, 70_000]})
    features = np.array([[-1e300, 1 + 1e-15], [0.1, -0.0], [np.nan, 3]])
    meta = {"recipe": {}, "seconds_per_image": 0}
    store.log.commit(
        [write_segment(store, "key", regions[at], features[at], meta) for at in (slice(1), slice(1, 3))]
    )
    [plan] = compaction.plan_merges(store)
    store.log.commit(merged := compaction.merge(plan), [each.folder for each in plan.segments])
    assert read_index(store, merged)["value"].to_pylist() == [1, 2, 70_000]
    np.testing.assert_array_equal(select(store, "key", region_keys(regions)).read(), features, strict=True)
