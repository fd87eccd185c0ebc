"""`texpipe run` and `texpipe init`, with no Prefect server configured."""

import json
import signal
from pathlib import Path

import pytest

from tests.orchestration.running import TEXPIPE, Process, add_images, environment
from tests.support import free_port, wait_until


def texpipe(folder, *arguments, **variables):
    with Process([TEXPIPE, *arguments], folder, environment(folder, **variables)) as process:
        process.finish()
    assert "Traceback" not in process.log()
    return process


def test_the_demo_needs_nothing_and_ends_with_a_table_and_a_report(tmp_path):
    (tmp_path / "file").touch()  # no Prefect home can be made below a file, even by root
    done = texpipe(tmp_path, "run", "demo", PREFECT_HOME=str(tmp_path / "file" / "home"))
    assert done.returncode == 0, done.log()
    heading, *lines, last = done.output().splitlines()
    assert "synthetic" in heading
    noisy = {line.split()[0]: float(line.split()[2]) for line in lines if "salt-pepper:0.1 " in line}
    assert noisy["robust"] > noisy["lbp"] + 30
    page = Path(last.removeprefix("Report: ")).read_text()
    assert 'id="noise"' in page
    assert "The images are synthetic" in page
    assert "Warning" not in done.log()


def test_the_starter_catalog_runs_and_an_unreadable_image_gives_status_3(tmp_path):
    add_images(tmp_path / "photos", range(8), size=64)
    (tmp_path / "photos" / "rough" / "empty.png").touch()
    assert texpipe(tmp_path, "init").returncode == 0
    done = texpipe(tmp_path, "run", "compare", "--json", "--workers", "1")
    assert done.returncode == 3, done.log()
    printed = json.loads(done.output())
    assert [failure["id"] for failure in printed["failures"]] == ["rough/empty.png"]
    assert [row["level"] for row in printed["results"] if row["descriptor"] == "robust"] == [None, 0.05, 0.2]
    assert Path(printed["report"]).is_relative_to(tmp_path / "texpipe-reports")

    # The next run starts from the database that the first left, and SIGTERM ends it tidily.
    assert list((tmp_path / "prefect-home").glob("texpipe-blank-*.db"))
    (tmp_path / "temporary").mkdir()
    env = environment(tmp_path, TMPDIR=str(tmp_path / "temporary"))
    with Process([TEXPIPE, "run", "compare", "--workers", "1"], tmp_path, env) as killed:
        wait_until(lambda: list((tmp_path / "temporary").glob("texpipe-prefect-*/draft")))
        killed.kill()
    assert list((tmp_path / "temporary").glob("texpipe-prefect-*"))  # for the next run to remove
    with Process([TEXPIPE, "run", "compare", "--workers", "1"], tmp_path, env) as process:
        wait_until(lambda: "read images: done" in process.log())
        process.send_signal(signal.SIGTERM)
        assert process.finish() == 128 + signal.SIGTERM
    assert "Traceback" not in process.log()
    assert not list((tmp_path / "temporary").glob("texpipe-prefect-*"))


def test_init_never_overwrites(tmp_path):
    (tmp_path / "catalog.yaml").write_text("mine")
    assert texpipe(tmp_path, "init").returncode == 2
    assert (tmp_path / "catalog.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("catalog", "arguments", "message"),
    [
        (None, ["run", "first"], "texpipe init"),
        ("experiments: {first: {dataset: .}}", ["run", "frist"], "did you mean 'first'"),
        ("store: here", ["serve"], "no schedule"),
        (
            "datasets: {a: .}\nschedules: {b: {flow: refresh, dataset: a, cron: nightly}}",
            ["serve"],
            "line 2: schedules.b: Invalid cron",
        ),
    ],
)
def test_a_mistake_is_explained_before_any_server_starts(tmp_path, catalog, arguments, message):
    if catalog:
        (tmp_path / "catalog.yaml").write_text(catalog)
    done = texpipe(tmp_path, *arguments)
    assert done.returncode == 2
    assert message in done.log()
    assert not (tmp_path / ".texpipe-server").exists()


def test_a_configured_server_that_is_away_is_named_without_its_password(tmp_path):
    address = f"127.0.0.1:{free_port()}/api"
    done = texpipe(tmp_path, "run", "demo", PREFECT_API_URL=f"http://me:hunter2@{address}")
    assert done.returncode == 1
    assert f"http://{address} does not answer" in done.log()
    assert "hunter2" not in done.log()
