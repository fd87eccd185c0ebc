"""The ports that a local run opens, tried by a user who lacks its key."""

import asyncio
import os
import signal
from contextlib import contextmanager

import httpx
import psutil
import pytest
from distributed import Client, Security
from distributed.comm import connect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_websocket

from tests.commands import Command
from tests.corpora import write_photos
from tests.support import wait_until
from texpipe.cluster.connect import open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.cluster.private import SharedKey


def listening(processes):
    sockets = [each for process in processes for each in process.net_connections()]
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} <= {"127.0.0.1"}
    return {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}


def answers(address, security):
    async def ask():
        comm = await connect(address, timeout=0.3, **security.get_connection_args("client"))
        await comm.write({"op": "identity"})
        reply = await comm.read()
        await comm.close()
        return reply

    try:
        return bool(asyncio.run(ask()))
    except OSError:
        return False


def assert_closed_to_strangers(port):
    assert not answers(f"tls://127.0.0.1:{port}", SharedKey(os.urandom(32)))
    assert not answers(f"tls://127.0.0.1:{port}", Security.temporary())
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)


@contextmanager
def slow_run(tmp_path):
    """A run that goes on, with nothing but progress in its log, whoever knocks."""
    write_photos(tmp_path / "photos", 100, size=16)
    (tmp_path / "catalog.yaml").write_text("experiments: {slow: {dataset: photos, descriptors: [troubled]}}")
    environment = {"TROUBLED_SECONDS": "2", "PREFECT_HOME": str(tmp_path / "home"), "PREFECT_API_URL": ""}
    run = Command("run", "slow", "--workers", 1, cwd=tmp_path, **environment)
    try:
        assert any(" of 300 after" in line for line in run.process.stderr)  # so its worker has joined
        yield run
    finally:
        run.process.send_signal(signal.SIGTERM)
        _, log = run.process.communicate()
        wait_until(lambda: not run.processes())
    assert all(" of 300 after" in line or "Compiling" in line for line in log.splitlines()), log


def test_no_port_of_a_run_answers_without_its_key(tmp_path):
    with slow_run(tmp_path) as run:
        [server] = [each for each in run.processes() if "server_process" in " ".join(each.cmdline())]
        [prefect] = listening([server])
        assert "PREFECT_SERVER_API_AUTH_STRING" not in server.environ()
        for path in "", "api/health", "api/ready", "api/admin/settings", "docs", "ui-settings":
            for auth in None, ("texpipe", "another"):
                reply = httpx.get(f"http://127.0.0.1:{prefect}/{path}", auth=auth, trust_env=False)
                assert (reply.status_code, reply.content) == (401, b"")
        with (
            pytest.raises(InvalidStatus),
            open_websocket(f"ws://127.0.0.1:{prefect}/api/events/in", proxy=None),
        ):
            pass

        dask = listening(run.processes()) - {prefect}
        assert len(dask) == 2  # the scheduler and the worker, and no HTTP server
        for port in dask:
            assert_closed_to_strangers(port)
            with pytest.raises(OSError, match=r"closed|Timed out"):
                Client(f"tcp://127.0.0.1:{port}", timeout=1, set_as_default=False)
        assert run.process.poll() is None


def test_the_key_opens_every_port_and_is_in_no_argument_or_environment():
    with open_cluster(ClusterOptions(workers=1)) as cluster:
        cluster.wait_for_a_worker(lambda: None)
        client, key = cluster.client, cluster._local.key
        for address in client.scheduler.address, *client.nthreads():
            assert_closed_to_strangers(int(address.rpartition(":")[2]))
            assert answers(address, SharedKey(key))
        supervisor = psutil.Process(cluster._local.process.pid)
        for process in supervisor, *supervisor.children():
            assert key.hex() not in str([process.cmdline(), process.environ()])
        assert client.submit(abs, -1).result() == 1
