"""Whole processes: their time on the clock, and their peak memory."""

import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

PEERS = Path(__file__).parent / "peers"
TEXPIPE = "-m", "texpipe"


class Finished(NamedTuple):
    seconds: float
    driver_bytes: int
    worker_bytes: int  # of the largest other process
    printed: str
    cpu_seconds: float = 0.0  # of all its processes, as last sampled

    @property
    def json(self) -> Any:
        return json.loads(self.printed)


def python(*arguments: object, cwd: Path) -> Finished:
    peaks: dict[int, int] = {}
    busy: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, stdout=out, stderr=log)
        ended = ThreadPoolExecutor(1).submit(process.wait)
        while not wait([ended], 0.25).done:
            with suppress(psutil.Error, OSError, TypeError):
                for pid in process.pid, *(each.pid for each in psutil.Process(process.pid).children(True)):
                    busy[pid] = sum(psutil.Process(pid).cpu_times()[:2])
                    peaks[pid] = 1024 * int(
                        re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
                    )
        seconds = time.perf_counter() - start
        out.seek(0)
        log.seek(0)
        if process.wait():
            raise RuntimeError(f"{arguments} failed:\n{log.read()}")
        return Finished(
            seconds, peaks.pop(process.pid, 0), max(peaks.values(), default=0), out.read(), sum(busy.values())
        )


def texpipe(*arguments: object, cwd: Path) -> Finished:
    return python(*TEXPIPE, *arguments, cwd=cwd)


def fresh(*arguments: object) -> Finished:
    """A Python process in an empty folder, so with an empty store."""
    with tempfile.TemporaryDirectory() as folder:
        return python(*arguments, cwd=Path(folder))


class Cost(NamedTuple):
    """A piece of work that has no peer."""

    work: str
    run: Finished
    remark: str = ""
