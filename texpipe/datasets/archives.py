"""The directories of zip and uncompressed tar archives."""

import posixpath
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from texpipe.datasets import names
from texpipe.datasets.locators import SPARSE
from texpipe.errors import InputError
from texpipe.images.streams import Member, as_stream, fetch

STRETCH, STRETCH_BYTES = 16_384, 1 << 30
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class Stretch(NamedTuple):
    """Consecutive members of an archive."""

    members: dict[str, Member]  # as when unpacking, the last file of a name wins
    labels: dict[str, str]  # the text of WebDataset's `.cls` files, by sample
    linked: bool = False
    rest: int | None = None  # where the next stretch starts


def read_stretch(archive: str, start: int | None) -> Stretch:
    """A bounded stretch of a tar from `start`; or, without that and for a zip, all of the archive."""
    try:
        with as_stream(fetch(archive)) as stream:
            return (
                Stretch(dict(_zip(stream)), {}) if archive.lower().endswith(".zip") else _tar(stream, start)
            )
    except (OSError, ValueError, NotImplementedError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"{names.printable(archive)}: the archive cannot be read: {error}") from None


def sample_of(name: str) -> str:
    """WebDataset's key: a path up to the first dot of its file name."""
    folder, slash, file = name.rpartition("/")
    return folder + slash + file.partition(".")[0]


def _clean(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")


def _zip(stream: BinaryIO) -> Iterator[tuple[str, Member]]:
    for entry in zipfile.ZipFile(stream).infolist():
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in _METHODS:
            raise ValueError(f"{entry.filename} is encrypted or packed by a rare method; unpack it first")
        name = entry.filename
        if not (entry.flag_bits & _UTF8_NAMES or name.isascii()):
            # macOS and Linux write UTF-8 names without setting the flag that says so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not entry.is_dir():
            packing = entry.compress_type, entry.compress_size, entry.CRC
            yield _clean(name), Member(entry.header_offset, entry.file_size, packing)


def _tar(stream: BinaryIO, start: int | None) -> Stretch:
    stream.seek(start or 0)
    files: dict[str, Member] = {}
    labels: dict[str, str] = {}
    links: dict[str, str] = {}
    rest, name = None, ""
    with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as tar:
        while entry := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            before, name = name, _clean(entry.name)
            full = start is not None and (len(files) >= STRETCH or entry.offset - start > STRETCH_BYTES)
            if full and sample_of(name) != sample_of(before):
                rest = entry.offset
                break
            if entry.islnk() or entry.issym():
                folder = posixpath.dirname(name) if entry.issym() else ""
                links[name] = _clean(posixpath.join(folder, entry.linkname))
            elif entry.isfile() and name.lower().endswith(".cls") and not names.is_stray_path(name):
                stream.seek(entry.offset_data)
                labels[sample_of(name)] = stream.read(entry.size).decode().strip()
            elif entry.isfile():
                files[name] = Member(entry.offset_data, SPARSE if entry.issparse() else entry.size)
        else:
            # tarfile takes a damaged or missing header for the end of the archive.
            stream.seek(tar.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise ValueError(f"it is truncated or damaged at byte {tar.offset}")
    # A link that leaves the archive reads as an empty file, and so becomes a failure.
    files |= {name: files.get(target, Member(0, 0)) for name, target in links.items()}
    return Stretch(files, labels, bool(links), rest)
