import subprocess
import sys

from texpipe.drafts import draft_folder
from texpipe.pipeline.evaluate.saving import new_folder

KILLED = """
import os, pathlib, sys
from texpipe.drafts import draft_folder
with draft_folder(".texpipe-", pathlib.Path(sys.argv[1])) as draft:
    (draft / "half.parquet").touch()
    os.kill(os.getpid(), 9)
"""


def leave_a_draft(folder):
    subprocess.run([sys.executable, "-c", KILLED, folder], check=False)
    assert list(folder.rglob("half.parquet"))


def test_the_next_run_removes_a_killed_ones_draft_but_no_live_one_and_nothing_of_the_users(tmp_path):
    (mine := tmp_path / ".texpipe-myfolder").mkdir()
    with draft_folder(".texpipe-", tmp_path) as live:
        leave_a_draft(tmp_path)
        with draft_folder(".texpipe-", tmp_path):
            assert not list(tmp_path.rglob("half.parquet"))
        assert live.is_dir()
    assert list(tmp_path.iterdir()) == [mine]


def test_a_new_report_clears_the_draft_of_a_killed_one_beside_it(tmp_path):
    leave_a_draft(killed := new_folder(tmp_path, "nightly"))
    new_folder(tmp_path, "nightly")
    assert not list(killed.iterdir())
