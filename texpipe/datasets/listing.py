"""Everything at a location, as a table: a folder's files, or the members of its archives."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import BATCH, within_limit
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.walk import Found, stamp_of, walk
from texpipe.errors import InputError
from texpipe.images.streams import ZARR
from texpipe.images.suffixes import IMAGES

Row = tuple[str, str | None, str | None, str | None]  # the path is None where it equals the id
_SCHEMA = pa.schema(dict.fromkeys(["id", "path", "stamp", "label"], pa.string()))


@dataclass(frozen=True)
class Listing:
    images: pa.Table  # id, path, stamp and an archive's own label, sorted by id
    lists: dict[str, str]  # the path of each Outex list, by its id
    shards: bool  # whether ids start with the path of an archive


def list_location(location: str, remarks: Remarks) -> Listing:
    """Archives in a folder are read only if it has no loose image: beside images they are mostly copies."""
    name = os.path.basename(location)
    if not locators.is_file(location):
        archives: list[Found] = []
        loose = _listing(_loose(walk(location, remarks), archives))
        if not archives:
            return loose
        if len(loose.images):
            example = names.printable(min(archives)[0])
            remarks.warnings.append(f"Archives beside loose images were not read, such as {example}.")
            for path, _ in archives:
                remarks.skip(path)
            return loose
        return _listing(_members(location, archives, remarks, prefixed=True), shards=True)
    if name.lower().endswith(names.COMPRESSED_ARCHIVES):
        raise InputError(f"{location} cannot be read in place; unpack it, or repack it as .zip or plain .tar")
    found = [(name, stamp_of(location))]
    if name.lower().endswith(names.ARCHIVES):
        return _listing(_members(locators.base_of(location), found, remarks, prefixed=False))
    return _listing(_loose(found if name.lower().endswith((*IMAGES, ZARR)) else [], []))


def _loose(found: Iterable[Found], archives: list[Found]) -> Iterator[Row]:
    """The rows of all files but archives, which are added to `archives`."""
    for path, stamp in found:
        if path.lower().endswith(names.ARCHIVES):
            archives.append((path, stamp))
        elif (shown := names.printable(path)) == path:
            yield path, None, stamp, None
        else:
            yield shown, locators.locator(path), stamp, None


def _members(base: str, archives: list[Found], remarks: Remarks, *, prefixed: bool) -> Iterator[Row]:
    from texpipe.datasets.archives import members, sample_of

    for archive, stamp in archives:
        labels: dict[str, str] = {}
        for name, member in members(f"{base}/{archive}", labels, remarks):
            yield (
                names.printable(f"{archive}/{name}" if prefixed else name),
                locators.locator(archive, member),
                stamp and f"{stamp}-{member.offset:x}",
                labels.get(sample_of(name)),
            )


def _listing(rows: Iterator[Row], *, shards: bool = False) -> Listing:
    lists: dict[str, str] = {}

    def batches() -> Iterator[pa.Table]:
        yield _SCHEMA.empty_table()
        while batch := list(islice(rows, BATCH)):
            texts = {row[0]: row[1] or row[0] for row in batch if row[0][-4:].lower() == ".txt"}
            lists.update(texts)
            if images := [row for row in batch if row[0] not in texts]:
                yield pa.table(list(zip(*images, strict=True)), schema=_SCHEMA)

    columns = pa.concat_tables(within_limit(batches())).columns
    order = pc.sort_indices(columns[0])
    ids, paths, stamps, labels = (columns.pop(0).take(order) for _ in _SCHEMA)  # each is freed in turn
    paths = ids if paths.null_count == len(paths) else pc.coalesce(paths, ids)
    return Listing(pa.table([ids, paths, stamps, labels], schema=_SCHEMA), lists, shards)
