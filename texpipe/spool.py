"""Bytes and tables that may be too many for the memory. They spill into files that have no name."""

import os
import tempfile
import weakref
from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.errors import TexpipeError

HELD_BYTES = 2 << 20  # of each scratch or spool
BLOCK = 4096  # rows
RUN = 32_768  # rows that are sorted at a time
FAN_IN = 16  # runs that are merged at a time


class Scratch:
    """Bytes that are only added to. Threads and forked children can read them at once."""

    def __init__(self, data: bytes = b"") -> None:
        self._held, self._size = bytearray(), 0
        self._file: int | None = None
        self.add(data)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Scratch, (self.read(0, self._size),)

    def add(self, data: bytes) -> Extent:
        extent = Extent(self, self._size, len(data))
        if self._file is None and self._size + len(data) <= HELD_BYTES:
            self._held += data
        else:
            self._spill(data)
        self._size += len(data)
        return extent

    def read(self, start: int, size: int) -> bytes:
        if start < len(self._held) or self._file is None:
            return bytes(self._held[start : start + size]) + self._spilled(0, start + size - len(self._held))
        return self._spilled(start - len(self._held), size)

    def _spilled(self, start: int, size: int) -> bytes:
        return os.pread(self._file, size, start) if self._file is not None and size > 0 else b""

    def _spill(self, data: bytes) -> None:
        try:
            if self._file is None:
                with tempfile.TemporaryFile() as file:
                    self._file = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._file)
            left = memoryview(data)
            while left:
                left = left[os.write(self._file, left) :]
        except OSError as error:
            raise TexpipeError(
                f"{tempfile.gettempdir()} cannot hold temporary files ({error.strerror}); "
                "set TMPDIR to a folder with room"
            ) from None


class Extent(NamedTuple):
    scratch: Scratch
    start: int
    size: int

    def read(self) -> bytes:
        return self.scratch.read(self.start, self.size)


class Spool:
    """A table that is written and read a block at a time."""

    def __init__(self, tables: Iterable[pa.Table] = ()) -> None:
        self._blocks: list[tuple[int, pa.Table | Extent]] = []  # each with its first row
        self._scratch, self._rows, self._held = Scratch(), 0, 0
        self._last: tuple[Extent, pa.Table] | None = None
        for table in tables:
            self.add(table)

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[pa.Table]:
        return (self._load(block) for _, block in self._blocks)

    def __getitem__(self, name: str) -> Column:
        return Column(self, name)

    def add(self, table: pa.Table, start: int | None = None) -> None:
        """Append rows; or put them at `start`, if the spool is filled out of order."""
        if not len(table):
            return
        self._held += table.nbytes
        for at in range(0, len(table), RUN):
            block = table.slice(at, RUN)
            kept = block if self._held <= HELD_BYTES else self._scratch.add(_packed(block))
            insort(self._blocks, ((self._rows if start is None else start) + at, kept), key=itemgetter(0))
        self._rows += len(table)

    def slice(self, start: int, length: int) -> pa.Table:
        """At least the first of these rows must exist."""
        first, last = (
            bisect_right(self._blocks, row, key=itemgetter(0)) for row in (start, start + length - 1)
        )
        blocks = self._blocks[first - 1 : last]
        return pa.concat_tables(self._load(block) for _, block in blocks).slice(start - blocks[0][0], length)

    def run(self, rows: NDArray[np.int64]) -> pa.Table:
        """Consecutive rows, with no other's data: a pickled slice would carry its whole block."""
        return self.slice(int(rows[0]), len(rows)).take(np.arange(len(rows)))

    def whole(self, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(table if columns is None else table.select(columns) for table in self)

    def _load(self, block: pa.Table | Extent) -> pa.Table:
        if not isinstance(block, Extent):
            return block
        if (last := self._last) is None or last[0] is not block:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            self._last = last = block, pa.ipc.open_stream(block.read(), options=options).read_all()
        return last[1]


@dataclass(frozen=True)
class Column:
    """One column of a spool, for code that goes through a `ChunkedArray` in slices."""

    spool: Spool
    name: str

    def slice(self, start: int, length: int) -> pa.ChunkedArray:
        return self.spool.slice(start, length)[self.name]

    def __len__(self) -> int:
        return len(self.spool)

    def __getitem__(self, row: int) -> pa.Scalar:
        return self.slice(row % len(self), 1)[0]


def regrouped(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows in tables of `size`, but for the last."""
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if rows >= size:
            joined, full = pa.concat_tables(waiting), rows - rows % size
            yield from (joined.slice(start, size) for start in range(0, full, size))
            waiting, rows = [joined.slice(full)], rows - full
    if rows:
        yield pa.concat_tables(waiting)


def sorted_by(key: str, tables: Iterable[pa.Table]) -> Spool:
    """Rows in the order of a column of text. Of those with one value in it, the last is kept."""
    runs = ([_sorted(table, key)] for table in regrouped(tables, RUN))
    spool, bounds = _laid_end_to_end(runs)
    while len(bounds) > 1:
        spool, bounds = _laid_end_to_end(
            [_merged(spool, some, key) for some in batched(bounds, FAN_IN, strict=False)]
        )
    return spool


def _laid_end_to_end(runs: Iterable[Iterable[pa.Table]]) -> tuple[Spool, list[range]]:
    spool, bounds = Spool(), []
    for run in runs:
        start = len(spool)
        for block in regrouped(run, BLOCK):
            spool.add(block)
        bounds.append(range(start, len(spool), BLOCK))
    return spool, bounds


def _merged(spool: Spool, runs: Iterable[range], key: str) -> Iterator[pa.Table]:
    def blocks(run: range) -> Iterator[pa.Table]:
        return (spool.slice(start, min(BLOCK, run.stop - start)) for start in run)

    heads = {source: next(source) for source in map(blocks, runs)}
    while heads:
        # No row that is still to be read sorts before the first of the blocks' last rows.
        bound, ready = min(head[key][-1].as_py() for head in heads.values()), []
        for source, head in list(heads.items()):
            count = bisect_right(head[key], bound, key=lambda text: text.as_py())
            ready.append(head.slice(0, count))
            if (rest := head.slice(count) or next(source, None)) is None:
                del heads[source]
            else:
                heads[source] = rest
        yield _sorted(pa.concat_tables(ready), key)


def _sorted(table: pa.Table, key: str) -> pa.Table:
    table = table.take(pc.sort_indices(table[key]))
    repeated = pc.equal(table[key][:-1], table[key][1:]).to_numpy()
    return table.filter(np.append(~repeated, True)) if repeated.any() else table


def _packed(table: pa.Table) -> bytes:
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue())
