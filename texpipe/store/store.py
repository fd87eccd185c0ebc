"""Opening a store, and writing and reading its bundles. Every read is checked against the log's hash."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote
from texpipe.store.log import ENTRIES, Log, damage, path_of, unseal
from texpipe.store.objects import Objects
from texpipe.store.state import Bundle, Json, Kind, State
from texpipe.store.unique import unique_name

FORMAT = 2
MARKER = "texpipe-store.json"
MARKER_TEXT = json.dumps({"texpipe_store_format": FORMAT}).encode()

# What an empty volume or an interrupted creation holds.
_HARMLESS = {"staging", "lost+found", ".DS_Store"}


@dataclass(frozen=True)
class Store:
    location: str

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Store, (self.location,)  # workers get bundles from the driver, and never read the log

    @classmethod
    def open(cls, location: str | os.PathLike[str], *, create: bool = False) -> Store:
        store = cls(absolute(location))
        if not store.read_format(create=create):
            raise damage(store.location, MARKER, "missing or damaged")
        return store

    def read_format(self, *, create: bool = False) -> int:
        """0 if the marker is damaged. Refuses, untouched, what is no store or one of a later format."""
        if not is_remote(self.location):
            if create:
                with suppress(FileExistsError):  # also when another run has just made it
                    os.makedirs(self.location)
            if not os.path.isdir(self.location):
                raise InputError(f"there is no store at {self.location}")
        if (marker := self.objects.get(MARKER)) is None:
            if not set(self.objects.children()) - _HARMLESS:
                if not create:
                    raise InputError(f"there is no store at {self.location}")
                self.objects.create(MARKER, MARKER_TEXT)
            marker = self.objects.get(MARKER)
        found = 0
        with suppress(ValueError, KeyError, TypeError):
            found = int(json.loads(marker or b"")["texpipe_store_format"])
        if found > FORMAT:
            raise InputError(
                f"{self.location}/{MARKER} declares store format {found}, and this texpipe reads formats "
                f"up to {FORMAT}; upgrade texpipe"
            )
        if found < 1 and unseal(self.objects.get(path_of(ENTRIES, 1)), 1) is None:
            raise InputError(
                f"{self.location} is not a texpipe store; give a store, or a new or empty folder"
            )
        return max(found, 0)

    @property
    def objects(self) -> Objects:
        return Objects(self.location)

    @cached_property
    def log(self) -> Log:
        return Log(self.objects)

    @property
    def state(self) -> State:
        return self.log.state

    def write(self, kind: Kind, name: str, objects: Mapping[str, bytes], meta: Json) -> Bundle:
        """Write a bundle. It is garbage until the log commits it."""
        folder = f"{kind}/{unique_name()}"
        self.objects.put_folder(folder, objects)
        return Bundle(folder, name, {key: _checksum(data) for key, data in objects.items()}, meta)

    def fetch(self, bundle: Bundle, name: str) -> bytes | str:
        """An object's bytes, or in a word what is wrong with it."""
        data = self.objects.get(f"{bundle.folder}/{name}")
        if data is None:
            return "missing"
        if len(data) < bundle.objects[name]["size"]:
            return "truncated"
        return data if _checksum(data) == bundle.objects[name] else "damaged"

    def read(self, bundle: Bundle, name: str) -> bytes:
        data = self.fetch(bundle, name)
        if isinstance(data, str):
            raise damage(self.location, f"{bundle.folder}/{name}", data)
        return data

    def in_turn[J, R](self, request: Callable[[J], R], jobs: Iterable[J]) -> Iterator[R]:
        """`map`, a few requests ahead where each has a server's latency."""
        if is_remote(self.location):
            with ThreadPoolExecutor(8) as pool:
                yield from pool.map(request, jobs, buffersize=8)
        else:
            yield from map(request, jobs)

    def read_table(self, bundle: Bundle, name: str, columns: list[str] | None = None) -> pa.Table:
        return from_parquet(self.read(bundle, name), columns)


def from_parquet(data: bytes, columns: list[str] | None = None) -> pa.Table:
    """Of `columns`, those that the table has."""
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False)
    return bytes(sink.getvalue())


def _checksum(data: bytes) -> Json:
    return {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
