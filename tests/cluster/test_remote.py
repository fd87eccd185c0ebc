"""Schedulers and workers that texpipe did not start."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest
from distributed import Client, Security

from tests.commands import PLUGIN, Command
from tests.corpora import write_photos
from tests.support import ROOT, free_port, wait_until
from texpipe.cluster.connect import SchedulerLost, open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.errors import TransientError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor
from texpipe.store.objects import Objects


@pytest.fixture
def dask(tmp_path):
    """Starts `dask ROLE ...` in an empty folder of its own."""
    with ExitStack() as stack:

        def start(role, *arguments, **environment):
            home = tmp_path / f"{role}-{free_port()}"
            home.mkdir()
            own = ["--nthreads", "1", "--no-nanny"] if role == "worker" else []
            loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", role, *map(str, arguments), *own, *loopback],
                cwd=home,
                env=os.environ | {"PYTHONPATH": str(PLUGIN), "TROUBLED_SECONDS": "0.03"} | environment,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def joined(address, workers, **options):
    with Client(address, timeout=60, set_as_default=False, **options) as client:
        client.wait_for_workers(workers, timeout=60)


def test_workers_that_share_no_folder_come_and_go_and_match_a_local_run(dask, minio, tmp_path):
    photos = write_photos(tmp_path / "photos", 100, size=16)
    source, store = Objects(minio.new_uri()), Objects(minio.new_uri())
    for path in photos.rglob("*.png"):
        source.put(path.relative_to(photos).as_posix(), path.read_bytes())
    local = Command("evaluate", photos, "-d", "troubled", "--json", cwd=tmp_path).json()
    shutil.rmtree(photos)

    address = f"tcp://127.0.0.1:{(port := free_port())}"
    dask("scheduler", "--port", port)
    doomed, _ = dask("worker", address), dask("worker", address)
    joined(address, 2)
    where = "--store", store.location, "--scheduler", address
    run = Command("evaluate", source.location, "-d", "troubled", *where, "--json", cwd=tmp_path)
    wait_until(lambda: store.listing("segments"))
    doomed.kill()
    dask("worker", address)
    predictions = [
        pq.read_table(f"{done['folder']}/predictions.parquet").to_pylist() for done in (local, run.json())
    ]
    assert predictions[0] == predictions[1]


def test_a_worker_that_cannot_take_part_is_named_before_any_work(dask, minio, photos, tmp_path):
    old = shutil.copytree(
        ROOT / "texpipe", tmp_path / "old" / "texpipe", ignore=shutil.ignore_patterns("__pycache__")
    )
    (old / "version.py").write_text('__version__ = "0.0.1"')
    for environment, message in (
        ({"PYTHONPATH": str(old.parent)}, "has texpipe 0.0.1"),
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "access denied"),
        ({"PYTHONPATH": ""}, "No module named 'texpipe_test_plugin'"),
    ):
        address, store = f"tcp://127.0.0.1:{(port := free_port())}", minio.new_uri()
        dask("scheduler", "--port", port)
        dask("worker", address, "--worker-port", worker := free_port(), **environment)
        joined(address, 1)
        error = (
            Command(
                "extract", photos, "-d", "troubled", "--store", store, "--scheduler", address, cwd=tmp_path
            )
            .finish(1)
            .err
        )
        assert f"worker tcp://127.0.0.1:{worker} " in error
        assert message in error
        assert minio.environment["AWS_ACCESS_KEY_ID"] not in error
        assert not Objects(store).listing("segments")


def test_a_dead_scheduler_address_is_named(photos, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    error = Command("extract", photos, "-d", "lbp", "--scheduler", address, cwd=tmp_path).finish(1).err
    assert f"no Dask scheduler answers at {address}" in error


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_scheduler_that_dies_mid_run_ends_the_run(dask, tmp_path, ending):
    photos = write_photos(tmp_path / "photos", 100, size=16)
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    scheduler = dask("scheduler", "--port", port)
    dask("worker", address)
    joined(address, 1)
    run = Command("extract", photos, "-d", "troubled", "--scheduler", address, cwd=tmp_path)
    wait_until((tmp_path / "texpipe-store" / "segments").exists)
    scheduler.send_signal(ending)
    assert run.finish(1).err.splitlines()[-1] == f"error: {SchedulerLost()}"


@pytest.mark.parametrize("frozen", ["before the run", "in mid-run"])
def test_a_stopped_worker_is_dropped_and_its_batches_go_to_another(dask, tmp_path, frozen):
    photos = write_photos(tmp_path / "photos", 40, size=16)
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    dask("scheduler", "--port", port)
    stopped, _ = (
        dask("worker", address, TROUBLED_SECONDS="600"),
        dask("worker", address, TROUBLED_SECONDS="0"),
    )
    joined(address, 2)
    if frozen == "before the run":
        stopped.send_signal(signal.SIGSTOP)
    where = "--scheduler", address, "--stall-timeout", 4
    run = Command("extract", photos, "-d", "troubled", *where, "--json", cwd=tmp_path)
    wait_until((tmp_path / "texpipe-store" / "segments").exists)
    stopped.send_signal(signal.SIGSTOP)
    assert run.json()["computed"] == 120


def test_a_run_ends_when_its_workers_stay_away_or_its_scheduler_freezes(dask):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    scheduler = dask("scheduler", "--port", port)
    worker = dask("worker", address)
    joined(address, 1)

    def work_until(accident, stall):
        with open_cluster(ClusterOptions(scheduler=address, stall_timeout=stall, queue_timeout=1)) as cluster:
            dispatcher = Dispatcher(cluster, Monitor())
            for _ in dispatcher.each("work", lambda job: dispatcher.submit(abs, job), range(1000), 1000):
                accident()

    with pytest.raises(TransientError, match="no worker joined the Dask scheduler within 1 s"):
        work_until(worker.kill, 4)
    dask("worker", address)
    joined(address, 1)
    with pytest.raises(SchedulerLost):
        work_until(lambda: scheduler.send_signal(signal.SIGSTOP), 2)


def test_tls_comes_from_the_catalog(dask, photos, tmp_path):
    security = Security.temporary()
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    key.write_text(security.tls_client_key)
    certificate.write_text(security.tls_client_cert)
    tls = "--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key, "--protocol", "tls"
    address = f"tls://127.0.0.1:{(port := free_port())}"
    dask("scheduler", "--port", port, *tls)
    dask("worker", address, *tls)
    joined(address, 1, security=security)
    assert (
        "TLS" in Command("extract", photos, "-d", "lbp", "--scheduler", address, cwd=tmp_path).finish(2).err
    )
    (tmp_path / "catalog.yaml").write_text(
        f"cluster: {{scheduler: '{address}', tls_ca: ca.pem, tls_cert: ca.pem, tls_key: key.pem}}"
    )
    assert Command("extract", photos, "-d", "lbp", "--json", cwd=tmp_path).json()["computed"] == 24
