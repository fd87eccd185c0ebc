"""Local files, remote objects and archive members as seekable byte streams."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from texpipe.errors import ImageError
from texpipe.locations import bucket_and_key, explained, is_remote
from texpipe.stalls import progress, waiting

if TYPE_CHECKING:
    from obstore import GetResult

SMALL = 16 << 20  # files up to this many bytes are read in one piece
CHANGED = "changed during the run"
_READ_AHEAD = 1 << 20
_PIECE = 1 << 20  # of a local read, which shows its progress only between pieces
_ENDLESS = 1 << 30  # where reading stops in a pipe or device, which claims no size
ZARR = ".zarr"

Content = bytes | BinaryIO | str  # a small file, a large one, or the location of a Zarr folder


class Member(NamedTuple):
    """Where an archive keeps a file, so that workers never read the archive's directory."""

    offset: int  # of the data in a tar, of the local header in a zip
    size: int
    zip: Sequence[int] = ()  # method, compressed size, CRC


def is_zarr(location: str) -> bool:
    return location.lower().endswith(ZARR)


def fetch(location: str, member: Member | None = None) -> bytes | BinaryIO:
    """The content of a small file, or an open stream over a large one."""
    if member is not None:
        return _fetch_member(location, member)
    with waiting(location):
        if is_remote(location):
            with _remote_faults(location):
                reply = _get(location)
                if reply.meta["size"] <= SMALL:
                    return _body(reply)
            return _remote_stream(location, reply.meta["size"], reply.meta["e_tag"])
        with open(location, "rb", buffering=0) as file:
            if (size := os.fstat(file.fileno()).st_size) <= SMALL:
                return _in_pieces(file, _ENDLESS, size or _PIECE)
        return io.BufferedReader(_LargeFile(location))


def fetch_image(location: str, member: Member | None = None) -> Content:
    return location if is_zarr(location) else fetch(location, member)


def as_stream(content: bytes | BinaryIO) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content


def read_bytes(location: str, member: Member | None = None) -> bytes:
    with as_stream(fetch(location, member)) as stream:
        return stream.read()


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
    # One stalled range of an archive must not fail its other members.
    with waiting(location if e_tag else f"{location} at byte {start}"):
        if is_remote(location):
            with _remote_faults(location):
                options = {"range": (start, stop)} | ({"if_match": e_tag} if e_tag else {})
                return _body(_get(location, **options))
        with open(location, "rb", buffering=0) as file:
            file.seek(start)
            return _in_pieces(file, stop - start, _PIECE)


def _in_pieces(file: io.FileIO, most: int, piece_size: int) -> bytes:
    pieces = []
    while most and (piece := file.read(min(most, piece_size, _PIECE))):
        pieces.append(piece)
        most -= len(piece)
        progress()
    return b"".join(pieces)


def _body(reply: GetResult) -> bytes:
    pieces = []
    for piece in reply.stream(min_chunk_size=1):
        pieces.append(piece)
        progress()
    return b"".join(pieces)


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


class _LargeFile(io.FileIO):
    """A local file whose reads are marked."""

    def readall(self) -> bytes:
        with waiting(str(self.name)):
            return _in_pieces(self, sys.maxsize, _PIECE)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with waiting(str(self.name)):
            return super().readinto(buffer[:_PIECE])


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
