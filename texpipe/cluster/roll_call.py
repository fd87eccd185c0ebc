"""Noticing workers on other machines that have gone silent. Dask itself takes up to ten minutes."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from texpipe.cluster.options import Timeouts

if TYPE_CHECKING:
    from distributed import Client

# A computation that holds the GIL silences its worker too, so a task gets this much longer at each new try.
PATIENCE = 4
_KILL_SECONDS = 15


def ask(client: Client, seconds: float, question: str, **arguments: Any) -> Any:
    """The scheduler's answer, or `TimeoutError`."""
    return client.sync(getattr(client.scheduler, question), callback_timeout=seconds, **arguments)


def begin[T](client: Client, request: Callable[[], Awaitable[T]]) -> Future[T]:
    """Make a call to Dask without waiting for it."""

    async def on_dasks_loop() -> T:  # where its calls give coroutines
        return await request()

    return asyncio.run_coroutine_threadsafe(on_dasks_loop(), client.loop.asyncio_loop)  # type: ignore[union-attr]


class RollCall:
    def __init__(self, timeouts: Timeouts) -> None:
        self.names: set[str] = set()  # of the workers at the last call
        self._timeouts = timeouts
        self._step = min(5.0, timeouts.stall / 4)
        self._called = -math.inf
        self._heard: dict[str, tuple[float, float]] = {}  # a worker's last heartbeat, and the silence since
        self._silenced = Counter[str]()  # how many workers each task has been taken from

    def take(self, client: Client) -> bool:
        """Restart silent workers, which sends their tasks elsewhere. False if it is too soon to ask again."""
        if time.monotonic() < self._called + self._step:
            return False
        stall, before = self._timeouts.stall, self._heard
        workers = ask(client, stall, "identity", n_workers=-1)["workers"]
        self._called, self._heard = time.monotonic(), {}
        self.names = {str(worker["name"]) for worker in workers.values()}
        for address, worker in workers.items():
            # Calls are counted, not the clock: the scheduler has another, and the driver may be suspended.
            beat, silence = before.get(address, (None, 0.0))
            silence = silence + self._step if beat == worker["last_seen"] else 0.0
            self._heard[address] = worker["last_seen"], silence
        # In a large cluster, heartbeats are seconds apart.
        limit = max(stall, len(workers) / 20)
        if silent := {address: silence for address, (_, silence) in self._heard.items() if silence >= limit}:
            self._restart(client, silent, limit)
        return True

    def _restart(self, client: Client, silent: dict[str, float], limit: float) -> None:
        processing = ask(client, limit, "processing")
        for address in silent.keys() & processing.keys():
            own = [key for key in processing[address] if key in client.futures]
            if processing[address] and not own:
                continue  # it works for another user of the scheduler
            if silent[address] >= limit * PATIENCE ** max((self._silenced[key] for key in own), default=0):
                self._silenced.update(own)
                self._heard[address] = self._heard[address][0], -_KILL_SECONDS
                restart = partial(
                    client.scheduler.restart_workers,  # type: ignore[union-attr]
                    workers=[address],
                    timeout=_KILL_SECONDS,
                    wait_for_workers=False,
                    on_error="return",
                    stimulus_id=f"texpipe-silent-{time.time()}",
                )
                begin(client, restart)
