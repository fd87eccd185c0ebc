"""Time limits on reads and computations, with pipes standing in for a hung mount."""

import os
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import wait_until
from texpipe import stalls
from texpipe.datasets.read_ahead import ReadAhead
from texpipe.errors import ImageError, TransientError
from texpipe.images import streams
from texpipe.stalls import Overdue, Stalls, progress, watched


def read_all(folder, names):
    ahead, found = ReadAhead(str(folder)), []
    for name, _ in ahead.in_turn([(name, None) for name in names]):
        try:
            found.append(ahead.fetch(name))
        except ImageError as error:
            found.append(str(error))
    return found


def release(folder):
    """Let the abandoned threads end."""
    for path in folder.iterdir():
        if path.is_fifo():
            os.close(os.open(path, os.O_RDWR))


@settings(max_examples=4)
@given(hung=st.lists(st.booleans(), min_size=1, max_size=20).filter(any))
def test_only_the_files_that_hang_fail_and_each_is_tried_twice(tmp_path_factory, hung):
    folder, names, told = tmp_path_factory.mktemp("mount"), [f"{i}.png" for i in range(len(hung))], []
    for name, hangs in zip(names, hung, strict=True):
        os.mkfifo(folder / name) if hangs else (folder / name).write_text(name)
    found = watched(lambda: read_all(folder, names), Stalls(0.3), 60, lambda *report: told.append(report))
    release(folder)
    pairs = list(zip(names, hung, strict=True))
    assert found == [
        "no data came for 0.3 s, in 2 tries" if hangs else name.encode() for name, hangs in pairs
    ]
    assert sorted(told) == sorted((f"{folder}/{name}", n) for name, hangs in pairs if hangs for n in (1, 2))


def test_a_read_that_stalls_once_succeeds_at_its_second_try(tmp_path):
    os.mkfifo(path := tmp_path / "a.png")

    def recover(*_):
        path.rename(tmp_path / "pipe")
        path.write_bytes(b"back")

    assert watched(lambda: read_all(tmp_path, ["a.png"]), Stalls(0.3), 60, recover) == [b"back"]
    release(tmp_path)


def test_a_slow_read_that_makes_progress_outlasts_both_limits(tmp_path):
    os.mkfifo(path := tmp_path / "a.png")

    def trickle():
        with open(path, "wb", buffering=0) as pipe:
            for _ in range(40):
                pipe.write(b"x")
                time.sleep(0.05)

    threading.Thread(target=trickle, daemon=True).start()
    assert watched(lambda: streams.fetch(str(path)), Stalls(1), 1) == b"x" * 40


def test_storage_in_which_everything_hangs_ends_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(stalls, "HOPELESS", 10)
    for name in (names := [f"{i}.png" for i in range(50)]):
        os.mkfifo(tmp_path / name)
    with pytest.raises(TransientError, match=r"files sent no data for 0.3 s, such as .*\.png"):
        watched(lambda: read_all(tmp_path, names), Stalls(0.3), 60)
    release(tmp_path)


def test_computing_is_no_stall_and_progress_renews_its_limit():
    def work():
        for _ in range(4):
            time.sleep(0.4)
            progress()
        return "done"

    assert watched(work, Stalls(0.1), 1.2) == "done"


def test_an_endless_loop_is_overdue_and_ended():
    threads = []

    def spin():
        threads.append(threading.current_thread())
        while True:
            pass

    with pytest.raises(Overdue, match=r"no progress for 0\.3 s.*--batch-timeout"):
        watched(spin, Stalls(), 0.3)
    wait_until(lambda: not threads[0].is_alive())
