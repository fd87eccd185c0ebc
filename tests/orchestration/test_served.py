"""Flows on a real Prefect server, which `texpipe serve` started."""

import json
import re
import shutil
import signal
import sys

import httpx
import numpy as np
import psutil
import pytest

from tests.corpora import save, texture
from tests.datasets.samples import outex_suite
from tests.orchestration.running import PREFECT, TEXPIPE, Api, Process, add_images, environment
from tests.support import ROOT, wait_until

CATALOG = """
cluster: {workers: 1}
datasets:
  growing: growing
experiments:
  accuracy: {dataset: growing, descriptors: lbp, protocols: "kfold:k=2"}
schedules:
  often: {flow: refresh, interval: 5s, dataset: growing, descriptors: lbp}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One `texpipe serve` for all these tests, because Prefect is slow to start."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "catalog.yaml").write_text(CATALOG)
    add_images(folder / "growing", range(4))
    with Process([TEXPIPE, "serve", "--port", "0"], folder, environment(folder)) as process:
        url = wait_until(lambda: re.search(r"on (http\S+);", process.log()), 180)[1]
        yield Api(url, folder, process)
        process.send_signal(signal.SIGTERM)
        assert process.finish() == 0, process.log()


def test_a_schedule_computes_only_the_images_added_since_its_last_firing(served):
    def summaries():
        assert not served.runs("FAILED", "CRASHED", deployments=often), served.process.log()
        return [served.summary(run).splitlines()[-1] for run in served.runs("COMPLETED", deployments=often)]

    often = {"name": {"any_": ["often"]}}
    assert wait_until(summaries, 180)[0] == "| 8 | 0 | 0 |"
    # Moved in at once, so that no firing can see half of them.
    add_images(served.folder / "new", range(4, 7))
    (served.folder / "new" / "rough").rename(served.folder / "growing" / "rough" / "new")
    later = wait_until(lambda: set(summaries()[1:]) - {"| 0 | 8 | 0 |"}, 120)
    assert later <= {"| 3 | 8 | 0 |", "| 0 | 11 | 0 |"}
    assert "| 3 | 8 | 0 |" in later

    first = served.runs("COMPLETED", deployments=often)[0]
    assert {"read images", "describe images", "verify objects", "merge segments"} <= {
        run["name"] for run in served.parts("task_runs", first)
    }
    assert 100 in [part["data"] for part in served.parts("artifacts", first) if part["type"] == "progress"]
    assert "computed 8, reused 0, failed 0" in [log["message"] for log in served.parts("logs", first)]
    served.request("POST", f"deployments/{first['deployment_id']}/pause_deployment")


def test_the_server_needs_its_password_and_listens_on_loopback_only(served):
    assert httpx.post(f"{served.url}/flows/filter").status_code == 401
    assert (served.folder / ".texpipe-server" / "password").stat().st_mode & 0o077 == 0
    origin = {"Origin": "https://example.com"}
    assert "access-control-allow-origin" not in httpx.get(f"{served.url}/health", headers=origin).headers
    pids = {process.pid for process in served.process.family()}
    listening = [each for each in psutil.net_connections() if each.pid in pids and each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_prefect_yaml_deploys_to_a_process_pool_whose_run_fails_when_accuracy_drops(served, tmp_path):
    shutil.copytree(ROOT / "flows", tmp_path / "flows")
    add_images(tmp_path / "images", range(4))
    (tmp_path / "catalog.yaml").write_text(
        "cluster: {workers: 1}\n"
        "experiments: {outex: {dataset: images, descriptors: lbp, protocols: 'kfold:k=2'}}"
    )
    # Through the API, because `prefect work-pool create` calls GitHub.
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    served.request(
        "POST", "work_pools/", {"name": "texpipe", "type": "process", "base_job_template": template}
    )
    env = served.environment | {"TEXPIPE_HOME": str(tmp_path)}
    deploy = [PREFECT, "--no-prompt", "deploy", "--all", "--prefect-file", ROOT / "deploy" / "prefect.yaml"]
    with Process(deploy, tmp_path, env) as process:
        assert process.finish() == 0, process.output() + process.log()
    pool = {"work_pools": {"name": {"any_": ["texpipe"]}}}
    deployed = {each["name"]: each["id"] for each in served.request("POST", "deployments/filter", pool)}
    assert deployed.keys() == {"nightly-features", "weekly-accuracy", "new-images", "jslqp-paper"}

    def run():
        created = served.request("POST", f"deployments/{deployed['weekly-accuracy']}/create_flow_run", {})
        with Process(
            [PREFECT, "worker", "start", "--pool", "texpipe", "--run-once"], tmp_path, env
        ) as worker:
            worker.finish()
        return served.request("GET", f"flow_runs/{created['id']}")

    first = run()
    assert first["state_type"] == "COMPLETED", first["state"]["message"]
    assert "| lbp | 100.00" in served.summary(first)
    for number in (0, 1):
        (tmp_path / "images" / "rough" / f"{number}.png").rename(
            tmp_path / "images" / "streaked" / f"x{number}.png"
        )
    second = run()
    assert second["state_type"] == "FAILED"
    assert "fell from 100.00%" in second["state"]["message"]
    assert len(list(tmp_path.glob("texpipe-reports/*/report.html"))) == 2


PREDICTING = """
import texpipe
from flows.prediction import prediction

texpipe.train("known", "lbp", workers=1).save("parts.model")
print(prediction("parts.model", "inbox", "decided", max_unknown=0.1)["rows"])
"""


def test_the_prediction_flow_keeps_its_rows_and_fails_when_too_many_are_unknown(served, tmp_path):
    add_images(tmp_path / "known", range(6))
    shutil.copytree(tmp_path / "known" / "rough", tmp_path / "inbox")
    save(tmp_path / "inbox" / "strange.png", (np.indices((48, 48)).sum(0) // 3 % 2 * 200).astype(np.uint8))
    (tmp_path / "catalog.yaml").write_text("cluster: {workers: 1}\ndatasets: {inbox: inbox}")
    env = served.environment | {"PYTHONPATH": str(ROOT)}
    with Process([sys.executable, "-c", PREDICTING], tmp_path, env) as process:
        assert process.finish() == 1, process.log()
    [run] = served.runs("FAILED", flows={"name": {"any_": ["texpipe-prediction"]}})
    assert "1 of 7 new rows are unknown, and max_unknown is 0.1" in run["state"]["message"]
    assert "7 images predicted" in served.summary(run)
    [written] = (tmp_path / "decided").glob("*.csv")
    assert [line.split(",")[0] for line in written.read_text().splitlines() if ",true," in line] == [
        '"strange.png"'
    ]


def test_the_outex_headline_figures_hold_through_the_flow(served, outex, tmp_path):
    command = [TEXPIPE, "run", "outex", "--catalog", ROOT / "catalog.yaml", "--json"]
    command += ["--store", "store", "--report", "report"]
    with Process(command, tmp_path, served.environment | {"TEXPIPE_CORPORA": str(outex.parent)}) as process:
        assert process.finish() == 0, process.log()
    measured = {
        (row["descriptor"], row["problem"]): row["accuracy"]
        for row in json.loads(process.output())["results"]
    }
    floors = {("ambp", "000"): 97.7, ("ambp", "001"): 96.0, ("jslqp", "000"): 98.8, ("jslqp", "001"): 99.1}
    assert {key: measured[key] for key in floors if measured[key] < floors[key]} == {}


ENDLESS = """
import os, time
from dataclasses import dataclass
from texpipe.descriptors.patterns.lbp import Lbp

@dataclass(frozen=True, kw_only=True)
class Endless(Lbp):
    name = "endless"

    def tally(self, *arguments):
        open(os.environ["STARTED"], "w").close()
        time.sleep(600)
"""


@pytest.fixture
def endless(tmp_path):
    """The environment of a project whose one experiment never ends, thanks to a plug-in descriptor."""
    (tmp_path / "endless.py").write_text(ENDLESS)
    (tmp_path / "endless-1.dist-info").mkdir()
    (tmp_path / "endless-1.dist-info" / "METADATA").write_text("Name: endless\nVersion: 1\n")
    (tmp_path / "endless-1.dist-info" / "entry_points.txt").write_text(
        "[texpipe.descriptors]\nendless = endless:Endless\n"
    )
    add_images(tmp_path / "images", range(4))
    (tmp_path / "catalog.yaml").write_text(
        "cluster: {workers: 1}\n"
        "experiments:\n"
        "  endless: {dataset: images, descriptors: endless}\n"
        "  quick: {dataset: images, descriptors: lbp}\n"
    )
    return {"PYTHONPATH": str(tmp_path), "STARTED": str(tmp_path / "started")}


def test_a_second_run_waits_for_the_store_until_the_first_is_cancelled(served, endless, tmp_path):
    with Process([TEXPIPE, "run", "endless"], tmp_path, served.environment | endless) as first:
        wait_until((tmp_path / "started").exists, 120)
        [run] = [run for run in served.runs("RUNNING") if run["parameters"].get("experiment") == "endless"]
        with Process([TEXPIPE, "run", "quick"], tmp_path, served.environment) as second:
            wait_until(lambda: "Waiting for another run" in second.log())
            assert "read images" not in second.log()
            served.request("POST", f"flow_runs/{run['id']}/set_state", {"state": {"type": "CANCELLING"}})
            assert first.finish() == 1
            assert second.finish() == 0, second.log()
    assert first.log().splitlines()[-1].startswith("error: the run was cancelled")
    assert "Traceback" not in first.log()
    assert served.request("GET", f"flow_runs/{run['id']}")["state_type"] == "CANCELLED"


RETRIES = """
from texpipe.errors import InputError, TransientError
from texpipe.orchestration.monitor import FlowMonitor
from texpipe.pipeline.monitor import Monitor
from prefect import flow

def work(faults):
    print("attempt")
    if faults:
        raise faults.pop()

@flow
def stages():
    monitor = FlowMonitor(Monitor())
    for faults in [TransientError("away")], [InputError("wrong")]:
        try:
            monitor.stage("work", lambda: work(faults))
            print("done")
        except InputError:
            print("failed")

stages()
"""


def test_only_transient_faults_are_retried(served, tmp_path):
    with Process([sys.executable, "-c", RETRIES], tmp_path, served.environment) as process:
        assert process.finish() == 0, process.log()
    assert process.output().split() == ["attempt", "attempt", "done", "attempt", "failed"]


REPRODUCE_THEN_REFRESH = """
from pathlib import Path
from flows.refresh import refresh
from flows.reproduction import reproduction

reproduction("jslqp", "data", only=["figure3"])
next(Path("texpipe-store/segments").rglob("*.parquet")).write_bytes(b"")
refresh("other", ["lbp"])
"""


def test_a_reproduction_publishes_its_tables_and_a_refresh_fails_on_a_damaged_store(served, tmp_path):
    images = [(texture(kind, number), kind) for kind in range(2) for number in range(4)]
    outex_suite(tmp_path / "data" / "Outex_TC_00010", images, {"000": ([0, 1, 4, 5], [2, 3, 6, 7])})
    add_images(tmp_path / "other", range(2))
    (tmp_path / "catalog.yaml").write_text("cluster: {workers: 1}\ndatasets: {other: other}")
    env = served.environment | {"PYTHONPATH": str(ROOT)}
    with Process([sys.executable, "-c", REPRODUCE_THEN_REFRESH], tmp_path, env) as process:
        process.finish()
    [reproduced] = served.runs("COMPLETED", flows={"name": {"any_": ["texpipe-reproduction"]}})
    assert "Outex TC10" in served.summary(reproduced)
    assert list(tmp_path.glob("texpipe-reports/**/report.html"))
    [refreshed] = served.runs("FAILED", flows={"name": {"any_": ["texpipe-refresh"]}})
    assert "texpipe verify --repair" in refreshed["state"]["message"]


def test_a_wrong_password_is_explained(served):
    env = served.environment | {"PREFECT_API_AUTH_STRING": "texpipe:wrong"}
    with Process([TEXPIPE, "run", "accuracy"], served.folder, env) as process:
        assert process.finish() == 1
    assert "refuses the credentials" in process.log()
