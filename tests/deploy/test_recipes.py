"""Containers and batch queues cannot be assumed, so each recipe is checked by its own tool."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml
from dask_jobqueue.slurm import SLURMJob

from tests.support import ROOT, program
from texpipe.catalog.load import load_catalog

DEPLOY = ROOT / "deploy"
SCRIPTS = Path(sysconfig.get_path("scripts"))
VARIABLES = {"POSTGRES_PASSWORD": "a", "PREFECT_PASSWORD": "b", "MINIO_PASSWORD": "c", "IMAGES": "/photos"}


def passes(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose(variables):
    folder = DEPLOY / "compose"
    command = [program("docker-compose"), "--env-file", ".env.example", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)


def test_the_dockerfile_is_clean_and_copies_files_that_exist():
    passes(SCRIPTS / "hadolint", DEPLOY / "Dockerfile")
    lines = [line.split() for line in (DEPLOY / "Dockerfile").read_text().splitlines()]
    sources = [
        name for line in lines if line[:1] == ["COPY"] and "--from" not in line[1] for name in line[1:-1]
    ]
    allowed = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    assert [name for name in sources if (ROOT / name).exists() and f"!{name}" in allowed] == sources


def test_compose_publishes_only_protected_ports_and_only_on_loopback():
    services = json.loads(compose(VARIABLES).stdout)["services"]
    published = {(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])}
    assert published == {("prefect", "127.0.0.1"), ("minio", "127.0.0.1")}


def test_one_service_builds_the_image_and_none_pulls_it():
    services = json.loads(compose(VARIABLES).stdout)["services"]
    own = [service for service in services.values() if service["image"] == "texpipe"]
    assert sorted("build" in service for service in own) == [False, False, False, True]
    assert {service["pull_policy"] for service in own} == {"never"}


@pytest.mark.parametrize("missing", VARIABLES)
def test_compose_has_no_default_passwords(missing):
    done = compose(VARIABLES | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_the_kubernetes_manifests_fit_the_api_schemas():
    manifests = DEPLOY / "kubernetes" / "texpipe.yaml"
    output = passes(SCRIPTS / "kubernetes-validate", "--strict", manifests)
    assert output.count(" passed ") == len(list(yaml.safe_load_all(manifests.read_text())))


@pytest.mark.parametrize("folder", ["compose", "kubernetes"])
def test_a_recipes_catalog_names_its_scheduler(folder):
    assert load_catalog(DEPLOY / folder / "catalog.yaml").cluster.scheduler.endswith("scheduler:8786")


def test_the_slurm_recipe_makes_sound_job_scripts():
    settings = load_catalog(DEPLOY / "slurm" / "catalog.yaml").cluster.settings
    script = SLURMJob("tcp://127.0.0.1:8786", name="worker", **settings).job_script()
    assert "#SBATCH -t 04:00:00" in script
    assert "--nthreads 1 " in script
    passes(program("shellcheck"), "-", DEPLOY / "slurm" / "driver.sbatch", input=script)
