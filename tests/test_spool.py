import pickle

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from texpipe.spool import Scratch, Spool, sorted_by


@given(st.lists(st.binary(max_size=150), max_size=8))
def test_bytes_come_back_from_memory_and_file_also_in_another_process(tiny_blocks, pieces):
    scratch = Scratch()
    extents = [scratch.add(piece) for piece in pieces]
    assert [extent.read() for extent in pickle.loads(pickle.dumps(extents))] == pieces
    assert scratch.read(0, sum(map(len, pieces))) == b"".join(pieces)


@given(st.lists(st.lists(st.text("abé😀/", max_size=3), max_size=40), max_size=6))
def test_sorting_keeps_the_last_row_of_each_key_in_order(tiny_blocks, batches):
    tables = [
        pa.table({"id": pa.array(ids, pa.string()), "at": [f"{n}.{i}" for i in range(len(ids))]})
        for n, ids in enumerate(batches)
        if ids
    ]
    last = {row["id"]: row for table in tables for row in table.to_pylist()}
    assert [row for block in sorted_by("id", tables) for row in block.to_pylist()] == [
        last[key] for key in sorted(last)
    ]


@given(st.permutations(range(0, 56, 7)), st.integers(0, 55), st.integers(1, 30))
def test_a_spool_that_is_filled_out_of_order_is_read_in_order(tiny_blocks, starts, start, length):
    spool = Spool()
    for first in starts:
        spool.add(pa.table({"n": range(first, first + 7)}), first)
    assert spool.slice(start, length)["n"].to_pylist() == list(range(56))[start : start + length]
