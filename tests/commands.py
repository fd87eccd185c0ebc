"""Running the real command line."""

import json
import os
import subprocess
import sys
import uuid

import psutil

from tests.support import ROOT, wait_until

PLUGIN = ROOT / "tests" / "plugin"


class Command:
    """A texpipe process. It and all that it starts carry a mark, so that strays can be found."""

    def __init__(self, *arguments, cwd, under=(), **environment):
        self.mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [*under, sys.executable, "-m", "texpipe", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": str(PLUGIN), "TEST_MARK": self.mark} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def processes(self):
        found = psutil.process_iter(["environ", "status"])
        return [p for p in found if (p.info["environ"] or {}).get("TEST_MARK") == self.mark]

    def finish(self, status=0):
        self.out, self.err = self.process.communicate(timeout=300)
        wait_until(lambda: not self.processes(), 10)
        assert "Traceback" not in self.err, self.err
        assert self.process.returncode == status, self.err
        return self

    def json(self, status=0):
        return json.loads(self.finish(status).out)
