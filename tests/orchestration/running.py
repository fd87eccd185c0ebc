"""Running texpipe and Prefect as a user does: as processes, watched through Prefect's REST API."""

import os
import subprocess
import sysconfig
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image

from tests.support import wait_until

TEXPIPE, PREFECT = (Path(sysconfig.get_path("scripts"), name) for name in ("texpipe", "prefect"))


def environment(home, **more):
    """Nothing of the developer's own Prefect set-up."""
    own = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    return (
        own | {"PREFECT_HOME": str(home / "prefect-home"), "PREFECT_SERVER_ANALYTICS_ENABLED": "false"} | more
    )


def add_images(folder, numbers, size=32):
    """Two classes that any descriptor tells apart: noise, and noise summed along the rows."""
    for label in ("rough", "streaked"):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            pixels = np.random.default_rng(number).integers(0, 8, (size, size), np.uint8)
            pixels = pixels.cumsum(axis=1, dtype=np.uint8) if label == "streaked" else pixels
            Image.fromarray(pixels).save(folder / label / f"{number}.png", compress_level=0)


class Process(subprocess.Popen):
    """A command whose descendants, however detached, can be found by a mark in their environment."""

    def __init__(self, command, folder, env):
        self.mark = uuid.uuid4().hex
        self.logs = [folder / f"{self.mark}.{stream}" for stream in ("out", "err")]
        with self.logs[0].open("w") as out, self.logs[1].open("w") as err:
            env = env | {"TEXPIPE_TEST_MARK": self.mark}
            super().__init__(command, cwd=folder, env=env, stdout=out, stderr=err, start_new_session=True)

    def output(self):
        return self.logs[0].read_text()

    def log(self):
        return self.logs[1].read_text()

    def family(self):
        marked = psutil.process_iter(["environ"])
        return [each for each in marked if (each.info["environ"] or {}).get("TEXPIPE_TEST_MARK") == self.mark]

    def finish(self):
        """The exit status, once nothing that it started is left."""
        self.wait(300)
        wait_until(lambda: not self.family(), 30)
        return self.returncode

    def __exit__(self, *_):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.wait()


class Api:
    def __init__(self, url, folder, process):
        self.url, self.folder, self.process = url, folder, process
        self.password = (folder / ".texpipe-server" / "password").read_text()
        self.environment = environment(folder, PREFECT_API_URL=url, PREFECT_API_AUTH_STRING=self.password)

    def request(self, method, path, body=None):
        auth = tuple(self.password.split(":"))
        # 503 means that SQLite is busy. Prefect's own client tries again too.
        for _ in range(20):
            reply = httpx.request(method, f"{self.url}/{path}", json=body, auth=auth, timeout=60)
            time.sleep(0.1)  # callers poll, and must leave the server some processor
            if reply.status_code != 503:
                break
        reply.raise_for_status()
        return reply.json() if reply.content else None

    def runs(self, *states, **filters):
        wanted = {"flow_runs": {"state": {"type": {"any_": states}}}, "sort": "START_TIME_ASC"}
        return self.request("POST", "flow_runs/filter", wanted | filters)

    def parts(self, kind, run):
        """The logs, task_runs or artifacts of a flow run."""
        return self.request("POST", f"{kind}/filter", {kind: {"flow_run_id": {"any_": [run["id"]]}}})

    def summary(self, run):
        return next(part["data"] for part in self.parts("artifacts", run) if part["type"] == "markdown")
