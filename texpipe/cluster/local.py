"""Worker processes on this machine, from the driver's side.

Dask's nannies run the user's script again in each worker, import everything once per worker, and can outlive
a killed driver. These workers are forked from one supervisor, and end when the driver's pipe closes.
"""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress

from texpipe.cluster.options import ONE_ARENA, Timeouts
from texpipe.errors import TexpipeError

# Dask runs one task in each worker, and the supervisor must have no other thread when it forks.
_ONE_THREAD = {
    **dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
    ),
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


class LocalWorkers:
    """Starts importing at once, beside the driver's own start-up; `attach` then names the scheduler."""

    def __init__(self, count: int, memory_limit: int, timeouts: Timeouts) -> None:
        self.arguments = [str(value) for value in (count, memory_limit, timeouts.stall, timeouts.batch)]
        self.key = secrets.token_bytes(32)  # it leaves this process only through the supervisor's pipe
        self.address: str | None = None
        self._stall = timeouts.stall
        self._stopped: float | None = None  # since when the supervisor has been suspended
        self.process = self._start()

    def attach(self, address: str) -> None:
        self.address = address
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # `keep_alive` deals with a dead supervisor
            self.process.stdin.write(f"{address} {self.key.hex()}\n".encode())

    def keep_alive(self) -> None:
        status = self.process.poll()
        if status is None and os.waitid(
            os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        ):
            self._stopped = self._stopped or time.monotonic()
            if time.monotonic() > self._stopped + self._stall:
                status = -signal.SIGSTOP
        else:
            self._stopped = None
        if status is None or self.address is None:
            return
        if status >= 0:
            raise TexpipeError(f"the local workers could not run (exit status {status})")
        self.stop()
        self.process = self._start()
        self.attach(self.address)

    def stop(self) -> None:
        # Workers hold nothing that is not either committed or garbage, so there is nothing to wait for.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def _start(self) -> subprocess.Popen[bytes]:
        search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "texpipe.cluster.supervisor", *self.arguments],
            env=ONE_ARENA | os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the driver, which then ends this whole group
        )
