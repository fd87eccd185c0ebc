"""One run at a time for each store, so that overlapping runs do not compute the same features."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx
from prefect.client.orchestration import get_client
from prefect.concurrency.asyncio import ConcurrencySlotAcquisitionError
from prefect.concurrency.sync import concurrency
from prefect.exceptions import ObjectAlreadyExists

from texpipe.orchestration.monitor import FlowMonitor

# A killed run frees its store after this long. It is the shortest lease that Prefect grants.
_LEASE_SECONDS = 60


def limit_name(store: str) -> str:
    return f"texpipe-store-{hashlib.sha256(store.encode(errors='surrogateescape')).hexdigest()[:16]}"


@contextmanager
def turn_at(store: str, monitor: FlowMonitor) -> Iterator[None]:
    name = limit_name(store)
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.upsert_global_concurrency_limit_by_name(name, 1)

    with ExitStack() as stack:

        def take() -> bool:
            try:
                stack.enter_context(concurrency(name, max_retries=0, lease_duration=_LEASE_SECONDS))
            except ConcurrencySlotAcquisitionError as error:
                cause = error.__cause__
                if isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code == 423:
                    return False
                raise
            return True

        if not take():
            monitor.note(f"Waiting for another run to finish with {store}")
            # Prefect's own waiting sleeps for half a minute at a time, and cannot be cancelled meanwhile.
            while not take():
                monitor.stop_if_cancelled()
                time.sleep(2)
        yield
