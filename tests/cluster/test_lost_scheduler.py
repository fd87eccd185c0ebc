"""A scheduler that goes away just before each kind of call to it."""

import sys
from contextlib import ExitStack
from subprocess import DEVNULL, Popen

import pytest
from distributed import Client, Future

from tests.support import free_port
from texpipe.cluster.connect import SchedulerLost, open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor

SERVE = """
import asyncio, sys
from distributed import Scheduler, Worker

async def main():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Scheduler(port=int(sys.argv[1]), **where) as scheduler, Worker(scheduler.address, **where):
        await scheduler.finished()

asyncio.run(main())
"""


@pytest.fixture
def start():
    """Starts a scheduler with a worker, always at one address, and returns it with a client of its own."""
    port = free_port()
    with ExitStack() as stack:

        def scheduler():
            process = stack.enter_context(Popen([sys.executable, "-c", SERVE, str(port)], stderr=DEVNULL))
            stack.callback(process.kill)
            address = f"tcp://127.0.0.1:{port}"
            with Client(address, timeout=60, set_as_default=False) as patient:
                patient.wait_for_workers(1, timeout=60)
            return process, stack.enter_context(Client(address, timeout=2, set_as_default=False))

        yield scheduler


def work(cluster, function=abs):
    dispatcher = Dispatcher(cluster, Monitor())
    jobs = dispatcher.each("work", lambda job: dispatcher.submit(function, job), range(1, 100), 99)
    return sum(result for _, result in jobs)


@pytest.mark.parametrize(
    "call", ["sync", "subscribe_topic", "run", "submit", "gather", "add_done_callback", "release"]
)
def test_a_users_own_client_gives_one_message_whenever_its_scheduler_dies(start, monkeypatch, call):
    process, client = start()
    owner, name = (
        (Client, "_gather") if call == "gather" else (Client if hasattr(Client, call) else Future, call)
    )
    real = getattr(owner, name)

    def too_late(*arguments, **options):
        process.kill()
        process.wait()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, too_late)
    with pytest.raises(SchedulerLost), open_cluster(ClusterOptions(), client) as cluster:
        work(cluster)
    client.close()
    with pytest.raises(SchedulerLost), open_cluster(ClusterOptions(), client) as cluster:
        work(cluster)


def test_a_retry_gives_the_same_message_until_the_scheduler_is_back(start, monkeypatch):
    monkeypatch.setattr("texpipe.cluster.connect.CONNECT_SECONDS", 2)
    process, client = start()
    with open_cluster(ClusterOptions(scheduler=client.scheduler.address)) as cluster:
        assert work(cluster) == 4950
        process.kill()
        process.wait()
        for _ in range(2):
            with pytest.raises(SchedulerLost):
                work(cluster)
        process, _ = start()
        assert work(cluster) == 4950
        process.kill()  # finished work is not failed by a loss that only the closing meets


def test_a_tasks_own_network_error_is_not_taken_for_a_lost_scheduler(cluster):
    def refuse(_job):
        raise ConnectionResetError("by the image server")

    with pytest.raises(ConnectionResetError, match="image server"):
        work(cluster, refuse)
