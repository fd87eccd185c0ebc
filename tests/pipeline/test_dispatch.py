import time

import numpy as np

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor


def test_batches_grow_when_the_driver_is_slow_to_commit_them(cluster):
    def sizes(commit_seconds):
        batches = Dispatcher(cluster, Monitor()).in_batches(
            time.sleep, lambda batch: (len(batch) / 2000,), np.arange(1500), seconds=0.01
        )
        return [time.sleep(commit_seconds) or len(batch) for batch, _ in batches]

    slow = sizes(0.1)
    assert sum(slow) == 1500
    assert max(slow) > 200
    assert np.median(sizes(0)) <= 32


def test_batches_do_not_dwindle_when_each_has_a_high_fixed_cost(cluster):
    batches = Dispatcher(cluster, Monitor()).in_batches(
        time.sleep, lambda _: (0.06,), range(600), seconds=0.02
    )
    assert len(list(batches)) < 150


def test_the_driver_does_not_keep_the_batches_that_it_has_sent(cluster):
    batches = Dispatcher(cluster, Monitor()).in_batches(len, lambda _: (bytes(1000),), range(40), limit=1)
    assert [size for _, size in batches] == [1000] * 40
    client = cluster.client
    streams = [client.scheduler_comm, *client.cluster.scheduler.stream_comms.values()]
    assert max(len(stream.recent_message_log) for stream in streams) < 10
