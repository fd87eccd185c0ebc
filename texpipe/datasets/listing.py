"""Everything at a location, as a table: a folder's files, or the members of its archives."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import names, streams
from texpipe.datasets.walk import Found, Note, stamp_of, walk
from texpipe.errors import InputError

Row = tuple[str, str, str | None, str | None]
_COLUMNS = ("id", "path", "stamp", "label")


@dataclass(frozen=True)
class Listing:
    images: pa.Table  # id, path, stamp and an archive's own label, sorted by id
    lists: dict[str, str]  # the path of each Outex list, by its id
    shards: bool  # whether ids start with the path of an archive


def list_location(location: str, note: Note) -> Listing:
    """Archives in a folder are read only if it has no loose image: beside images they are mostly copies."""
    name = os.path.basename(location)
    if not streams.is_file(location):
        table = _table((names.printable(p), streams.locator(p), s, None) for p, s in walk(location, note))
        archives = table.filter(ends_with(table["id"], names.ARCHIVES))
        listing = _listing(table, shards=False)
        if not len(archives):
            return listing
        if len(listing.images):
            note(f"{len(archives)} archives beside loose images were not read, such as {archives['id'][0]}")
            return listing
        found = [(streams.unpack(row["path"])[0], row["stamp"]) for row in archives.to_pylist()]
        return _listing(_table(_members(location, found, prefixed=True)), shards=True)
    if name.lower().endswith(names.COMPRESSED_ARCHIVES):
        raise InputError(f"{location} cannot be read in place; unpack it, or repack it as .zip or plain .tar")
    if name.lower().endswith(names.ARCHIVES):
        rows = _members(streams.base_of(location), [(name, stamp_of(location))], prefixed=False)
        return _listing(_table(rows), shards=False)
    return _listing(_table([(names.printable(name), streams.locator(name), stamp_of(location), None)]), False)


def ends_with(texts: pa.ChunkedArray, suffixes: Iterable[str]) -> pa.ChunkedArray:
    return pc.match_substring_regex(texts, f"(?i)({'|'.join(suffixes).replace('.', '[.]')})$")


def _members(base: str, archives: list[Found], *, prefixed: bool) -> Iterator[Row]:
    from texpipe.datasets.archives import members, sample_of

    for archive, stamp in archives:
        labels: dict[str, str] = {}
        for name, member in members(f"{base}/{archive}", labels):
            yield (
                names.printable(f"{archive}/{name}" if prefixed else name),
                streams.locator(archive, member),
                stamp and f"{stamp}-{member.offset:x}",
                labels.get(sample_of(name)),
            )


def _table(rows: Iterable[Row]) -> pa.Table:
    """Rows become Arrow in batches: a million of them as Python strings would take four times the memory."""
    schema, batches, remaining = pa.schema((name, pa.string()) for name in _COLUMNS), [], iter(rows)
    while batch := list(islice(remaining, 1 << 12)):
        batches.append(pa.record_batch([list(column) for column in zip(*batch, strict=True)], schema=schema))
    return pa.Table.from_batches(batches, schema)


def _listing(table: pa.Table, shards: bool) -> Listing:
    lists = table.filter(ends_with(table["id"], names.OUTEX_LISTS))
    images = table.filter(ends_with(table["id"], (*names.IMAGES, names.ZARR))).sort_by("id")
    return Listing(images, dict(zip(lists["id"].to_pylist(), lists["path"].to_pylist(), strict=True)), shards)
