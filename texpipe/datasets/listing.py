"""Everything at a location, as a table: a folder's files, or the members of its archives."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import BATCH, LISTED, held
from texpipe.datasets.members import Job, Spread, here, members
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.walk import Found, stamp_of, walk
from texpipe.errors import InputError
from texpipe.images.streams import ZARR
from texpipe.images.suffixes import IMAGES
from texpipe.spool import Spool, sorted_by


@dataclass(frozen=True)
class Listing:
    rows: Spool  # the `LISTED` columns of each image, sorted by id
    lists: dict[str, str]  # the path of each Outex list, by its id
    shards: bool  # whether ids start with the path of an archive

    @property
    def images(self) -> pa.Table:
        return held(self.rows) if len(self.rows) else LISTED.empty_table()


def list_location(location: str, remarks: Remarks) -> Listing:
    return unpacked(look_at(location, remarks), remarks, here)


def unpacked(found: Listing | list[Job], remarks: Remarks, spread: Spread) -> Listing:
    if isinstance(found, Listing):
        return found
    return _listing(members(found, remarks, spread), shards=found[0].prefixed)


def look_at(location: str, remarks: Remarks) -> Listing | list[Job]:
    """The loose images, or else the archives to list. Beside loose images those are mostly copies."""
    name = os.path.basename(location)
    if not locators.is_file(location):
        archives: list[Found] = []
        loose = _listing(_loose(walk(location, remarks), archives))
        if not archives:
            return loose
        if len(loose.rows):
            example = names.printable(min(archives)[0])
            remarks.warnings.append(f"Archives beside loose images were not read, such as {example}.")
            for path, _ in archives:
                remarks.skip(path)
            return loose
        return [Job(location, *archive, prefixed=True) for archive in sorted(archives)]
    if name.lower().endswith(names.COMPRESSED_ARCHIVES):
        raise InputError(f"{location} cannot be read in place; unpack it, or repack it as .zip or plain .tar")
    found = name, stamp_of(location)
    if name.lower().endswith(names.ARCHIVES):
        return [Job(locators.base_of(location), *found, prefixed=False)]
    return _listing(_loose([found] if name.lower().endswith((*IMAGES, ZARR)) else [], []))


def _loose(found: Iterable[Found], archives: list[Found]) -> Iterator[pa.Table]:
    """The rows of all files but archives, which are added to `archives`."""
    for batch in batched(found, BATCH, strict=False):
        rows = []
        for path, stamp in batch:
            if path.lower().endswith(names.ARCHIVES):
                archives.append((path, stamp))
            else:
                shown = names.printable(path)
                rows.append((shown, path if shown == path else locators.locator(path), stamp, None))
        if rows:
            yield pa.table(list(zip(*rows, strict=True)), schema=LISTED)


def _listing(tables: Iterator[pa.Table], *, shards: bool = False) -> Listing:
    lists: dict[str, str] = {}

    def images() -> Iterator[pa.Table]:
        for table in tables:
            texts = pc.ends_with(table["id"], ".txt", ignore_case=True)
            if found := table.filter(texts):
                lists.update(zip(found["id"].to_pylist(), found["path"].to_pylist(), strict=True))
            yield table.filter(pc.invert(texts)) if found else table

    return Listing(sorted_by("id", images()), lists, shards)
