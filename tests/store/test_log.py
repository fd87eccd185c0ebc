from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from texpipe.errors import TransientError
from texpipe.store import log, segments
from texpipe.store.garbage import collect_garbage
from texpipe.store.objects import Objects
from texpipe.store.selection import select
from texpipe.store.store import Store


def bundle(store, name="a"):
    return store.write("segments", name, {"object": name.encode()}, {})


def test_racing_writers_each_land_exactly_once(store):
    def write(writer):
        own = Store.open(store, create=True)
        for number in range(10):
            own.log.commit([bundle(own, f"{writer}-{number}")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    state = Store.open(store).state
    assert state.number == 40
    assert sorted(b.name for b in state.bundles.values()) == [f"{w}-{n}" for w in range(4) for n in range(10)]


def test_runs_that_start_together_all_get_the_new_store(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for number in range(50):
            opened = pool.map(
                lambda place: Store.open(place, create=True), [tmp_path / f"{number}/store"] * 4
            )
            assert [each.state.number for each in opened] == [0] * 4


def test_a_commit_whose_reply_was_lost_is_not_repeated(store, monkeypatch):
    opened = Store.open(store, create=True)
    create = Objects.create
    monkeypatch.setattr(Objects, "create", lambda *put: create(*put) and create(*put))
    opened.log.commit([bundle(opened)])
    assert Store.open(store).state.number == 1


def test_a_checkpoint_and_the_entries_after_it_give_the_same_state(store, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 3)
    opened = Store.open(store, create=True)
    for _ in range(5):
        opened.log.commit([bundle(opened)], remove=list(opened.state.bundles)[1:2])
    assert log.numbers_in(opened.objects, log.CHECKPOINTS) == [3]
    assert Store.open(store).state == opened.state


def test_a_slow_writer_cannot_commit_what_was_collected(store):
    slow = Store.open(store, create=True)
    assert slow.state.number == 0
    late = bundle(slow)
    assert collect_garbage(Store.open(store), grace_seconds=3600) == (0, 1)
    assert collect_garbage(Store.open(store), grace_seconds=0)[0] >= 1
    with pytest.raises(TransientError, match="run again"):
        slow.log.commit([late])
    assert not Store.open(store).state.bundles


def test_a_conditional_commit_yields_to_a_change_of_dataset(store):
    first, second = Store.open(store, create=True), Store.open(store)
    generation = first.state.generation
    second.log.commit([second.write("manifests", "photos", {"object": b""}, {})])
    with pytest.raises(log.Superseded):
        first.log.commit([bundle(first)], generation=generation)


@given(st.integers(0, 8 * 150))
def test_no_flipped_bit_passes_for_an_entry(bit):
    sealed = bytearray(log.seal(log.new_entry(7)))
    assert log.unseal(bytes(sealed), 7)
    sealed[bit // 8] ^= 1 << bit % 8
    assert log.unseal(bytes(sealed), 7) is None


@given(
    st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=12), max_size=4), st.permutations(range(45))
)
def test_any_rows_come_back_from_any_overlapping_segments(tmp_path_factory, monkeypatch, batches, wanted):
    def regions(numbers):
        content = pa.array([bytes([n // 9]) * 16 for n in numbers], segments.DIGEST)
        squares = {
            "top": [n % 3 for n in numbers],
            "left": [n // 3 % 3 for n in numbers],
            "size": [4] * len(numbers),
        }
        return pa.table({"content": content} | squares)

    monkeypatch.setattr(segments, "CHUNK_BYTES", 40)
    store = Store.open(tmp_path_factory.mktemp("store"), create=True)
    for numbers in batches:
        features = np.float32(numbers)[:, None] * np.float32([1, 2])
        store.log.commit(
            [segments.write_segment(store, "key", regions(numbers), features, {"seconds_per_image": 0})]
        )
    selection = select(store, "key", segments.region_keys(regions(wanted)))
    stored = {number for numbers in batches for number in numbers}
    assert selection.found.tolist() == [number in stored for number in wanted]
    if stored:
        read = selection.take(np.flatnonzero(selection.found)).read()
        assert read.tolist() == [[n, 2 * n] for n in wanted if n in stored]
