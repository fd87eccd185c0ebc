"""What the last snapshot knows of a listing's files, a part at a time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets.columns import with_column
from texpipe.datasets.options import DatasetOptions
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.scan.hashing import HASHED
from texpipe.spool import Spool
from texpipe.store.parts import Part
from texpipe.store.segments import DIGEST, Rows
from texpipe.store.snapshots import OBJECTS, Parted
from texpipe.store.store import Store

DRIVER_PARTS = 16  # so many are compared before a cluster could start
_COMPARED = ["id", "label", "path", "mask", "stamp"]
_FLAGS = dict.fromkeys(["trusted", "kept", "relabelled", "same_stamp"], pa.bool_())
# For each image: its last hashes, whether they still hold, whether its id was there, and what changed.
KNOWN = pa.schema([*HASHED, pa.field("former", DIGEST), *(pa.field(*flag) for flag in _FLAGS.items())])


class Changed(NamedTuple):
    """A part of a listing that no part of the last snapshot is known to equal."""

    start: int  # among the rows of such parts
    images: int
    least: str
    greatest: str
    listed: str | None

    @property
    def rows(self) -> Rows:
        return np.arange(self.start, self.start + self.images)


def basis(options: DatasetOptions) -> tuple[object, ...]:
    """What must be the same for a stamp to stand for the same hash, size and objects."""
    return options.location, options.page, *([options.mask_values] if options.regions else [])


def compare(
    rows: Spool,
    changed: Sequence[Changed],
    options: DatasetOptions,
    previous: Parted | None,
    stale: Sequence[Part],
    dispatcher: Dispatcher,
) -> Iterator[tuple[Changed, pa.Table]]:
    """The `KNOWN` columns of each changed part, in any order, from the `stale` parts of `previous`."""
    if previous is None or not stale:
        yield from ((part, _unknown(part.images)) for part in changed)
        return
    store, settings = previous.store, (basis(options) == basis(previous.options), options.patch is not None)
    if not (_ascending(changed) and _ascending(stale)):  # a manifest file's order: an id may be in any part
        before = pa.concat_tables(store.in_turn(lambda part: _read(store, part), stale))
        known = _known(rows.whole(_COMPARED), before, *settings) if changed else None
        yield from ((part, known.slice(part.start, part.images)) for part in changed if known)
        return

    def arguments(part: Changed) -> tuple[Store, Sequence[Part], pa.Table, bool, bool]:
        first = bisect_left(stale, part.least, key=lambda old: old.greatest)
        last = bisect_right(stale, part.greatest, key=lambda old: old.least)
        return store, stale[first:last], rows.run(part.rows).select(_COMPARED), *settings

    if len(changed) <= DRIVER_PARTS:
        yield from ((part, _compare(*arguments(part))) for part in changed)
    else:
        yield from dispatcher.each(
            "comparing", lambda part: dispatcher.submit(_compare, *arguments(part)), changed, len(changed)
        )


def _ascending(parts: Sequence[Changed | Part]) -> bool:
    return all(first.greatest < second.least for first, second in pairwise(parts))


def _compare(store: Store, parts: Sequence[Part], now: pa.Table, comparable: bool, sized: bool) -> pa.Table:
    tables = (_read(store, part) for part in parts)
    found = [table.filter(pc.is_in(table["id"], now["id"])) for table in tables]
    return _known(now, pa.concat_tables(found), comparable, sized) if found else _unknown(len(now))


def _read(store: Store, part: Part) -> pa.Table:
    table = part.read(store, [*_COMPARED, *HASHED.names, "former"])
    objects = table["objects"] if "objects" in table.column_names else pa.nulls(len(table), OBJECTS)
    return with_column(table, "objects", objects)


def _known(now: pa.Table, earlier: pa.Table, comparable: bool, sized: bool) -> pa.Table:
    before = earlier.take(pc.index_in(now["id"], earlier["id"]))
    kept = np.asarray(before["id"].is_valid())
    same = {name: _alike(now[name], before[name]) for name in _COMPARED[1:]}
    trusted = same["stamp"] & same["path"] & same["mask"] & np.asarray(now["stamp"].is_valid()) & comparable
    trusted &= np.asarray(before["height" if sized else "content"].is_valid())
    former = pc.coalesce(before["content"], before["former"])
    flags = [trusted, kept, kept & ~same["label"], kept & same["stamp"]]
    return pa.table([*before.select(HASHED.names).columns, former, *flags], schema=KNOWN)


def _alike(first: pa.ChunkedArray, second: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(pc.coalesce(pc.equal(first, second), pc.and_(first.is_null(), second.is_null())))


def _unknown(count: int) -> pa.Table:
    no = np.zeros(count, bool)
    return pa.table(
        [no if each.name in _FLAGS else pa.nulls(count, each.type) for each in KNOWN], schema=KNOWN
    )
