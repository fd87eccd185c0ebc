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
from distributed import Worker

from texpipe.cluster.settings import LOCAL_SETTINGS

# Imported once here rather than once in each worker, and again after each crash.
PRELOADED = ["zarr", "texpipe.pipeline.scan.hashing"]
DRIVER = 0  # standard input: one line with the scheduler's address, then its end


def supervise(count: int, memory_limit: int) -> None:
    for module in PRELOADED:
        import_module(module)
    dask.config.set(LOCAL_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    gc.freeze()
    address = sys.stdin.readline().strip()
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
                _work(address)
    os.killpg(0, signal.SIGKILL)


def _work(address: str) -> None:
    def end_with_driver() -> None:
        os.read(DRIVER, 1)
        os._exit(0)

    async def serve() -> None:
        async with Worker(
            address, nthreads=1, memory_limit=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as worker:
            await worker.finished()

    threading.Thread(target=end_with_driver, daemon=True).start()
    try:
        asyncio.run(serve())
    finally:
        os._exit(1)


if __name__ == "__main__":
    supervise(*map(int, sys.argv[1:]))
