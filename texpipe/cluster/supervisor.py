"""The process that forks local Dask workers, replaces those that die or freeze, and ends with the driver."""

import asyncio
import gc
import logging
import mmap
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

import dask
import psutil

from texpipe.cluster.private import run_worker
from texpipe.cluster.settings import LOCAL_SETTINGS

# Imported once here rather than once in each worker, and again after each crash.
PRELOADED = ["zarr", "texpipe.pipeline.scan.hashing"]
DRIVER = 0  # standard input: one line with the scheduler's address and the key, then its end
STEP_SECONDS = 0.05
IDLE_SHARE = 0.03  # of a core. Threads that merely wait for the GIL use a little


@dataclass
class _Vitals:
    """A worker's signs of life. Steps are counted, not the clock, which also runs while a laptop sleeps."""

    process: psutil.Process
    pulse: mmap.mmap  # a byte that the worker sets whenever Python can run in it, and that is cleared here
    silent: float = 0.0  # seconds without a pulse
    window: float = 0.0  # of those, the seconds since `cpu` was read
    cpu: float | None = None

    def is_lost(self, memory_limit: float, stall: float, batch: float) -> bool:
        if memory_limit and self.process.memory_info().rss > memory_limit:
            return True
        if self.pulse[0]:
            self.pulse[0], self.silent, self.window, self.cpu = 0, 0.0, 0.0, None
        self.silent += STEP_SECONDS
        self.window += STEP_SECONDS
        if self.window < stall / 2:
            return False
        # A silent worker may be computing, in code that holds the GIL.
        before, self.cpu, self.window = self.cpu, sum(self.process.cpu_times()[:2]), 0.0
        is_idle = before is not None and self.cpu - before < IDLE_SHARE * stall / 2
        return is_idle or self.silent > max(stall, batch)


def supervise(count: float, memory_limit: float, stall: float, batch: float) -> None:
    for module in PRELOADED:
        import_module(module)
    dask.config.set(LOCAL_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    gc.freeze()
    address, _, key = sys.stdin.readline().strip().partition(" ")
    workers: dict[int, _Vitals] = {}
    while address and not select.select([DRIVER], [], [], STEP_SECONDS if workers else 0)[0]:
        for pid, vitals in list(workers.items()):
            if os.waitpid(pid, os.WNOHANG)[0]:
                del workers[pid]
                continue
            with suppress(psutil.Error):
                if vitals.is_lost(memory_limit, stall, batch):
                    vitals.process.kill()
        while len(workers) < count:
            pulse = mmap.mmap(-1, 1)
            if pid := os.fork():
                workers[pid] = _Vitals(psutil.Process(pid), pulse)
            else:
                _work(address, bytes.fromhex(key), pulse, min(1.0, stall / 4))
    os.killpg(0, signal.SIGKILL)


def _work(address: str, key: bytes, pulse: mmap.mmap, seconds: float) -> None:
    def beat_until_the_driver_ends() -> None:
        while not select.select([DRIVER], [], [], seconds)[0]:
            pulse[0] = 1
        os._exit(0)

    threading.Thread(target=beat_until_the_driver_ends, daemon=True).start()
    try:
        asyncio.run(run_worker(address, key))
    finally:
        os._exit(1)


if __name__ == "__main__":
    supervise(*map(float, sys.argv[1:]))
