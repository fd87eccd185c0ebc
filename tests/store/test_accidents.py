"""Nothing is lost by inference: not to a lost mount, a namesake, a failed command or a wrong clock."""

import errno
import multiprocessing
import os
import time
from itertools import count

import numpy as np
import pytest

import texpipe
from tests.commands import Command
from tests.corpora import assert_holds, save, texture, write_photos
from tests.store.kills import copy_store, killed_at
from texpipe import DatasetOptions, InputError, TexpipeError
from texpipe.pipeline.maintain.compact import compact, forget
from texpipe.pipeline.maintain.restore import restore
from texpipe.pipeline.maintain.verify import verify
from texpipe.pipeline.monitor import Monitor
from texpipe.store import log
from texpipe.store.objects import Objects
from texpipe.store.store import Store


def unmount(photos, *labels):
    for label in labels:
        (photos / label).rename(photos.parent / label)


def mount(photos, *labels):
    for label in labels:
        (photos.parent / label).rename(photos / label)


@pytest.mark.parametrize("newcomers", [0, 10])
def test_a_run_that_finds_most_images_gone_changes_nothing(extract, photos, disk, cluster, newcomers):
    extract(photos, disk)
    unmount(photos, "bark", "cloth")
    write_photos(photos / "new", newcomers, first=50)
    before = Objects(disk).listing("")
    with pytest.raises(InputError, match=r"16 of the 24 images of dataset 'photos' .* --prune"):
        extract(photos, disk)
    assert Objects(disk).listing("") == before
    assert compact(disk, cluster, Monitor(), grace_hours=0).rows_dropped == 0
    assert len(texpipe.open_store(disk).features("lbp")) == 24


def test_what_was_pruned_and_compacted_is_restored_until_the_grace_ends(extract, photos, store, cluster):
    extract(photos, store)
    unmount(photos, "bark", "cloth")
    assert texpipe.extract(photos, "lbp", store=store, prune=True, client=cluster.client).num_rows == 8
    assert compact(store, cluster, Monitor()).rows_dropped == 16
    done = Command("restore", "photos", "--store", store, "--json", cwd=photos).json()
    assert (done["images"], done["images_before"]) == (24, 8)
    compact(store, cluster, Monitor(), grace_hours=0)
    mount(photos, "bark", "cloth")
    assert_holds(store, photos)
    assert verify(store, cluster, Monitor()).ok
    with pytest.raises(InputError, match="no earlier state of photos"):
        restore(store, "photos")


def test_a_forgotten_dataset_comes_back_with_its_model_or_else_leaves_none(
    extract, evaluate, photos, disk, cluster
):
    extract(photos, disk, "lbp-var")
    evaluate(photos, "lbp-var", protocols=("kfold:k=2",))
    rows = texpipe.open_store(disk).features("lbp-var").to_numpy()
    forget(disk, ["photos"])
    compact(disk, cluster, Monitor())
    assert not Store.open(disk).state.bundles
    restore(disk, "photos")
    np.testing.assert_array_equal(texpipe.open_store(disk).features("lbp-var").to_numpy(), rows)
    assert extract(photos, disk, "lbp-var") == (0, 24, 0)
    forget(disk, ["photos"])
    compact(disk, cluster, Monitor(), grace_hours=0)
    assert {path.partition("/")[0] for path in Objects(disk).listing("")} == {
        "log",
        "log-copies",
        "checkpoints",
        "texpipe-store.json",
    }


def test_touching_files_does_not_hide_the_last_real_change(extract, photos, disk, monkeypatch):
    extract(photos, disk)
    extract(photos, disk, label_from="none")
    monkeypatch.setattr("texpipe.datasets.walk._SETTLING_NS", 0)
    (photos / "bark" / "0.png").touch()
    extract(photos, disk, label_from="none")
    restore(disk, "photos")
    assert set(texpipe.open_store(disk).features("lbp").labels) == {"bark", "cloth", "sand"}


def test_an_evaluation_never_changes_stored_labels_or_drops_most_images(extract, evaluate, photos, disk):
    def labels(name):
        return texpipe.open_store(disk).features("lbp", name).labels.tolist()

    ids = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.png"))
    sheet, given = photos / "list.csv", [name[0] for name in ids]

    def write(rows):
        sheet.write_text("\n".join(["path,label", *(f"{name},{label}" for name, label in rows)]))

    write(zip(ids, given, strict=True))
    extract(sheet, disk)
    for rows in zip(ids, given[::-1], strict=True), zip(ids[::3], given[::3], strict=True):
        write(rows)
        evaluate(sheet)
        assert labels("list") == given
    extract(photos / "sand", disk, pattern=r"(?P<label>\d)")
    with pytest.raises(InputError):
        evaluate(DatasetOptions(location=str(photos / "sand")))
    assert labels("sand") == list("01234567")


def test_a_namesake_never_takes_the_place_of_a_dataset_that_is_offline(extract, disk, tmp_path, cluster):
    first, second = write_photos(tmp_path / "A/photos"), write_photos(tmp_path / "C/photos", first=1)
    extract(first, disk)
    away = (tmp_path / "A").rename(tmp_path / "offline") / "photos"
    assert extract(second, disk) == (3, 21, 0)
    assert compact(disk, cluster, Monitor(), grace_hours=0).rows_dropped == 0
    assert_holds(disk, away, dataset="photos")
    assert_holds(disk, second, dataset="photos-2")


@pytest.mark.parametrize("hours", [48, -48])
def test_a_wrong_clock_stops_no_writer_and_shortens_no_grace(
    extract, photos, store, cluster, monkeypatch, hours
):
    extract(photos, store)
    forget(store, ["photos"])
    with monkeypatch.context() as patch:
        wrong = type(
            "Clock",
            (),
            {"time": lambda: time.time() + 3600 * hours, "time_ns": lambda: int(1e9 * wrong.time())},
        )
        for module in "log", "unique":
            patch.setattr(f"texpipe.store.{module}.time", wrong)
        assert compact(store, cluster, Monitor()).bytes_freed == 0
    assert compact(store, cluster, Monitor()).bytes_freed == 0
    restore(store, "photos")
    save(photos / "bark" / "new.png", texture(0, 50))
    assert extract(photos, store) == (1, 24, 0)


def test_garbage_goes_once_the_stores_own_clock_says_that_it_is_old(extract, photos, disk, tmp_path, cluster):
    extract(photos, disk)
    (photos / "bark" / "0.png").unlink()
    extract(photos, disk)
    waiting = compact(disk, cluster, Monitor()).bytes_in_grace
    for path in (tmp_path / "store").rglob("*"):
        os.utime(path, (time.time() - 25 * 3600,) * 2)
    done = compact(disk, cluster, Monitor())
    assert done.bytes_freed >= waiting > done.bytes_in_grace == 0
    assert_holds(disk, photos)


@pytest.mark.parametrize("lost", ["segments", "parts", "manifests", "extractions", "entry"])
def test_a_repair_that_is_killed_at_any_entry_is_finished_by_the_next(extract, photos, disk, cluster, lost):
    extract(photos, disk)
    objects = Objects(disk)
    for path in (
        [log.path_of(each, 1) for each in (log.ENTRIES, log.COPIES)]
        if lost == "entry"
        else objects.children(lost)
    ):
        objects.delete(path)
    for step in count():
        own = copy_store(disk, f"{disk}-{step}")
        with killed_at(2 * step, ["create"]) as tried:  # each entry has a copy
            verify(own, cluster, Monitor(), repair=True)
        if verify(own, cluster, Monitor()).ok:
            assert_holds(own, photos)
        assert verify(own, cluster, Monitor(), repair=True).ok
        assert_holds(own, photos)
        assert not verify(own, cluster, Monitor()).damaged
        if len(tried) <= 2 * step:
            break
    assert step > 1


def test_after_compaction_no_earlier_entry_is_read(disk, cluster, monkeypatch):
    store = Store.open(disk, create=True)
    for _ in range(30):
        store.log.commit()
    compact(disk, cluster, Monitor())
    read, get = [], Objects.get
    monkeypatch.setattr(Objects, "get", lambda objects, path: read.append(path) or get(objects, path))
    assert verify(disk, cluster, Monitor()).ok
    assert [path for path in read if path.startswith("log/")] == ["log/000000000030.json"]


def test_a_file_system_without_hard_links_is_named(disk, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(InputError, match="without hard links"):
        Store.open(disk, create=True)
    monkeypatch.undo()
    assert Store.open(disk, create=True).state.number == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_reads_a_folder_and_is_told_to_spawn_for_a_bucket(extract, photos, store):
    extract(photos, store)
    features, context = texpipe.open_store(store).features("lbp"), multiprocessing.get_context("fork")
    expected, (inbox, outbox) = features.to_numpy().sum(), context.Pipe()

    def child():
        try:
            outbox.send(
                [each.to_numpy().sum() for each in (features, texpipe.open_store(store).features("lbp"))]
            )
        except TexpipeError as error:
            outbox.send(str(error))

    (process := context.Process(target=child)).start()
    try:
        assert inbox.poll(60)
        answer = inbox.recv()
        assert "use spawn" in answer if store.startswith("s3") else answer == [expected] * 2
    finally:
        process.kill()
        process.join()


def test_uris_that_differ_after_a_hash_are_two_stores_even_in_a_consoles_folder(extract, photos, minio):
    uri = minio.new_uri()
    minio.client().put_object(Bucket="texpipe", Key=f"{uri.rpartition('/')[2]}#1/")
    for suffix, folder in ("#1", "bark"), ("#2", "sand"), ("%231", "cloth"):
        extract(photos / folder, uri + suffix)
        assert texpipe.open_store(uri + suffix).datasets == [folder]


def test_a_missing_bucket_is_named_without_a_retry(minio, monkeypatch):
    monkeypatch.setattr("texpipe.store.bucket.PATIENCE_SECONDS", 0)
    with pytest.raises(InputError, match="there is no bucket 'nowhere'"):
        Store.open("s3://nowhere/store", create=True)
