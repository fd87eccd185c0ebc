"""`kind: slurm`, on a real Slurm of one node."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.commands import Command
from tests.corpora import write_photos
from tests.deploy.namespace import namespace
from tests.support import program, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd.log
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MailProg=/bin/true
MessageTimeout=60
KillWait=2
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=closed Nodes=localhost State=DOWN
"""


class Slurm:
    def __init__(self, inside, home):
        self.inside, self.environment = inside, {"SLURM_CONF": f"{home}/slurm.conf"}

    def __call__(self, *command):
        return self.inside.run(*command, env=os.environ | self.environment).stdout.split()

    def jobs(self, folder):
        """The states of the jobs that were submitted from a folder, by number."""
        words = self("squeue", "--noheader", "--states=all", "--format=%A %T %Z")
        rows = zip(words[::3], words[1::3], words[2::3], strict=True)
        return {int(job): state for job, state, where in rows if where == str(folder)}

    def extract(self, folder, settings, **cluster):
        write_photos(folder / "photos", 40, size=16)
        settings = {"scheduler_options": {"host": "127.0.0.1"}} | settings
        cluster |= {"kind": "slurm", "settings": settings}
        (folder / "catalog.yaml").write_text(yaml.safe_dump({"cluster": cluster}))
        arguments = "extract", "photos", "-d", "troubled", "--json"
        return Command(*arguments, cwd=folder, under=self.inside.network, **self.environment)

    def assert_nothing_is_left(self, folder):
        wait_until(lambda: not {"PENDING", "RUNNING"} & {*self.jobs(folder).values()})
        assert not keys_in(folder)


def keys_in(folder):
    return [path for path in folder.iterdir() if path.is_file() and b"PRIVATE KEY" in path.read_bytes()]


@pytest.fixture(scope="module")
def slurm():
    munged, slurmctld, slurmd, _ = map(program, ["munged", "slurmctld", "slurmd", "sbatch"])
    with tempfile.TemporaryDirectory() as home, namespace() as inside:  # a socket's path must be short
        (key := Path(home, "key")).write_bytes(os.urandom(128))
        key.chmod(0o600)
        Path(home, "slurm.conf").write_text(CONFIGURATION.format(home=home))
        files = (f"--{name}-file={home}/munge.{name}" for name in ("pid", "seed", "log"))
        inside.start(munged, "--force", f"--socket={home}/munge", f"--key-file={key}", *files).wait()
        slurm = Slurm(inside, home)
        for daemon in slurmctld, slurmd:
            inside.start(daemon, env=os.environ | slurm.environment).wait()
        wait_until(lambda: slurm("sinfo", "--noheader", "--partition=main", "--format=%T") == ["idle"])
        yield slurm


def test_a_job_of_two_workers_does_the_work_over_tls_and_is_cancelled(slurm, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_LOGGING__DISTRIBUTED", "info")  # importing the flows turns it down
    run = slurm.extract(tmp_path, {"cores": 2, "processes": 2}, workers=2)
    assert run.json()["computed"] == 120
    slurm.assert_nothing_is_left(tmp_path)
    [job] = slurm.jobs(tmp_path)
    assert "tls://127.0.0.1" in (tmp_path / f"slurm-{job}.out").read_text()


def test_a_rejected_job_ends_the_run_with_slurms_message(slurm, tmp_path):
    error = slurm.extract(tmp_path, {"queue": "absent"}).finish(1).err
    assert "invalid partition specified: absent" in error.splitlines()[-1]
    slurm.assert_nothing_is_left(tmp_path)


def test_jobs_that_give_no_worker_are_tried_three_times(slurm, tmp_path):
    error = slurm.extract(tmp_path, {"python": "/absent"}, stall_timeout=2).finish(1).err
    assert (
        f"3 Slurm jobs ended before any batch was done, the last being job {max(slurm.jobs(tmp_path))};"
        in error
    )


def test_a_job_that_waits_in_the_queue_for_too_long_is_cancelled(slurm, tmp_path):
    error = slurm.extract(tmp_path, {"queue": "closed"}, queue_timeout=1).finish(1).err
    assert "no worker joined the Dask scheduler within 1 s" in error
    assert [*slurm.jobs(tmp_path).values()] == ["CANCELLED"]


def test_a_terminated_run_cancels_its_jobs_and_never_had_a_key_in_its_folder(slurm, tmp_path):
    run = slurm.extract(tmp_path, {"queue": "closed"})
    assert any("Waiting for a worker" in line for line in run.process.stderr)
    assert not keys_in(tmp_path)
    run.process.send_signal(signal.SIGTERM)
    run.finish(128 + signal.SIGTERM)
    assert [*slurm.jobs(tmp_path).values()] == ["CANCELLED"]


def test_workers_that_reach_their_walltime_are_replaced(slurm, tmp_path):
    # The first job stays in its first batch until Slurm ends it.
    prologue = ["mkdir first && export TROUBLED_SECONDS=600"]
    run = slurm.extract(tmp_path, {"walltime": "00:05:00", "job_script_prologue": prologue})
    assert any(" of 120 after" in line for line in run.process.stderr)
    [first] = slurm.jobs(tmp_path)
    slurm("scontrol", "update", f"JobId={first}", "EndTime=now+1")  # a walltime is a minute at least
    assert run.json()["computed"] == 120
    slurm.assert_nothing_is_left(tmp_path)
    jobs = slurm.jobs(tmp_path)
    assert (jobs[first], len(jobs)) == ("TIMEOUT", 2)
