"""`kind: slurm`, with stand-ins for sbatch and scancel that run the real job scripts on this machine."""

import json
import os

from tests.orchestration.running import TEXPIPE, Process, add_images

SBATCH = """#!/bin/bash
cp "$1" job.sh
setsid bash job.sh >job.log 2>&1 &
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/bash
kill -- "-$1"
"""
CATALOG = """
cluster:
  kind: slurm
  settings:
    scheduler_options: {host: 127.0.0.1, dashboard_address: "127.0.0.1:0"}
    worker_extra_args: [--host, 127.0.0.1, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
"""


def test_workers_are_submitted_over_tls_and_cancelled_afterwards(tmp_path):
    for name, script in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    add_images(tmp_path / "images", range(4))
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with Process([TEXPIPE, "extract", "images", "-d", "lbp", "--json"], tmp_path, env) as process:
        assert process.finish() == 0, process.log()
    assert json.loads(process.output())["computed"] == 8
    assert "tls://127.0.0.1" in (tmp_path / "job.sh").read_text()
