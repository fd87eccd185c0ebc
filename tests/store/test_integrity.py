import pytest

import texpipe
from tests.corpora import assert_holds, drop_signatures
from texpipe import DatasetOptions, InputError, StoreError
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.verify import verify
from texpipe.pipeline.monitor import Monitor
from texpipe.store.objects import Objects
from texpipe.store.store import MARKER


def flip(objects, path):
    data = bytearray(objects.get(path))
    data[len(data) // 2] ^= 4
    objects.put(path, bytes(data))


def truncate(objects, path):
    objects.put(path, objects.get(path)[:-3])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def filled(photos, store, cluster):
    run_extraction(DatasetOptions(location=str(photos)), ["lbp"], store, cluster, Monitor())
    return store


@pytest.mark.parametrize("harm", [flip, truncate, Objects.delete])
def test_harm_to_any_object_fails_reads_by_name_and_is_found_and_repaired(harm, filled, photos, cluster):
    objects = Objects(filled)
    for ending in (
        "zarr.json",
        "c.0.0",
        "index.parquet",
        "manifest.parquet",
        "parts.parquet",
        "failures.parquet",
        MARKER,
        "1.json",
        None,
    ):
        # Leave only what a read needs.
        drop_signatures(filled)
        compact(filled, cluster, Monitor(), grace_hours=0)
        objects.delete("checkpoints")
        paths = [path for path in objects.listing("") if not path.startswith("log-copies")]
        newest_entry = max(path for path in paths if path.startswith("log/"))
        path = next(path for path in paths if path.endswith(ending)) if ending else newest_entry
        harm(objects, path)
        with pytest.raises(StoreError, match=path):
            texpipe.open_store(filled).features("lbp").to_numpy()
        found = verify(filled, cluster, Monitor())
        assert (found.ok, [damage.path for damage in found.damaged]) == (False, [path])
        assert verify(filled, cluster, Monitor(), repair=True).ok
        assert not verify(filled, cluster, Monitor()).damaged
        assert_holds(filled, photos)


def test_a_damaged_checkpoint_is_never_read_and_is_dropped_by_repair(filled, photos, cluster):
    compact(filled, cluster, Monitor())
    [path] = Objects(filled).listing("checkpoints")
    flip(Objects(filled), path)
    with pytest.raises(StoreError, match=path):
        texpipe.open_store(filled).features("lbp")
    assert verify(filled, cluster, Monitor(), repair=True).recomputed == 0
    assert_holds(filled, photos)


def test_an_entry_lost_with_its_copy_costs_only_computing_its_rows_again(filled, photos, cluster):
    for folder in "log", "log-copies":
        Objects(filled).delete(f"{folder}/000000000001.json")
    assert verify(filled, cluster, Monitor(), repair=True).recomputed == 24
    assert_holds(filled, photos)


def test_rows_outlive_a_lost_manifest_while_their_source_is_away(filled, photos, cluster):
    [path] = Objects(filled).listing("manifests")
    Objects(filled).delete(path)
    away = photos.rename(photos.with_name("away"))
    assert verify(filled, cluster, Monitor(), repair=True).unreachable
    assert compact(filled, cluster, Monitor(), grace_hours=0).rows_dropped == 0
    away.rename(photos)
    assert (
        run_extraction(DatasetOptions(location=str(photos)), ["lbp"], filled, cluster, Monitor()).reused == 24
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [(MARKER, '{"texpipe_store_format": 3}', "format 3.*upgrade"), ("thesis.tex", "", "not a texpipe store")],
)
def test_a_newer_store_or_another_folder_is_refused_untouched(name, text, message, photos, tmp_path, cluster):
    folder = tmp_path / "other"
    folder.mkdir()
    (folder / name).write_text(text)
    before = sorted(folder.rglob("*")), contents(folder)
    for attempt in (
        lambda: run_extraction(
            DatasetOptions(location=str(photos)), ["lbp"], str(folder), cluster, Monitor()
        ),
        lambda: verify(str(folder), cluster, Monitor(), repair=True),
        lambda: compact(str(folder), cluster, Monitor(), grace_hours=0),
        lambda: texpipe.open_store(folder),
    ):
        with pytest.raises(InputError, match=message):
            attempt()
    assert (sorted(folder.rglob("*")), contents(folder)) == before
