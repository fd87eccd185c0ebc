import io
import threading
import time

import pytest

from tests.support import wait_until
from texpipe.datasets.read_ahead import ReadAhead
from texpipe.images import streams

IMAGES = [(f"{number}.png", None) for number in range(100)]


@pytest.fixture
def serve(monkeypatch):
    """Stands `reply(name)` in for the storage, and returns the list of names asked for."""

    def start(reply):
        asked = []

        def fetch(location, member):
            asked.append(name := location.rpartition("/")[2])
            return reply(name)

        monkeypatch.setattr(streams, "fetch", fetch)
        return asked

    return start


def test_slow_local_files_are_fetched_by_threads_once_each_and_come_in_order(serve):
    threads = set()
    asked = serve(lambda name: threads.add(threading.get_ident()) or time.sleep(0.002) or name.encode())
    ahead, masked = ReadAhead("/images"), [(path, "shared.png") for path, _ in IMAGES]
    fetched = [(ahead.fetch(path), ahead.fetch(mask)) for path, mask in ahead.in_turn(masked)]
    assert fetched == [(path.encode(), b"shared.png") for path, _ in IMAGES]
    assert len(asked) == 200
    assert len(threads) > 2


def test_a_fault_reaches_only_its_own_image(serve):
    serve(lambda name: open("/no/such/file") if name == "40.png" else name.encode())  # noqa: SIM115
    ahead = ReadAhead("s3://bucket")
    for path, _ in ahead.in_turn(IMAGES):
        if path == "40.png":
            with pytest.raises(FileNotFoundError):
                ahead.fetch(path)
        else:
            assert ahead.fetch(path) == path.encode()


@pytest.mark.parametrize(("size", "lead"), [(1000, 32), (8 << 20, 4)])
def test_the_lead_is_bounded_in_images_and_in_bytes(serve, size, lead):
    content = bytes(size)
    asked = serve(lambda _: content)
    ahead = ReadAhead("s3://bucket")
    turns = ahead.in_turn(IMAGES)
    for _ in range(10):
        ahead.fetch(next(turns)[0])
    wait_until(lambda: len(asked) >= 10 + lead)
    time.sleep(0.1)
    assert len(asked) == 10 + lead


def test_a_large_file_is_opened_by_its_reader_and_no_other_stream_stays_open(serve):
    opened = []
    serve(lambda name: opened.append(stream := io.BytesIO(name.encode())) or stream)
    ahead = ReadAhead("s3://bucket")
    for path, _ in ahead.in_turn(IMAGES[:5]):
        with ahead.fetch(path) as stream:
            assert stream.read() == path.encode()
    assert all(stream.closed for stream in opened)
