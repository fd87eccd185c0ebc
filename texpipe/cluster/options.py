"""Where the work runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    kind: Literal["local", "slurm", "kubernetes"] = "local"  # what to start when there is no scheduler
    scheduler: str | None = None  # the address of a running scheduler
    workers: int | None = None  # by default one for each core
    memory_limit: str | None = None  # for each worker, as in 1GB
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # for SLURMCluster or KubeCluster
