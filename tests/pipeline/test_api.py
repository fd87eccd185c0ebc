import subprocess
import sys

import pytest
from distributed import Client

import texpipe


def run_script(folder, text):
    (folder / "script.py").write_text(text)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, capture_output=True, text=True, check=True
    )
    return done.stdout, done.stderr


def test_importing_texpipe_loads_no_heavy_library(tmp_path):
    script = (
        "import sys, texpipe\nprint({'prefect', 'dask', 'distributed', 'zarr', 'numba'} & set(sys.modules))"
    )
    assert run_script(tmp_path, script)[0] == "set()\n"


def test_a_script_without_a_main_guard_runs_once_and_quietly(photos):
    script = "import texpipe\nprint('start')\nprint(texpipe.evaluate('photos', 'lbp')['accuracy'][0])"
    assert run_script(photos.parent, script) == ("start\n100.0\n", "")


def test_it_works_inside_a_running_event_loop_as_in_a_notebook(photos):
    cell = "async def cell(): print(len(texpipe.extract('photos', 'lbp')))"
    script = f"import asyncio, texpipe\n{cell}\nasyncio.run(cell())"
    assert run_script(photos.parent, script)[0] == "24\n"


def test_an_existing_client_is_used_and_left_open(photos, disk, cluster, tmp_path):
    (photos / "bark" / "empty.png").touch()
    with Client(
        cluster.client.scheduler.address, security=cluster.client.security, set_as_default=False
    ) as client:
        images = texpipe.extract(photos, ["lbp"], store=disk, client=client)
        assert sorted(images["status"].to_pylist()) == ["computed"] * 24 + ["failed"]
        with pytest.warns(UserWarning, match=r"bark/empty\.png"):
            table = texpipe.evaluate(
                photos, "lbp", noise="blur:1", store=disk, client=client, report=tmp_path / "out"
            )
        assert table["noise"].to_pylist() == [None, "blur"]
        assert client.submit(abs, -1).result() == 1
    [page] = (tmp_path / "out").glob("*.html")
    assert f"texpipe evaluate {photos} -d lbp --noise blur:1 --store {disk}" in page.read_text()
