"""Datasets of many parts, with every block made tiny."""

import shutil
import tarfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import texpipe
from tests.corpora import assert_holds, save, texture
from tests.searching import search
from texpipe.datasets import walk
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search.run import describe_query
from texpipe.store.matching import Matcher
from texpipe.store.parts import cut, digest_of
from texpipe.store.segments import DIGEST
from texpipe.store.snapshots import Parted, open_snapshot
from texpipe.store.store import Store

KEYS = st.lists(st.lists(st.none() | st.integers(0, 60), max_size=25), max_size=5)


@pytest.fixture(autouse=True)
def trusted_at_once(monkeypatch):
    monkeypatch.setattr(walk, "_SETTLING_NS", 0)


def folders(location, name="photos"):
    store = Store.open(location)
    return [part.source.folder for part in open_snapshot(store, store.state.named("manifests", name)).parts]


@given(KEYS, KEYS)
def test_keys_are_found_at_their_first_place_however_they_are_dealt(tiny_blocks, wanted, among):
    def arrays(pieces):
        return [pa.array([None if n is None else bytes([n]) * 16 for n in each], DIGEST) for each in pieces]

    matcher, flat = Matcher(arrays(wanted)), [n for piece in among for n in piece]
    places = matcher.places(arrays(among))
    assert [places[span].tolist() for span in matcher.spans] == [
        [flat.index(n) if n is not None and n in flat else -1 for n in piece] for piece in wanted
    ]


def test_one_more_id_nearly_always_changes_one_part():
    ids = [f"bark/{number:06}.png" for number in range(0, 100_000, 2)]

    def digests(texts, size):
        return {
            digest_of(part)
            for part in cut(pa.table({"id": texts[at : at + size]}) for at in range(0, len(texts), size))
        }

    before = digests(ids, 50_000)
    assert len(before) > 8
    changed = [
        len(digests(sorted([*ids, f"bark/{n:06}.png"]), 999) - before) for n in range(1, 100_000, 10_000)
    ]
    assert np.median(changed) == 1
    assert max(changed) <= 3


def test_changes_rewrite_only_their_parts_and_no_streaming_verb_holds_the_dataset(
    extract, photos, store, tiny_blocks, cluster, monkeypatch
):
    monkeypatch.setattr(Parted, "whole", None)
    assert extract(photos, store) == (24, 0, 0)
    before = folders(store)
    with monkeypatch.context() as patch:  # an unchanged part is not even compared
        patch.setattr("texpipe.pipeline.scan.comparing._read", None)
        assert extract(photos, store) == (0, 24, 0)
    save(photos / "sand" / "added.png", texture(0, 100))
    assert extract(photos, store) == (1, 24, 0)
    assert len(before) > 3
    assert len(set(folders(store)) - set(before)) == 1
    shutil.copy(photos / "sand" / "added.png", photos / "bark" / "00.png")
    (photos / "bark" / "2.png").rename(photos / "sand" / "relabelled.png")
    (photos / "cloth" / "3.png").unlink()
    for name in "bark/tiny.png", "sand/tiny.png":
        save(photos / name, texture(0, 0, size=5))
    assert extract(photos, store) == (0, 25, 2)
    assert compact(store, cluster, Monitor(), grace_hours=0).rows_dropped == 1
    assert_holds(store, photos, without=["bark/tiny.png", "sand/tiny.png"])
    [spec] = status(store)["datasets"][0]["specs"]
    assert (spec["rows"], spec["failed"], spec["to_do"]) == (25, 2, 0)
    features = texpipe.open_store(store).features("lbp")
    found = search(
        describe_query(str(photos / "bark/00.png"), features), features, 2, None, cluster, Monitor()
    )
    assert found["id"].to_pylist() == ["bark/00.png", "sand/added.png"]


def test_renaming_every_folder_and_touching_every_file_is_no_loss(extract, photos, disk, tiny_blocks):
    extract(photos, disk)
    for folder in list(photos.iterdir()):
        folder.rename(photos / f"new-{folder.name}")
    assert extract(photos, disk) == (0, 24, 0)
    for path in photos.rglob("*.png"):
        path.touch()
    assert extract(photos, disk) == (0, 24, 0)
    assert_holds(disk, photos)


def test_one_more_member_of_an_archive_rewrites_one_part(extract, photos, disk, tmp_path, tiny_blocks):
    (shards := tmp_path / "shards").mkdir()
    for label in "bark", "cloth", "sand":
        with tarfile.open(shards / f"{label}.tar", "w") as tar:
            tar.add(photos / label, label)
    assert extract(shards, disk) == (24, 0, 0)
    before = folders(disk, "shards")
    save(tmp_path / "new.png", texture(0, 100))
    with tarfile.open(shards / "sand.tar", "a") as tar:
        tar.add(tmp_path / "new.png", "sand/new.png")
    assert extract(shards, disk) == (1, 24, 0)
    assert len(set(folders(disk, "shards")) - set(before)) == 1
    entries = Store.open(disk).state.number
    assert (extract(shards, disk), Store.open(disk).state.number) == ((0, 25, 0), entries)


def test_a_manifest_file_keeps_its_order_and_columns_across_parts(extract, photos, disk, tiny_blocks):
    ids = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.png"))
    for seed, counts in (0, (24, 0, 0)), (1, (0, 24, 0)):
        order = np.random.default_rng(seed).permutation(ids).tolist()
        (photos / "list.csv").write_text("\n".join(["path,lot", *(f"{name},{name[-5]}" for name in order)]))
        assert extract(photos / "list.csv", disk) == counts
        features = texpipe.open_store(disk).features("lbp")
        assert features.ids.tolist() == order
        assert features.index["lot"].to_pylist() == [name[-5] for name in order]
        expected = [texpipe.descriptor("lbp").describe(texpipe.read_image(photos / name)) for name in order]
        np.testing.assert_array_equal(features.to_numpy(), expected)


def test_patches_and_evaluations_do_not_depend_on_the_parts(extract, evaluate, photos, tmp_path, request):
    def outcome(store):
        extract(photos, store, patch=24, name="patches")
        accuracy = evaluate(photos, store=store, noise=("gaussian:20",)).summary["accuracy"]
        return texpipe.open_store(store).features("lbp", "patches").to_arrow().to_pylist(), accuracy

    whole = outcome(tmp_path / "whole")
    request.getfixturevalue("tiny_blocks")
    assert outcome(tmp_path / "parted") == whole
