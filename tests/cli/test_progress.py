import os
import pty
import re
import subprocess
import sys
from itertools import pairwise

import pytest

from texpipe.cli.progress import Activity

# Each step blocks, with no call to `progress`, until the test has seen a sign of life.
BUSY = """
import sys, typer
from texpipe.cli import progress
from texpipe.cli.verb import Verb

progress.SHORTEST_PAUSE = 0.1
app = typer.Typer()

@app.command(cls=Verb)
def busy():
    monitor = progress.TerminalMonitor()
    sys.stdin.readline()
    monitor.stage("list", sys.stdin.readline)
    monitor.stage("count", lambda: (monitor.progress(1200, 1200), sys.stdin.readline()))

app()
"""
LINES = ["texpipe: still working after", "list: still working after", "count: 1,200 of 1,200 after"]
BARS = [LINES[0], r"(?s)/ list.*\| list", r"(?s)/ count[^\r]*1200/1200.*\| count"]


@pytest.mark.parametrize(("terminal", "signs"), [(None, LINES), ("dumb", LINES), ("xterm", BARS)])
def test_a_busy_driver_is_heard_in_stages_and_between_them(terminal, signs):
    ours, theirs = pty.openpty() if terminal else os.pipe()
    environment = os.environ | {"TERM": terminal or "xterm", "NO_COLOR": "1"}
    command = [sys.executable, "-c", BUSY]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env=environment, bufsize=0) as run:
        os.close(theirs)
        heard = ""
        for sign in signs:
            while not re.search(sign, heard):
                more = os.read(ours, 4096)
                assert more, heard
                heard += more.decode(errors="replace")
            run.stdin.write(b"\n")
    os.close(ours)
    assert run.returncode == 0


def test_lines_come_every_few_seconds_and_thin_out_over_hours():
    stage = Activity("extract", start=0)
    times = [0, *(now for now in range(10 * 3600) if stage.line_due(now))]
    assert max(after - before for before, after in pairwise(times) if after < 200) <= 4
    assert max(after - before for before, after in pairwise(times)) == 60
    assert len(times) < 800
