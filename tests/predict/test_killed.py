"""Real commands that are killed with their output all but in place."""

import pytest

import texpipe
from tests.commands import Command
from tests.corpora import write_photos

# It runs as the command's interpreter starts.
DIE_AT_THE_RENAME = """
import os, sys
def watch(event, args):
    if event == "os.rename" and str(args[1]).endswith("rows.csv"):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""


@pytest.mark.parametrize("verb", ["export", "predict"])
def test_the_next_output_clears_the_draft_of_a_killed_command(verb, model, cluster, disk, tmp_path):
    texpipe.extract(write_photos(tmp_path / "new", 1, 64), "lbp", store=disk, client=cluster.client)
    model.save(tmp_path / "known.model")
    (tmp_path / "sitecustomize.py").write_text(DIE_AT_THE_RENAME)
    words = ["export"] if verb == "export" else ["predict", "known.model", "new", "--workers", 1, "-o"]
    Command(*words, "out/rows.csv", "--store", disk, cwd=tmp_path, PYTHONPATH=str(tmp_path)).finish(-9)
    [left] = (tmp_path / "out").iterdir()
    assert left.name.startswith(".texpipe-")
    Command("export", "out/rows.csv", "--store", disk, cwd=tmp_path).finish()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["rows.csv"]
