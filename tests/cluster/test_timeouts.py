"""Reads, batches and local workers that never finish, and slow ones that do."""

import ctypes
import os
import signal
import socket
import socketserver
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.commands import Command
from tests.minio import upload
from texpipe import DatasetOptions, InputError, TexpipeError
from texpipe.cluster.connect import open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.cluster.tasks import Crash
from texpipe.errors import TransientError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.monitor import Monitor


@pytest.fixture(scope="module")
def impatient():
    with open_cluster(ClusterOptions(workers=1, stall_timeout=2, batch_timeout=60)) as cluster:
        yield cluster


def run_one(cluster, function, *arguments):
    dispatcher = Dispatcher(cluster, Monitor())
    [(_, result)] = dispatcher.each("the work", lambda _: dispatcher.submit(function, *arguments), [1], 1)
    return result


def test_a_listed_file_that_hangs_is_a_failure_row_with_its_name(photos, tmp_path):
    os.mkfifo(photos / "hung.png")
    names = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.png"))
    (photos / "list.csv").write_text("\n".join(["path", *names]))
    arguments = photos / "list.csv", "-d", "lbp", "--workers", 1, "--stall-timeout", "1s", "--json"
    run = Command("extract", *arguments, cwd=tmp_path)
    result = run.json(3)
    assert result["computed"] == len(names) - 1
    assert result["failures"] == [{"id": "hung.png", "reason": "no data came for 1 s, in 2 tries"}]
    assert "hung.png sent no data for 1 s; trying again." in run.err


class Relay(socketserver.BaseRequestHandler):
    """Passes MinIO's replies on, slowly or not at all for some objects."""

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as upstream:
            self.asked = b""
            threading.Thread(target=self.reply, args=(upstream,), daemon=True).start()
            while data := self.request.recv(65536):
                self.asked = data.partition(b"\r\n")[0]
                upstream.sendall(data)

    def reply(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(65536):
                if b"/slow.png" in self.asked:
                    for piece in np.array_split(np.frombuffer(data, np.uint8), 50):
                        self.request.sendall(piece)
                        time.sleep(0.1)
                elif b"/cut.png" in self.asked:
                    self.request.sendall(data[:-10])
                    return
                elif b"/mute.png" not in self.asked:
                    self.request.sendall(data)


def test_a_slow_object_arrives_and_one_that_stalls_fails_only_its_image(minio, photos, tmp_path, monkeypatch):
    images = sorted(photos.rglob("*.png"))
    for path, name in zip(images, ["cut", "mute", "slow"], strict=False):
        path.rename(path.with_stem(name))
    dataset = DatasetOptions(location=upload(photos, minio.new_uri()))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads, relay.upstream = True, tuple(minio.address.split(":"))
        relay.socket.listen(128)
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        with monkeypatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.server_address[1]}")
            run = Command(
                "extract",
                dataset.location,
                "-d",
                "lbp",
                "--workers",
                1,
                "--stall-timeout",
                2,
                "--json",
                cwd=tmp_path,
            )
        result = run.json(3)
        relay.shutdown()
    assert result["computed"] == len(images) - 2
    assert {row["id"]: row["reason"] for row in result["failures"]} == dict.fromkeys(
        ["bark/cut.png", "bark/mute.png"], "no data came for 2 s, in 2 tries"
    )


@pytest.mark.parametrize("whom", ["worker", "supervisor too"])
def test_a_stopped_worker_is_replaced_and_its_batch_runs_again(impatient, tmp_path, whom):
    def stop_once(mark):
        if not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid() if whom == "worker" else 0, signal.SIGSTOP)
            time.sleep(60)
        return os.getpid()

    second = run_one(impatient, stop_once, tmp_path / "stopped")
    first = int((tmp_path / "stopped").read_text())
    assert second != first
    assert not psutil.pid_exists(first) or psutil.Process(first).status() == psutil.STATUS_ZOMBIE


def test_a_long_computation_that_holds_the_gil_is_left_alone(impatient, tmp_path):
    def compute(log):
        with log.open("a") as file:
            file.write("started ")
        start = time.perf_counter()
        sum(range(5_000_000))
        sum(range(int(5_000_000 * 4 / (time.perf_counter() - start))))  # one call, of about 4 s
        return log.read_text()

    assert run_one(impatient, compute, tmp_path / "log") == "started "


def test_a_worker_that_deadlocks_with_the_gil_is_replaced(impatient, tmp_path):
    def lock_up_once(mark):
        if not mark.exists():
            mark.touch()
            ctypes.PyDLL(None).sleep(600)
        return "done"

    assert run_one(impatient, lock_up_once, tmp_path / "locked") == "done"


def test_an_overdue_batch_fails_only_the_row_at_fault(impatient, monkeypatch):
    monkeypatch.setattr(impatient, "timeouts", impatient.timeouts._replace(batch=0.5))

    def work(rows):
        time.sleep(600 if 7 in rows else 0)

    batches = Dispatcher(impatient, Monitor()).in_batches(work, lambda rows: (rows,), np.arange(40))
    results = {row: result for rows, result in batches for row in rows}
    assert len(results) == 40
    assert {row: result.overdue for row, result in results.items() if isinstance(result, Crash)} == {7: True}


def test_an_overdue_job_is_tried_twice_and_named(impatient, monkeypatch, tmp_path):
    monkeypatch.setattr(impatient, "timeouts", impatient.timeouts._replace(batch=0.02))

    def wait(folder):
        (folder / str(time.time_ns())).touch()
        time.sleep(600)

    with pytest.raises(TexpipeError, match=r"the work failed: it made no progress for 0\.48 s"):
        run_one(impatient, wait, tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.fixture
def hang(impatient, monkeypatch):
    """Makes a function of `os` hang for one path in the driver, as it would on a lost mount."""
    monkeypatch.setattr(impatient, "timeouts", impatient.timeouts._replace(stall=0.5))
    released = threading.Event()

    def on(call, hung):
        real = getattr(os, call)
        monkeypatch.setattr(
            os, call, lambda path, **options: (path == str(hung) and released.wait()) or real(path, **options)
        )

    yield on
    released.set()


@pytest.mark.parametrize(("call", "folder"), [("stat", ""), ("scandir", "bark")])
def test_a_folder_that_hangs_ends_the_listing_with_its_name(impatient, photos, tmp_path, hang, call, folder):
    hang(call, photos / folder)
    with pytest.raises(TransientError, match=rf"^{photos / folder}: no data came for 0\.5 s"):
        run_extraction(
            DatasetOptions(location=str(photos)), ["lbp"], str(tmp_path / "store"), impatient, Monitor()
        )
    assert not (tmp_path / "store").exists()


def test_a_listed_file_that_hangs_even_when_looked_up_fails_alone(impatient, photos, tmp_path, hang):
    (sheet := photos / "list.csv").write_text("path\nbark/0.png\nbark/1.png\n")
    hang("stat", photos / "bark/1.png")
    done = run_extraction(
        DatasetOptions(location=str(sheet)), ["lbp"], str(tmp_path / "store"), impatient, Monitor()
    )
    assert (done.computed, done.failures["id"].to_pylist()) == (1, ["bark/1.png"])


@pytest.mark.parametrize("given", ["", "soon", "0", "-5s", "nan", "inf", "1e999", "5 parsecs", "31d", 0.5])
def test_a_wrong_timeout_is_refused(given):
    with (
        pytest.raises(InputError, match=r"stall timeout .*: expected a time"),
        open_cluster(ClusterOptions(stall_timeout=given)),
    ):
        pass
