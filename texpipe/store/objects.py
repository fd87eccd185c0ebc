"""Durable puts and patient gets under one location, local or remote."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from texpipe.errors import TransientError
from texpipe.locations import explained, is_remote, object_store

if TYPE_CHECKING:
    from obstore.store import ObjectStore


PATIENCE_SECONDS = 20


def unique_name() -> str:
    """A name that no other writer picks, and that tells when it was made."""
    return f"{time.time_ns() // 1_000_000:013d}-{uuid.uuid4().hex[:16]}"


def made_at(path: str) -> float:
    """The time in a path that ends in a `unique_name`; never, for anything that is not ours."""
    milliseconds, _, rest = path.rpartition("/")[2].partition("-")
    return int(milliseconds) / 1000 if milliseconds.isdecimal() and len(rest) == 16 else float("inf")


@dataclass(frozen=True)
class Objects:
    location: str

    def get(self, path: str) -> bytes | None:
        try:
            return self._attempt(path, lambda store: bytes(store.get(path).bytes()))
        except FileNotFoundError:
            return None

    def put(self, path: str, data: bytes) -> None:
        """Replace an object atomically. It may not outlive a power cut."""
        self._attempt(path, lambda store: store.put(path, data))

    def put_folder(self, folder: str, objects: Mapping[str, bytes]) -> None:
        """Write objects that are on the disk when this returns."""
        paths = {f"{folder}/{name}": data for name, data in objects.items()}
        for path, data in paths.items():
            self.put(path, data)
        self._sync(*paths, folder, os.path.dirname(folder))

    def create(self, path: str, data: bytes) -> bool:
        """Write an object, whole and durably, unless it exists."""
        try:
            if is_remote(self.location):
                self._attempt(path, lambda store: store.put(path, data, mode="create"))
            else:
                self._create_locally(path, data)
        except FileExistsError:
            return False
        return True

    def listing(self, folder: str, after: str | None = None) -> dict[str, tuple[int, float]]:
        """Size and modification time of every object under a folder, in the order of their paths."""
        found = self._attempt(folder, lambda store: store.list(folder, offset=after).collect())
        found = sorted(found, key=lambda meta: meta["path"])
        return {meta["path"]: (meta["size"], meta["last_modified"].timestamp()) for meta in found}

    def children(self, folder: str | None = None) -> list[str]:
        """The objects and folders directly in a folder."""
        found = self._attempt(folder or "", lambda store: store.list_with_delimiter(folder))
        return [*found["common_prefixes"], *(meta["path"] for meta in found["objects"])]

    def delete(self, path: str) -> None:
        """Remove an object, or a folder with all that it holds."""
        local = Path(self.location, path)
        with suppress(FileNotFoundError):
            if not is_remote(self.location) and local.is_dir():
                shutil.rmtree(local)  # obstore neither lists nor deletes what a killed put left
            else:
                self._attempt(path, lambda store: store.delete([*self.listing(path)] or path))

    def _create_locally(self, path: str, data: bytes) -> None:
        # Synced under another name first, or a power cut could leave an empty object at `path`.
        staged = f"staging/{unique_name()}"
        try:
            self.put(staged, data)
            self._sync(staged)
            self._attempt(path, lambda store: store.copy(staged, path, overwrite=False))
            self._sync(os.path.dirname(path), "")
        finally:
            self.delete(staged)

    def _sync(self, *paths: str) -> None:
        if is_remote(self.location):
            return
        for path in paths:
            descriptor = os.open(os.path.join(self.location, path), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _attempt[T](self, path: str, request: Callable[[ObjectStore], T]) -> T:
        # obstore repeats a request that never arrived, but not one that a restart cut off half-way.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                with explained(f"{self.location}/{path}"):
                    return request(object_store(self.location))
            except TransientError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
