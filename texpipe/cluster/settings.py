"""Dask settings for the scheduler and workers that texpipe starts."""

from texpipe.cluster.options import Timeouts

# Each end of a connection would keep its last thousand messages, and one that holds a batch nears a megabyte.
SHORT_LOGS = {"distributed.admin.low-level-log-length": 8}

LOCAL_SETTINGS = {
    **SHORT_LOGS,
    # A batch that kills its worker is split by texpipe, which is quicker than letting it kill three more.
    "distributed.scheduler.allowed-failures": 0,
    # Nothing is served over HTTP, so these need not be imported.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The sampling profiler takes the GIL from the task's thread a hundred times a second.
    "distributed.worker.profile.enabled": False,
    # So does the check for a stalled event loop, fifty times a second.
    "distributed.admin.tick.interval": "1s",
}


def scheduler_settings(timeouts: Timeouts) -> dict[str, object]:
    # texpipe looks for silent workers itself, and spares those that compute. This is only the last resort.
    return {"distributed.scheduler.worker-ttl": f"{2 * max(timeouts.stall, timeouts.batch):.0f}s"}
