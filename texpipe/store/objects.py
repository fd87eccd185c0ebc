"""Durable puts and patient gets under one location, local or remote."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from texpipe.locations import is_remote
from texpipe.store.bucket import Bucket
from texpipe.store.disk import STAGING, Disk
from texpipe.store.unique import unique_name


@dataclass(frozen=True)
class Objects:
    """What is written is on the disk when the call returns."""

    location: str

    def get(self, path: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._medium.get(path)
        return None

    def put(self, path: str, data: bytes) -> None:
        """Replace an object atomically."""
        self._medium.put(path, data)

    def put_folder(self, folder: str, objects: Mapping[str, bytes]) -> None:
        self._medium.put_folder(folder, objects)

    def create(self, path: str, data: bytes) -> bool:
        """Write an object, whole, unless it exists."""
        try:
            self._medium.create(path, data)
        except FileExistsError:
            return False
        return True

    def listing(self, folder: str) -> dict[str, tuple[int, float]]:
        """Size and modification time of every object under a folder, in the order of their paths."""
        return {path: (size, time) for path, size, time in sorted(self._medium.listing(folder))}

    def children(self, folder: str = "", after: str = "") -> list[str]:
        """The objects and folders directly in a folder. `after` is only for one without folders."""
        return sorted(self._medium.children(folder, after))

    def head(self, path: str) -> tuple[int, float] | None:
        """An object's size and modification time."""
        with suppress(FileNotFoundError):
            return self._medium.head(path)
        return None

    def delete(self, path: str) -> None:
        """Remove an object, or a folder with all that it holds."""
        with suppress(FileNotFoundError):
            self._medium.delete(path)

    def now(self) -> float:
        """The time by the clock that dates the objects, which need not be this machine's."""
        probe = f"{STAGING}/{unique_name()}"
        try:
            self.put(probe, b"")
            return (self.head(probe) or (0, 0.0))[1]
        finally:
            self.delete(probe)

    @cached_property
    def _medium(self) -> Disk | Bucket:
        return Bucket(self.location) if is_remote(self.location) else Disk(Path(self.location))
