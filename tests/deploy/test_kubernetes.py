"""The pods' commands, run as local processes. No Kubernetes cluster takes part."""

import json
import os
import sys
import sysconfig
import threading
from subprocess import DEVNULL

import pytest
import yaml
from dask_kubernetes.operator import KubeCluster
from dask_kubernetes.operator.controller.controller import build_worker_deployment_spec
from kubernetes_validate import validate

from tests.deploy.namespace import namespace
from tests.support import ROOT
from texpipe import TexpipeError
from texpipe.cluster import kubernetes
from texpipe.cluster.connect import open_cluster
from texpipe.cluster.options import ClusterOptions

ADDRESS = "tcp://127.0.0.1:8786"
LOOK = f"""
import json, urllib.request
from distributed import Client
with Client("{ADDRESS}", timeout=120) as client:
    client.wait_for_workers(1, timeout=120)
    [worker] = client.scheduler_info()["workers"].values()
    print(json.dumps([worker["nthreads"], worker["memory_limit"], client.submit(abs, -7).result()]))
urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open("http://127.0.0.1:8787/health")
"""


def containers(**options):
    """The scheduler's, and a worker's as the operator completes it."""
    spec = kubernetes.cluster_spec(ClusterOptions(kind="kubernetes", **options))["spec"]
    worker = build_worker_deployment_spec(
        worker_group_name="default",
        namespace="default",
        cluster_name="texpipe",
        uuid="1",
        pod_spec=spec["worker"]["spec"],
        annotations={},
        labels={},
    )
    validate(worker, "1.36", strict=True)
    return spec["scheduler"]["spec"]["containers"][0], worker["spec"]["template"]["spec"]["containers"][0]


def start(inside, container):
    variables = {entry["name"]: entry["value"] for entry in container.get("env", [])}
    words = [word.replace("texpipe-scheduler", "127.0.0.1") for word in container["args"]]
    for name, value in variables.items():
        words = [word.replace(f"$({name})", value) for word in words]
    if "DASK_SCHEDULER_ADDRESS" in variables:
        variables["DASK_SCHEDULER_ADDRESS"] = ADDRESS  # in place of the service's name
    path = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    return inside.start(*words, env=os.environ | variables | path, stderr=DEVNULL)


def recipe_containers():
    documents = yaml.safe_load_all((ROOT / "deploy/kubernetes/texpipe.yaml").read_text())
    return [
        each["spec"]["template"]["spec"]["containers"][0]
        for each in documents
        if each["kind"] == "Deployment"
    ][:2]


@pytest.mark.parametrize("pods", [containers, recipe_containers])
def test_the_pods_commands_give_a_cluster_with_one_thread_and_a_limit(pods):
    with namespace() as inside:
        servers = [start(inside, container) for container in pods()]
        seen = inside.run(sys.executable, "-c", LOOK)
        assert seen.returncode == 0, seen.stderr
        assert json.loads(seen.stdout) == [1, 1_800_000_000, 7]
    for server in servers:
        server.wait()


@pytest.mark.parametrize(
    ("options", "limit", "own"),
    [
        ({}, "2000000000", 1_800_000_000),
        ({"memory_limit": "1GB"}, "1000000000", 900_000_000),
        ({"settings": {"resources": {"limits": {"memory": "10Gi"}}}}, "10Gi", 9 << 30),
        ({"settings": {"resources": {"requests": {"memory": "5G"}}}}, "5000000000", 4_500_000_000),
    ],
)
def test_every_pod_has_a_memory_limit_and_its_worker_a_lower_one(options, limit, own):
    scheduler, worker = containers(**options)
    assert [pod["resources"]["limits"]["memory"] for pod in (scheduler, worker)] == [limit, limit]
    assert f"--memory-limit {own} " in " ".join(worker["args"])


def test_dask_kubernetes_takes_the_spec_and_a_start_that_hangs_is_given_up(monkeypatch):
    made, released = [], threading.Event()

    def never_starts(self, *_arguments):  # in place of every call to the API server
        self.shutdown_on_close = False
        self._loop_runner.stop()
        made.append(self)
        released.wait()

    monkeypatch.setattr(KubeCluster, "sync", never_starts)
    settings = {"name": "lab", "image": "texpipe:1", "env": {"A": 1}, "namespace": "imaging"}
    options = ClusterOptions(kind="kubernetes", workers=5, queue_timeout=2, settings=settings)
    with pytest.raises(TexpipeError, match="pod did not start within 2 s"), open_cluster(options) as cluster:
        cluster.wait_for_a_worker(lambda: None)
    released.set()
    [pods] = made
    worker = pods._custom_cluster_spec["spec"]["worker"]
    [container] = worker["spec"]["containers"]
    assert (pods.name, pods.namespace, worker["replicas"], container["image"]) == (
        "lab",
        "imaging",
        5,
        "texpipe:1",
    )
    assert {"name": "A", "value": "1"} in container["env"]
