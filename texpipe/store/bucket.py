"""A store's objects in object storage."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from texpipe.errors import TransientError
from texpipe.locations import bucket_and_key, explained

if TYPE_CHECKING:
    from obstore.store import ObjectStore

PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Bucket:
    """The methods are those of `Objects`."""

    uri: str

    def get(self, path: str) -> bytes:
        return self._attempt(path, lambda store, key: bytes(store.get(key).bytes()))

    def put(self, path: str, data: bytes) -> None:
        self._attempt(path, lambda store, key: store.put(key, data))

    def put_folder(self, folder: str, objects: Mapping[str, bytes]) -> None:
        for name, data in objects.items():
            self.put(f"{folder}/{name}", data)

    def create(self, path: str, data: bytes) -> None:
        self._attempt(path, lambda store, key: store.put(key, data, mode="create"))

    def listing(self, folder: str, after: str = "") -> Iterator[tuple[str, int, float]]:
        offset = self._root + after if after else None
        for meta in self._attempt(folder, lambda store, key: store.list(key, offset=offset).collect()):
            if path := self._relative(meta["path"]):
                yield path, meta["size"], meta["last_modified"].timestamp()

    def children(self, folder: str, after: str) -> list[str]:
        if after:
            return [path for path, _, _ in self.listing(folder, after)]
        found = self._attempt(folder, lambda store, key: store.list_with_delimiter(key))
        keys = [*found["common_prefixes"], *(meta["path"] for meta in found["objects"])]
        return [path for path in map(self._relative, keys) if path != folder]

    def head(self, path: str) -> tuple[int, float]:
        meta = self._attempt(path, lambda store, key: store.head(key))
        return meta["size"], meta["last_modified"].timestamp()

    def delete(self, path: str) -> None:
        inside = [self._root + each for each, _, _ in self.listing(path)]
        self._attempt(path, lambda store, key: store.delete(inside or key))

    @property
    def _root(self) -> str:
        key = bucket_and_key(self.uri)[1]
        return key and f"{key}/"

    def _relative(self, key: str) -> str:
        """Empty for the marker that consoles write to show the store's own folder."""
        return f"{key}/".removeprefix(self._root).rstrip("/")

    def _attempt[T](self, path: str, request: Callable[[ObjectStore, str], T]) -> T:
        # obstore repeats a request that never arrived, but not one that a restart cut off half-way.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                with explained(location := f"{self.uri}/{path}".rstrip("/")):
                    return request(*bucket_and_key(location))
            except TransientError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
