"""One real `texpipe serve`, shared by the tests because Prefect is slow to start."""

import re
import signal

import pytest

from tests.orchestration.running import TEXPIPE, Api, Process, add_images, environment
from tests.support import wait_until

CATALOG = """
datasets:
  growing: growing
experiments:
  accuracy: {dataset: growing, descriptors: lbp, protocols: "kfold:k=2"}
schedules:
  often: {flow: refresh, interval: 5s, dataset: growing, descriptors: lbp}
"""


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "catalog.yaml").write_text(f"cluster: {{workers: 1}}{CATALOG}")
    add_images(folder / "growing", range(4))
    with Process([TEXPIPE, "serve", "--port", "0"], folder, environment(folder)) as process:
        url = wait_until(lambda: re.search(r"on (http\S+);", process.log()), 180)[1]
        yield Api(url, folder, process)
        process.send_signal(signal.SIGTERM)
        assert process.finish() == 0, process.log()
