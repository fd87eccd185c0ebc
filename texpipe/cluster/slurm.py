"""Workers as Slurm jobs. dask-jobqueue writes their script, but reports no refusal and replaces no job."""

import math
import os
import re
import shlex
import subprocess
import time
from contextlib import suppress
from typing import Any

import dask
from dask_jobqueue import SLURMCluster
from distributed import Security

from texpipe.cluster.options import JOB_MEMORY, MALLOC, ClusterOptions
from texpipe.cluster.settings import scheduler_settings
from texpipe.cluster.tls import Certificates
from texpipe.errors import TexpipeError

POLL_SECONDS = 10  # between questions to Slurm's controller, which are asked only while a job has no worker
ROUNDS = 3  # of jobs that end with no batch done, before no more are submitted
START_STALLS = 10  # how many stall timeouts a running job may take to give a worker
_DASHBOARD = "127.0.0.1:0"  # Dask's own default listens on every interface


class _Cluster(SLURMCluster):  # type: ignore[misc]
    def _get_worker_security(self, security: Any) -> None:
        """Write no key into the current folder, where a killed run would leave it."""


class SlurmJobs:
    """A scheduler in this process, and a steady number of jobs that join it."""

    def __init__(self, options: ClusterOptions) -> None:
        # One single-threaded process for each job, and TLS, since the scheduler faces the network.
        settings: dict[str, Any] = {
            "cores": 1,
            "memory": options.memory_limit or JOB_MEMORY,
            "security": True,
        }
        settings |= options.settings
        if settings["security"] is True:
            settings["security"] = Certificates.temporary()  # type: ignore[no-untyped-call]
        settings["scheduler_options"] = {"dashboard_address": _DASHBOARD} | settings.get(
            "scheduler_options", {}
        )
        with dask.config.set(scheduler_settings(options.timeouts)):
            self.cluster = _Cluster(n_workers=0, **settings)
        self._script = _script(self.cluster.job_script(), self.cluster.security)
        self._count = math.ceil((options.workers or 1) / self.cluster._dummy_job.worker_processes)
        self._seconds = options.timeouts.stall
        self._jobs: dict[str, float] = {}  # each with the time since which it has run without a worker
        self._asked = -math.inf
        self._in_vain = 0  # jobs that have ended since a task last did
        self._last_ended = ""

    def start(self) -> None:
        while len(self._jobs) < self._count:
            reply = self._run("sbatch", "--parsable", script=self._script)
            if not (job := re.search(r"^\d+", reply, re.MULTILINE)):
                raise TexpipeError(f"sbatch gave no job's number, but {reply!r}")
            self._jobs[job[0]] = math.inf

    def stop(self) -> None:
        if self._jobs:
            with suppress(TexpipeError):  # workers also end by themselves, a minute after their scheduler
                self._run("scancel", *self._jobs)
            self._jobs.clear()

    def made_progress(self) -> None:
        self._in_vain = 0

    def keep_alive(self, workers: set[str]) -> None:
        """Replace the jobs that have ended. `workers` are the names of those that the scheduler has."""
        working = {name.split("-")[1] for name in workers if name.startswith("texpipe-")} & self._jobs.keys()
        self._jobs |= dict.fromkeys(working, math.inf)
        if len(working) == self._count or time.monotonic() < self._asked + min(POLL_SECONDS, self._seconds):
            return
        with suppress(TexpipeError):  # a controller that is restarting; the queue timeout bounds this
            self._forget_ended(working)
        self._asked = time.monotonic()
        try:
            if self._in_vain >= ROUNDS * self._count:
                raise TexpipeError(
                    f"{self._in_vain} Slurm jobs ended before any batch was done, the last being job "
                    f"{self._last_ended}; read its log, and check the walltime and memory in cluster.settings"
                )
            self.start()
        except TexpipeError:
            if not self._jobs:  # the others can carry on
                raise

    def _forget_ended(self, working: set[str]) -> None:
        listed = self._run("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%A %T")
        states, now = dict(re.findall(r"^(\d+) (\w+)$", listed, re.MULTILINE)), time.monotonic()
        for job in sorted(self._jobs.keys() - working, key=int):
            self._jobs[job] = min(self._jobs[job], now) if states.get(job) == "RUNNING" else math.inf
            if is_stuck := now - self._jobs[job] > START_STALLS * self._seconds:
                self._run("scancel", job)
            if is_stuck or states.get(job, "COMPLETING") == "COMPLETING":
                del self._jobs[job]
                self._in_vain, self._last_ended = self._in_vain + 1, job

    def _run(self, *command: str, script: str = "") -> str:
        # A user's defaults for squeue could hide the jobs.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        seconds = max(self._seconds, 30)  # Slurm's own clients wait up to 10 s for each message
        try:
            done = subprocess.run(
                command, input=script, capture_output=True, text=True, timeout=seconds, env=environment
            )
        except FileNotFoundError:
            raise TexpipeError(f"{command[0]} is not on PATH; run this where jobs can be submitted") from None
        except subprocess.TimeoutExpired:
            raise TexpipeError(f"{command[0]} did not answer within {seconds:g} s") from None
        if done.returncode:
            raise TexpipeError(
                f"Slurm refused: {'; '.join((done.stderr or done.stdout).strip().splitlines())}"
            )
        return done.stdout


def _script(template: str, security: Security) -> str:
    """The script with the workers' keys in it. It is piped to sbatch, so only Slurm ever stores them."""
    head, _, command = template.strip().rpartition("\n")
    lines = [head, "set +x", *(f'export {name}="${{{name}:-{value}}}"' for name, value in MALLOC.items())]
    tls = security.get_tls_config_for_role("worker")
    for name, key in ("CA_FILE", "ca_file"), ("WORKER__CERT", "cert"), ("WORKER__KEY", "key"):
        if tls[key]:
            lines.append(f"export DASK_DISTRIBUTED__COMM__TLS__{name}={shlex.quote(tls[key])}")
    return "\n".join([*lines, command.replace("dummy-name", '"texpipe-$SLURM_JOB_ID"'), ""])
