"""Finding keys among other keys, in memory that does not grow with either.

Parts are cut by id, but rows are keyed by content, so any part may want a row of any segment. Both sides are
therefore dealt into buckets by their keys, and matched a bucket at a time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.spool import Scratch, Spool, regrouped
from texpipe.store.segments import DIGEST, Rows

BUCKET = 65_536  # keys
_KEYED = np.dtype([("key", "V16"), ("row", np.int64)])
_PLACED = np.dtype([("row", np.int64), ("place", np.int64)])


def first_places(keys: pa.Array, among: pa.Array) -> Rows:
    """Where each key first occurs in `among`, or -1. So it is for a null."""
    places: Rows = pc.index_in(keys, among, skip_nulls=True).fill_null(-1).to_numpy().astype(np.int64)
    return places


def places_among(keys: pa.Array, among: Iterable[pa.Array]) -> Rows:
    """`first_places`, among arrays that are laid end to end. It stops reading once all are found."""
    return _places(keys, ((block, np.arange(start, start + len(block))) for start, block in _blocks(among)))


@dataclass(frozen=True)
class Places:
    """An answer for each of a matcher's keys."""

    scratch: Scratch

    def __getitem__(self, rows: slice) -> Rows:
        return np.frombuffer(self.scratch.read(8 * rows.start, 8 * (rows.stop - rows.start)), np.int64)


class Matcher:
    """Keys that come in pieces, ready to be looked up any number of times."""

    def __init__(self, pieces: Iterable[pa.Array]) -> None:
        self._keys, sizes = Spool(), []
        for keys in pieces:
            self._keys.add(pa.table({"key": keys}))
            sizes.append(len(keys))
        self.spans = [slice(*bounds) for bounds in pairwise(accumulate(sizes, initial=0))]  # of the pieces
        self._n_buckets = -(-len(self) // BUCKET)
        self._dealt = self._deal(keys for _, keys in self.pieces()) if self._n_buckets > 1 else None

    def __len__(self) -> int:
        return len(self._keys)

    def pieces(self) -> Iterator[tuple[slice, pa.Array]]:
        for span in self.spans:
            if span.stop > span.start:
                yield span, self._keys["key"].slice(span.start, span.stop - span.start).combine_chunks()

    def places(self, among: Iterable[pa.Array]) -> Places:
        """As `places_among` gives them."""
        if self._dealt is None:
            keys = self._keys.whole()["key"].combine_chunks() if len(self) else pa.array([], DIGEST)
            return Places(Scratch(places_among(keys, among).tobytes()))
        others, answers = self._deal(among), _Buckets(self._n_buckets, _PLACED)
        for bucket in range(self._n_buckets):
            for own in self._dealt.read(bucket):
                candidates = ((_keys_of(each), each["row"]) for each in others.read(bucket))
                found = np.empty(len(own), _PLACED)
                found["row"], found["place"] = own["row"], _places(_keys_of(own), candidates)
                answers.add(found, own["row"] // BUCKET)
        scratch = Scratch()
        for bucket in range(self._n_buckets):
            places = np.full(BUCKET, -1, np.int64)
            for found in answers.read(bucket):
                places[found["row"] % BUCKET] = found["place"]
            scratch.add(places.tobytes())
        return Places(scratch)

    def _deal(self, arrays: Iterable[pa.Array]) -> _Buckets:
        buckets = _Buckets(self._n_buckets, _KEYED)
        for start, keys in _blocks(arrays):
            raw = np.frombuffer(keys.buffers()[1], np.uint8, 16 * len(keys), 16 * keys.offset)
            records, valid = np.empty(len(keys), _KEYED), np.asarray(keys.is_valid())
            records["key"], records["row"] = raw.view("V16"), np.arange(start, start + len(keys))
            # The patches of one image differ in only a few bits of their keys.
            halves = raw.view("<u8").reshape(-1, 2) * np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], "u8")
            mixed = (halves[:, 0] + halves[:, 1]) >> np.uint64(40)
            buckets.add(records[valid], mixed[valid].astype(np.int64) % self._n_buckets)
        return buckets


class _Buckets:
    """Records by bucket. Each keeps the order in which its records were added."""

    def __init__(self, count: int, dtype: np.dtype[Any]) -> None:
        self._count, self._dtype, self._scratch = count, dtype, Scratch()
        self._lots: list[tuple[int, NDArray[np.int32]]] = []  # where each is, and its buckets in it

    def add(self, records: NDArray[np.void], buckets: Rows) -> None:
        order = np.argsort(buckets.astype(np.min_scalar_type(self._count)), kind="stable")
        bounds = np.searchsorted(buckets[order], np.arange(self._count + 1)) * self._dtype.itemsize
        self._lots.append((self._scratch.add(records[order].tobytes()).start, bounds.astype(np.int32)))

    def read(self, bucket: int) -> Iterator[NDArray[np.void]]:
        data = bytearray()
        for start, bounds in self._lots:
            low, high = bounds[bucket : bucket + 2].tolist()
            data += self._scratch.read(start + low, high - low)
            if len(data) > 1.25 * BUCKET * self._dtype.itemsize:
                yield np.frombuffer(data, self._dtype)
                data = bytearray()
        if data:
            yield np.frombuffer(data, self._dtype)


def _keys_of(records: NDArray[np.void]) -> pa.Array:
    return pa.Array.from_buffers(DIGEST, len(records), [None, pa.py_buffer(records["key"].tobytes())])


def _blocks(arrays: Iterable[pa.Array]) -> Iterator[tuple[int, pa.Array]]:
    for number, table in enumerate(regrouped((pa.table({"key": keys}) for keys in arrays), BUCKET)):
        yield number * BUCKET, table["key"].combine_chunks()


def _places(keys: pa.Array, among: Iterable[tuple[pa.Array, Rows]]) -> Rows:
    places, left = np.full(len(keys), -1, np.int64), np.flatnonzero(keys.is_valid())
    for block, rows in among:
        found = first_places(keys.take(left), block)
        places[left[found >= 0]] = rows[found[found >= 0]]
        if not len(left := left[found < 0]):
            break
    return places
