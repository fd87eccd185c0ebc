"""A scheduler and workers as pods, through Dask's operator."""

import getpass
import os
import shlex
import uuid
from collections.abc import Mapping
from typing import Any

import dask
from dask.utils import parse_bytes
from dask_kubernetes.operator import KubeCluster, make_cluster_spec

from texpipe.cluster.options import JOB_MEMORY, MALLOC, ClusterOptions
from texpipe.cluster.settings import scheduler_settings
from texpipe.errors import TexpipeError
from texpipe.stalls import Overdue, Stalls, watched

IDLE_SECONDS = 3600  # after which the operator deletes the pods of a driver that was killed


def start_pods(options: ClusterOptions) -> Any:
    settings = {"quiet": True} | dict(options.settings)  # it would draw on standard output
    if not _setting(settings, "custom_cluster_spec"):
        settings["custom_cluster_spec"] = cluster_spec(options)
    seconds = options.timeouts.queue
    try:
        # It waits without a limit for a scheduler's pod that cannot be placed, or whose image is missing.
        return watched(lambda: KubeCluster(**settings), Stalls(), seconds)
    except Overdue:
        raise TexpipeError(
            f"the scheduler's pod did not start within {seconds:g} s; see kubectl describe pods, "
            "or raise cluster.queue_timeout"
        ) from None


def cluster_spec(options: ClusterOptions) -> dict[str, Any]:
    """dask-kubernetes's own spec names commands that distributed no longer installs, and limits nothing."""
    settings = options.settings
    resources = _resources(_setting(settings, "resources") or {}, options.memory_bytes)
    # Under the pod's limit, so that Dask restarts a worker before Kubernetes evicts the pod.
    memory = int(0.9 * _quantity(resources["limits"]["memory"]))
    command = settings.get("worker_command") or f"dask worker --nthreads 1 --memory-limit {memory}"
    name = _setting(settings, "name").format(user=getpass.getuser(), uuid=uuid.uuid4().hex[:10], **os.environ)
    idle = _setting(settings, "idle_timeout")
    spec: dict[str, Any] = make_cluster_spec(
        name=name,
        image=_setting(settings, "image"),
        n_workers=options.workers or 1,
        resources=resources,
        env=_environment(_setting(settings, "env") or {}, options),
        worker_command=shlex.split(command) if isinstance(command, str) else list(command),
        scheduler_service_type=_setting(settings, "scheduler_service_type"),
        idle_timeout=max(IDLE_SECONDS, int(options.timeouts.queue)) if idle is None else idle,
        jupyter=settings.get("jupyter", False),
    )
    [scheduler] = spec["spec"]["scheduler"]["spec"]["containers"]
    scheduler["args"][:1] = ["dask", "scheduler"]
    return spec


def _setting(settings: Mapping[str, Any], name: str) -> Any:
    return dask.config.get(f"kubernetes.{name}", None, override_with=settings.get(name))


def _resources(given: Mapping[str, Any], memory_limit: int) -> dict[str, Any]:
    requests, limits = given.get("requests", {}), given.get("limits", {})
    memory = memory_limit or max(parse_bytes(JOB_MEMORY), _quantity(requests.get("memory", 0)))
    limits = {"memory": str(memory)} | limits
    return {**given, "requests": {"cpu": limits.get("cpu", "1")} | requests, "limits": limits}


def _quantity(text: object) -> int:
    return parse_bytes(str(text))  # it reads Kubernetes's 2Gi and 500M too


def _environment(
    given: Mapping[str, Any] | list[dict[str, Any]], options: ClusterOptions
) -> list[dict[str, Any]]:
    if isinstance(given, Mapping):
        given = [{"name": name, "value": str(value)} for name, value in given.items()]
    own = MALLOC | {
        "DASK_" + key.upper().replace(".", "__").replace("-", "_"): str(value)
        for key, value in scheduler_settings(options.timeouts).items()
    }
    named = {entry["name"] for entry in given}
    return [{"name": name, "value": value} for name, value in own.items() if name not in named] + given
