"""Local files, remote objects and archive members as seekable byte streams."""

import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from texpipe.datasets import names
from texpipe.errors import ImageError, InputError
from texpipe.locations import explained, is_remote, object_store

if TYPE_CHECKING:
    from obstore import GetResult
    from obstore.store import ObjectStore

SMALL = 16 << 20  # files up to this many bytes are read in one piece
CHANGED = "changed during the run"
_READ_AHEAD = 1 << 20
_SPECIAL = "\0"  # starts no file name
ABSENT = ""  # the locator of a file that should exist and does not


class Member(NamedTuple):
    """Where an archive keeps a file, so that workers never read the archive's directory."""

    offset: int  # of the data in a tar, of the local header in a zip
    size: int
    zip: Sequence[int] = ()  # method, compressed size, CRC


def locator(path: str, member: Member | None = None) -> str:
    """The manifest's text for a file: its path, unless it is in an archive or its name is not UTF-8."""
    if member is None and names.printable(path) == path:
        return path
    return _SPECIAL + json.dumps([path, member], separators=(",", ":"))


def unpack(text: str) -> tuple[str, Member | None]:
    """The inverse of `locator`."""
    path, member = json.loads(text[1:]) if text.startswith(_SPECIAL) else (text, None)
    return path, Member(*member) if member else None


def locate(base: str, text: str) -> tuple[str, Member | None]:
    """The absolute location of the file or archive that a locator names."""
    if text == ABSENT:
        raise FileNotFoundError
    path, member = unpack(text)
    return path if os.path.isabs(path) or is_remote(path) else f"{base}/{path}", member


def is_zarr(location: str) -> bool:
    return location.lower().endswith(names.ZARR)


def is_file(location: str) -> bool:
    """Whether a location is one image, archive or manifest. Remote ones are judged by their suffix."""
    if is_remote(location):
        suffixes = (*names.IMAGES, *names.ARCHIVES, *names.COMPRESSED_ARCHIVES, *names.SHEETS, names.ZARR)
        return location.lower().endswith(suffixes)
    return os.path.isfile(location) or (is_zarr(location) and os.path.isdir(location))


def base_of(location: str) -> str:
    """The folder that a dataset's relative paths start from."""
    return os.path.dirname(location) if is_file(location) else location


def bucket_and_key(uri: str) -> tuple[ObjectStore, str]:
    """Keys are kept out of the store's URL, where `#`, `?` and `%` would mean something else."""
    scheme, _, rest = uri.partition("://")
    bucket, _, key = rest.partition("/")
    return object_store(f"{scheme}://{bucket}"), key


def fetch(location: str, member: Member | None = None) -> bytes | BinaryIO:
    """The content of a small file, or an open stream over a large one."""
    if member is not None:
        return _fetch_member(location, member)
    if is_remote(location):
        with _remote_faults(location):
            reply = _get(location)
            if reply.meta["size"] <= SMALL:
                return bytes(reply.bytes())
        return _remote_stream(location, reply.meta["size"], reply.meta["e_tag"])
    with open(location, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size <= SMALL:
            return file.readall()
    return open(location, "rb")


def as_stream(content: bytes | BinaryIO) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content


def read_bytes(location: str, member: Member | None = None) -> bytes:
    with as_stream(fetch(location, member)) as stream:
        return stream.read()


def read_text(location: str, member: Member | None = None) -> str:
    try:
        return read_bytes(location, member).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{location}, line {line}: the text is not UTF-8; save it as UTF-8 (in Excel, as CSV UTF-8)"
        ) from None


def _fetch_member(archive: str, member: Member) -> bytes | BinaryIO:
    start, size = member.offset, member.size
    if member.zip:
        import struct
        import zipfile

        entry = zipfile.ZipInfo()
        entry.file_size, (entry.compress_type, entry.compress_size, entry.CRC) = size, member.zip
        start += 30 + sum(struct.unpack("<HH", _read_range(archive, start + 26, start + 30)))
        if size <= SMALL or entry.compress_type != zipfile.ZIP_STORED:
            unpacked = zipfile.ZipExtFile(_window(archive, start, entry.compress_size), "r", entry)
            return unpacked.read() if size <= SMALL else cast(BinaryIO, unpacked)
    if size <= SMALL:
        return _read_range(archive, start, start + size)
    return _window(archive, start, size)


def _read_range(location: str, start: int, stop: int, e_tag: str | None = None) -> bytes:
    if start == stop:
        return b""
    if is_remote(location):
        with _remote_faults(location):
            options = {"range": (start, stop)} | ({"if_match": e_tag} if e_tag else {})
            return bytes(_get(location, **options).bytes())
    with open(location, "rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _get(uri: str, **options: object) -> GetResult:
    store, key = bucket_and_key(uri)
    return store.get(key, options=options)  # type: ignore[arg-type]


@contextmanager
def _remote_faults(uri: str) -> Iterator[None]:
    from obstore.exceptions import PermissionDeniedError, PreconditionError

    with explained(uri):
        try:
            yield
        except PreconditionError:
            raise ImageError(CHANGED) from None
        except PermissionDeniedError:
            raise ImageError("access denied") from None


def _remote_stream(uri: str, size: int, e_tag: str | None) -> BinaryIO:
    return io.BufferedReader(_Ranges(lambda a, b: _read_range(uri, a, b, e_tag), size), _READ_AHEAD)


def _window(location: str, start: int, size: int) -> BinaryIO:
    ranges = _Ranges(lambda a, b: _read_range(location, start + a, start + b), size)
    return io.BufferedReader(ranges, max(1, min(size, _READ_AHEAD)))


class _Ranges(io.RawIOBase):
    """A file made of a function that reads ranges of bytes."""

    def __init__(self, read_range: Callable[[int, int], bytes], size: int) -> None:
        self.read_range, self.size, self.position = read_range, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readall(self) -> bytes:
        return self._take(self.size)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, count: int) -> bytes:
        data = self.read_range(self.position, max(self.position, min(self.size, self.position + count)))
        self.position += len(data)
        return data
