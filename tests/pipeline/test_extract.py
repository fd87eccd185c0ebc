import os
import shutil
import time

import numpy as np
import pytest

import texpipe
from tests.corpora import assert_holds, save, texture, write_photos
from texpipe import InputError
from texpipe.descriptors import registry
from texpipe.descriptors.patterns.lbp import Lbp
from texpipe.images import streams
from texpipe.images.picture import Picture
from texpipe.pipeline import batches
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan import changes
from texpipe.pipeline.scan.hashing import identify
from texpipe.pipeline.scan.listing import list_dataset
from texpipe.recipes.recipe import Recipe
from texpipe.store.objects import Objects
from texpipe.store.snapshots import load_snapshot
from texpipe.store.store import Store


def test_a_second_run_computes_nothing(extract, photos, store):
    assert extract(photos, store, "lbp", "ambp") == (24, 0, 0)
    assert extract(photos, store, "ambp", "lbp:levels=0") == (0, 24, 0)
    assert_holds(store, photos, "lbp")
    assert_holds(store, photos, "ambp")


def test_only_new_content_is_computed(extract, photos, store):
    extract(photos, store)
    save(photos / "bark" / "added.png", texture(0, 100))
    save(photos / "bark" / "0.png", texture(0, 101))
    (photos / "bark" / "1.png").rename(photos / "bark" / "renamed.png")
    (photos / "bark" / "2.png").rename(photos / "sand" / "relabelled.png")
    (photos / "bark" / "3.png").unlink()
    assert extract(photos, store) == (2, 22, 0)
    assert_holds(store, photos)
    features = texpipe.open_store(store).features("lbp")
    assert features.labels.tolist() == [name.split("/")[0] for name in features.ids]


def test_stamps_save_hashing_yet_a_file_replaced_with_its_size_and_time_kept_is_noticed(
    extract, disk, tmp_path, monkeypatch
):
    folder = tmp_path / "bitmaps"
    for number in range(3):
        save(folder / f"{number}.bmp", texture(0, number))
    time.sleep(2.1)  # younger files are never trusted by their stamp
    extract(folder, disk)
    entries = Store.open(disk).state.number
    with monkeypatch.context() as patch:
        patch.setattr(changes, "identify", None)
        assert extract(folder, disk) == (0, 3, 0)
    assert Store.open(disk).state.number == entries
    before = (folder / "1.bmp").stat()
    save(folder / "1.bmp", texture(1, 1))
    os.utime(folder / "1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (folder / "1.bmp").stat().st_size == before.st_size
    time.sleep(2.1)
    assert extract(folder, disk) == (1, 2, 0)
    assert_holds(disk, folder)


def test_a_new_descriptor_parameter_or_revision_computes_only_itself(extract, photos, disk, monkeypatch):
    extract(photos, disk)
    assert extract(photos, disk, "lbp", "lbp:rings=8x1") == (24, 0, 0)
    revised = type("Revised", (Lbp,), {"revision": Lbp.revision + 1})
    monkeypatch.setattr(registry, "descriptor_class", lambda name: revised)
    assert_holds(disk, photos)  # what an older revision stored still opens
    assert extract(photos, disk) == (24, 0, 0)
    assert sorted(recipe["revision"] for recipe in status(disk)["recipes"]) == [
        Lbp.revision,
        revised.revision,
    ]
    assert [recipe["rows"] for recipe in status(disk)["recipes"]] == [24, 24]


def test_workers_with_another_revision_of_a_descriptor_commit_nothing(extract, photos, disk, monkeypatch):
    monkeypatch.setattr(Lbp, "revision", Lbp.revision + 1)
    with pytest.raises(texpipe.TexpipeError, match="another revision"):
        extract(photos, disk)
    assert status(disk)["segments"] == 0


def test_each_image_is_decoded_once_for_all_descriptors_and_identical_files_once(
    extract, photos, disk, monkeypatch
):
    shutil.copy(photos / "bark" / "0.png", photos / "bark" / "copy.png")
    assert extract(photos, disk) == (25, 0, 0)
    assert status(disk)["recipes"][0]["rows"] == 24
    assert_holds(disk, photos)

    reads, read = [], Picture.read
    monkeypatch.setattr(Picture, "read", lambda *a, **k: reads.append(1) or read(*a, **k))
    store = Store.open(disk)
    snapshot = load_snapshot(store, store.state.named("manifests", "photos"))
    recipes = [Recipe(texpipe.descriptor(spec)) for spec in ("lbp", "ambp", "mbp")]
    done = batches.describe(
        batches.Order(store, snapshot.options, recipes),
        snapshot.regions,
        np.ones((25, 3), bool),
        np.ones(25, bool),
    )
    assert (len(reads), len(done.segments)) == (25, 4)  # one holds the signatures


def test_a_first_run_reads_each_file_once(photos, disk, monkeypatch):
    reads, fetch = [], streams.fetch
    monkeypatch.setattr(streams, "fetch", lambda *file: reads.append(file) or fetch(*file))
    listing = list_dataset(texpipe.DatasetOptions(location=str(photos)))
    order = batches.Order(Store.open(disk, create=True), listing.options, [Recipe(texpipe.descriptor("lbp"))])
    _, [segment, signed], _ = identify(order, listing.manifest.table, sign=True)
    assert len(reads) == segment.meta["rows"] == signed.meta["rows"] == 24


def test_bad_images_are_recorded_cost_no_other_its_result_and_are_retried(extract, photos, store):
    good = (photos / "sand" / "0.png").read_bytes()
    (photos / "sand" / "0.png").write_bytes(good[:200])
    save(photos / "sand" / "tiny.png", texture(0, 0, size=5))
    assert extract(photos, store, "lbp", "lbp:rings=8x1") == (23, 0, 2)
    assert_holds(store, photos, without=["sand/0.png", "sand/tiny.png"])
    assert_holds(store, photos, "lbp:rings=8x1", without=["sand/0.png"])
    reasons = {row["id"]: row["reason"] for row in status(store)["datasets"][0]["failures"]}
    assert sorted(reasons) == ["sand/0.png", "sand/tiny.png"]
    assert "5" in reasons["sand/tiny.png"]
    (photos / "sand" / "0.png").write_bytes(good)
    (photos / "sand" / "tiny.png").unlink()
    assert extract(photos, store) == (1, 23, 0)
    assert_holds(store, photos)


def test_a_missing_or_emptied_source_is_an_error_and_deletes_nothing(extract, photos, disk, cluster):
    extract(photos, disk)
    away = photos.rename(photos.with_name("away"))
    for _ in "missing", "empty":
        with pytest.raises(InputError, match="photos"):
            extract(photos, disk)
        photos.mkdir(exist_ok=True)
    compact(disk, cluster, Monitor(), grace_hours=0)
    assert_holds(disk, away)


def test_a_wrong_path_creates_no_store(extract, tmp_path, disk):
    with pytest.raises(InputError, match="nowhere"):
        extract(tmp_path / "nowhere", disk)
    assert not os.path.exists(disk)


def test_a_moved_dataset_and_store_keep_working(extract, photos, disk, tmp_path):
    extract(photos, disk)
    folder, store = shutil.move(photos, tmp_path / "elsewhere"), shutil.move(disk, tmp_path / "moved")
    assert extract(folder, store, name="photos") == (0, 24, 0)
    assert texpipe.open_store(store).datasets == ["photos"]
    assert_holds(store, folder)


def test_datasets_share_a_store_even_under_one_folder_name(extract, photos, store, tmp_path):
    other = write_photos(tmp_path / "other" / "photos", first=6)
    extract(photos, store)
    assert extract(other, store) == (18, 6, 0)
    assert_holds(store, photos, dataset="photos")
    assert_holds(store, other, dataset="photos-2")
    with pytest.raises(InputError, match="--dataset: photos, photos-2"):
        texpipe.open_store(store).features("lbp")


def test_a_dataset_on_s3_is_refreshed_and_no_secret_is_stored(extract, photos, minio):
    source, store = Objects(minio.new_uri()), minio.new_uri()
    for path in photos.rglob("*.png"):
        source.put(path.relative_to(photos).as_posix(), path.read_bytes())
    assert extract(source.location, store) == (24, 0, 0)
    save(photos / "bark" / "0.png", texture(1, 99))
    source.put("bark/0.png", (photos / "bark" / "0.png").read_bytes())
    assert extract(source.location, store) == (1, 23, 0)
    assert_holds(store, photos)
    stored = b"".join(map(Objects(store).get, Objects(store).listing("")))
    assert source.location.encode() in stored
    assert not any(
        minio.environment[key].encode() in stored for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    )


@pytest.mark.parametrize("secret", ["me:hunter2", "me:hunter2/more", "hunter2"])
def test_a_password_in_a_uri_is_refused_without_being_repeated(extract, photos, secret):
    with pytest.raises(InputError, match="environment") as error:
        extract(photos, f"memory://{secret}@bucket/store")
    assert "hunter2" not in str(error.value)


def test_compaction_merges_drops_deleted_images_and_leaves_open_readers_alone(
    extract, photos, store, cluster
):
    extract(photos, store)
    write_photos(photos, 2, first=8)
    (photos / "bark" / "0.png").unlink()
    extract(photos, store)
    reader = texpipe.open_store(store).features("lbp")
    before = reader.to_numpy()
    assert compact(store, cluster, Monitor(), only_if_worthwhile=True).segments_after == 2
    done = compact(store, cluster, Monitor())
    assert (done.segments_after, done.rows_dropped, done.bytes_freed) == (1, 1, 0)
    np.testing.assert_array_equal(reader.to_numpy(), before)
    assert compact(store, cluster, Monitor(), grace_hours=0).bytes_freed >= done.bytes_in_grace > 0
    assert len(Objects(store).children("segments")) == 2  # features and signatures
    assert extract(photos, store) == (0, 29, 0)
    assert_holds(store, photos)


def test_an_unfinished_refresh_is_never_read_as_the_whole_dataset(extract, photos, disk):
    extract(photos, disk)
    save(photos / "bark" / "new.png", texture(0, 50))
    extract(photos, disk, "mbp")
    with pytest.raises(InputError, match=r"bark/new\.png.*run texpipe extract"):
        texpipe.open_store(disk).features("lbp")
