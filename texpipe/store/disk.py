"""A store's objects as files. Unlike obstore, plain calls also work in a forked child."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from texpipe.errors import InputError, NoRoom, StoreError
from texpipe.store.unique import unique_name

STAGING = "staging"
_NO_LINKS = errno.EPERM, errno.ENOTSUP, errno.ENOSYS


@dataclass(frozen=True)
class Disk:
    """The methods are those of `Objects`."""

    root: Path

    def get(self, path: str) -> bytes:
        with self._explained(path):
            return (self.root / path).read_bytes()

    def put(self, path: str, data: bytes) -> None:
        with self._staged(path, data) as draft:
            os.replace(draft, self.root / path)

    def put_folder(self, folder: str, objects: Mapping[str, bytes]) -> None:
        with self._explained(folder):
            for name, data in objects.items():
                _write(self.root / folder / name, data)
            _sync(self.root / folder, (self.root / folder).parent)

    def create(self, path: str, data: bytes) -> None:
        with self._staged(path, data) as draft:
            try:
                os.link(draft, self.root / path)
            except OSError as error:
                if error.errno not in _NO_LINKS:
                    raise
                raise InputError(
                    f"{self.root} is on a file system without hard links, such as exFAT or some SMB shares, "
                    "and a store needs them to commit safely; give --store a folder on another disk, or an "
                    "s3:// URI. The images can stay where they are"
                ) from None

    def listing(self, folder: str) -> Iterator[tuple[str, int, float]]:
        for home, _, names in os.walk(self.root / folder):
            for path in (Path(home, name) for name in names):
                with suppress(FileNotFoundError):
                    stat = path.stat()
                    yield path.relative_to(self.root).as_posix(), stat.st_size, stat.st_mtime

    def children(self, folder: str, after: str) -> list[str]:
        with self._explained(folder), suppress(FileNotFoundError):
            paths = (f"{folder}/{name}" if folder else name for name in os.listdir(self.root / folder))
            return [path for path in paths if path > after]
        return []

    def head(self, path: str) -> tuple[int, float]:
        with self._explained(path):
            stat = (self.root / path).stat()
        return stat.st_size, stat.st_mtime

    def delete(self, path: str) -> None:
        with self._explained(path):
            (shutil.rmtree if (self.root / path).is_dir() else os.unlink)(self.root / path)

    @contextmanager
    def _staged(self, path: str, data: bytes) -> Iterator[Path]:
        """Synced under another name first, or a power cut could leave an empty object at `path`."""
        draft, home = self.root / STAGING / unique_name(), (self.root / path).parent
        with self._explained(path):
            try:
                _write(draft, data)
                home.mkdir(parents=True, exist_ok=True)
                yield draft
                _sync(home, self.root)
            finally:
                with suppress(OSError):
                    draft.unlink()

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError, FileExistsError:
            raise
        except OSError as error:
            kind = NoRoom if error.errno in (errno.ENOSPC, errno.EDQUOT) else StoreError
            raise kind(f"{self.root / path}: {error.strerror}") from None


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync(*folders: Path) -> None:
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
