"""The process that forks local Dask workers, replaces those that die, and ends with the driver."""

import asyncio
import gc
import logging
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module

import dask
import psutil

from texpipe.cluster.private import run_worker
from texpipe.cluster.settings import LOCAL_SETTINGS

# Imported once here rather than once in each worker, and again after each crash.
PRELOADED = ["zarr", "texpipe.pipeline.scan.hashing"]
DRIVER = 0  # standard input: one line with the scheduler's address and the key, then its end


def supervise(count: int, memory_limit: int) -> None:
    for module in PRELOADED:
        import_module(module)
    dask.config.set(LOCAL_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    gc.freeze()
    address, _, key = sys.stdin.readline().strip().partition(" ")
    workers: dict[int, psutil.Process] = {}
    while address and not select.select([DRIVER], [], [], 0.05 if workers else 0)[0]:
        for pid, worker in list(workers.items()):
            if os.waitpid(pid, os.WNOHANG)[0]:
                del workers[pid]
            elif memory_limit:
                with suppress(psutil.Error):
                    if worker.memory_info().rss > memory_limit:
                        worker.kill()
        while len(workers) < count:
            if pid := os.fork():
                workers[pid] = psutil.Process(pid)
            else:
                _work(address, bytes.fromhex(key))
    os.killpg(0, signal.SIGKILL)


def _work(address: str, key: bytes) -> None:
    def end_with_driver() -> None:
        os.read(DRIVER, 1)
        os._exit(0)

    threading.Thread(target=end_with_driver, daemon=True).start()
    try:
        asyncio.run(run_worker(address, key))
    finally:
        os._exit(1)


if __name__ == "__main__":
    supervise(*map(int, sys.argv[1:]))
