"""Where the work runs, and how long it may take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from texpipe.errors import InputError
from texpipe.stalls import STALL_SECONDS

BATCH_SECONDS = 3600.0
QUEUE_SECONDS = {"local": 120.0, "kubernetes": 1800.0, "slurm": 86400.0}
# Each task has a new thread, and glibc would let up to eight for each core keep a batch's worth of memory.
ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}
# Without these, glibc returns each temporary array to the system, which halves the speed.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"} | ONE_ARENA
JOB_MEMORY = "2GB"  # of a Slurm job or a pod


class Timeouts(NamedTuple):
    """In seconds."""

    stall: float  # for a read with no data, and a worker or scheduler with no sign of life
    batch: float  # for computing between two reads
    queue: float  # for a run with no worker


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    kind: Literal["local", "slurm", "kubernetes"] = "local"  # what to start when there is no scheduler
    scheduler: str | None = None  # the address of a running scheduler
    workers: int | None = None  # by default one for each core
    memory_limit: str | None = None  # for each worker, as in 1GB
    stall_timeout: str | float | None = None  # as in 90s or 5m
    batch_timeout: str | float | None = None
    queue_timeout: str | float | None = None
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # for SLURMCluster or KubeCluster

    @property
    def timeouts(self) -> Timeouts:
        return Timeouts(
            _seconds("stall", self.stall_timeout, STALL_SECONDS),
            _seconds("batch", self.batch_timeout, BATCH_SECONDS),
            _seconds("queue", self.queue_timeout, QUEUE_SECONDS[self.kind]),
        )

    @property
    def memory_bytes(self) -> int:
        """0 if there is no limit."""
        if self.memory_limit is None:
            return 0
        from dask.utils import parse_bytes

        try:
            size = parse_bytes(self.memory_limit)
        except ValueError:
            size = 0
        if size < 400e6:
            raise InputError(
                f"memory limit {self.memory_limit!r}: expected a size of at least 400MB, as in 1GB"
            )
        return size


def _seconds(name: str, given: str | float | None, default: float) -> float:
    if given is None:
        return default
    from dask.utils import parse_timedelta

    try:
        seconds = float(parse_timedelta(given))
    except ValueError, KeyError, IndexError, OverflowError:
        seconds = math.nan
    if not 1 <= seconds <= 30 * 86400:
        raise InputError(f"{name} timeout {given!r}: expected a time from 1s to 30d, as in 90s, 5m or 2h")
    return seconds
