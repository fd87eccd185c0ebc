"""Whatever happens to a run, the next one ends with exactly the undisturbed features and redoes nothing."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.commands import Command
from tests.corpora import assert_holds, save, write_photos
from tests.minio import Minio
from tests.support import absent, wait_until
from texpipe import DatasetOptions, InputError
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.maintain.verify import verify
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.twins.signing import feature_segments
from texpipe.store.store import Store

IMAGES = 450


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("crashes") / "many", IMAGES // 3, size=16)


def extract(folder, store, seconds=0.0, **environment):
    arguments = "extract", folder, "-d", "troubled", "--store", store, "--workers", 2, "--json"
    return Command(*arguments, cwd=folder.parent, TROUBLED_SECONDS=str(seconds), **environment)


def committed(store):
    with suppress(InputError):
        return sum(segment.meta["rows"] for segment in feature_segments(Store.open(store).state))
    return 0


def assert_complete(store, folder, without=()):
    [spec] = Store.open(store).state.of_kind("extractions")[0].meta["recipes"]
    assert_holds(store, folder, spec, like="lbp", without=without)


def assert_resumes(store, folder):
    before = committed(store)
    counts = extract(folder, store).json()
    assert (counts["reused"], counts["computed"], counts["failed"]) == (before, IMAGES - before, 0)
    assert committed(store) == IMAGES
    assert_complete(store, folder)


def test_killing_the_driver_at_random_moments_loses_nothing(many, store):
    moments = random.Random(1)
    for _ in range(3):
        before = committed(store)
        run = extract(many, store, 0.03)
        wait_until(lambda before=before: committed(store) > before)
        time.sleep(moments.uniform(0, 0.3))
        run.process.kill()
        run.finish(-signal.SIGKILL)
    assert 0 < committed(store) < IMAGES
    assert_resumes(store, many)


def test_a_run_outlives_the_killing_of_its_workers_and_their_supervisor(many, store):
    moments = random.Random(2)
    run = extract(many, store, 0.015)
    wait_until(lambda: committed(store))
    for kill in range(4):
        [supervisor] = wait_until(psutil.Process(run.process.pid).children)
        victim = supervisor if kill == 2 else moments.choice(wait_until(supervisor.children))
        victim.kill()
        wait_until(lambda victim=victim: not victim.is_running())
        time.sleep(moments.uniform(0, 0.4))
    assert run.json()["computed"] == IMAGES
    assert committed(store) == IMAGES
    assert_complete(store, many)


def test_ctrl_c_stops_cleanly_and_keeps_what_was_committed(many, store):
    run = extract(many, store, 0.03)
    wait_until(lambda: committed(store))
    os.killpg(run.process.pid, signal.SIGINT)
    run.finish(130)
    assert 0 < committed(store) < IMAGES
    assert Command("compact", "--store", store, "--json", cwd=many.parent).json()["rows_dropped"] == 0
    assert_resumes(store, many)


def test_two_simultaneous_runs_show_each_row_once(many, store):
    for run in [extract(many, store, 0.005), extract(many, store, 0.005)]:
        assert run.json()["failed"] == 0
    assert_complete(store, many)
    assert [spec["rows"] for spec in status(store)["datasets"][0]["specs"]] == [IMAGES]
    Command("compact", "--store", store, cwd=many.parent).finish()
    assert committed(store) == IMAGES
    assert_complete(store, many)


def test_a_kill_during_compaction_loses_nothing(many, store):
    specs = [word for points in range(4, 16) for word in ("-d", f"clbc:rings={points}x1")]
    Command("extract", many, *specs[:2], "-d", "lbp", "--store", store, cwd=many.parent).finish()
    Command("extract", many, *specs, "--store", store, cwd=many.parent).finish()
    opened = Store.open(store)
    entries = opened.state.number
    run = Command("compact", "--store", store, "--grace", 0, "--workers", 1, cwd=many.parent)
    while opened.objects.get(f"log/{entries + 1:012d}.json") is None:
        assert run.process.poll() is None
    run.process.kill()
    run.finish(-signal.SIGKILL)
    assert_holds(store, many)
    assert (
        Command("compact", "--store", store, "--grace", 0, "--json", cwd=many.parent).json()["segments_after"]
        == 13
    )
    assert len(opened.objects.children("segments")) == 13 + 1  # and the signatures
    assert (
        Command("extract", many, *specs, "--store", store, "--json", cwd=many.parent).json()["computed"] == 0
    )
    assert_holds(store, many, specs[-1])


def test_an_image_that_crashes_its_worker_fails_alone_and_is_retried(many, store, tmp_path):
    folder = shutil.copytree(many, tmp_path / "many")
    save(folder / "cloth" / "black.png", np.zeros((16, 16), np.uint8))
    counts = extract(folder, store).json(3)
    assert counts["computed"] == IMAGES
    [failure] = counts["failures"]
    assert failure["id"] == "cloth/black.png"
    assert "crashed its worker" in failure["reason"]
    assert_complete(store, folder, without=["cloth/black.png"])
    assert extract(folder, store, TROUBLED_IS_FIXED="1").json()["computed"] == 1
    assert_complete(store, folder)


def test_a_run_rides_out_a_restart_of_the_s3_server(many, minio):
    store = minio.new_uri()
    run = extract(many, store, 0.015)
    wait_until(lambda: committed(store))
    minio.stop()
    time.sleep(1.5)
    minio.start()
    assert run.json()["computed"] == IMAGES
    assert committed(store) == IMAGES
    assert_complete(store, many)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=False).returncode:
        absent("filling a disk needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), open(disk / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))


def fill_mid_run(disk, store, folder):
    run = extract(folder, store, 0.03)
    wait_until(lambda: committed(store))
    fill(disk)
    message = run.finish(1).err
    (disk / "ballast").unlink()
    return message


def test_a_full_disk_is_named_and_costs_no_committed_work(many, small_disk):
    store = str(small_disk / "store")
    assert "No space left on device" in fill_mid_run(small_disk, store, many)
    assert_resumes(store, many)


def test_compaction_frees_garbage_on_a_full_disk(photos, small_disk, cluster):
    store = str(small_disk / "store")
    for _ in range(2):
        next(photos.rglob("*.png")).unlink()
        run_extraction(DatasetOptions(location=str(photos)), ["lbp"], store, cluster, Monitor())
    Store.open(store).write("segments", "of a killed run", {"c.0.0": bytes(1 << 20)}, {})
    fill(small_disk)
    assert compact(store, cluster, Monitor()).bytes_freed == 0
    done = compact(store, cluster, Monitor(), grace_hours=0)
    assert (done.bytes_freed > 1 << 20, done.rows_dropped) == (True, 1)
    assert verify(store, cluster, Monitor()).ok
    assert_holds(store, photos)


def test_a_full_s3_server_is_named_and_costs_no_committed_work(many, small_disk, monkeypatch):
    server = Minio(small_disk)
    for key, value in server.environment.items():
        monkeypatch.setenv(key, value)
    server.start()
    try:
        store = server.new_uri()
        assert "Insufficient Storage" in fill_mid_run(small_disk, store, many)
        server.stop()
        server.start()
        assert_resumes(store, many)
    finally:
        server.stop()
