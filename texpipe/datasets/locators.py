"""Where a dataset's files are: a manifest's text for each, and the folder that it starts from."""

import json
import os

from texpipe.datasets import names
from texpipe.errors import ImageError, InputError
from texpipe.images.streams import ZARR, Member, is_zarr, read_bytes
from texpipe.images.suffixes import IMAGES
from texpipe.locations import is_remote

SPECIAL = "\0"  # starts no file name
ABSENT = ""  # the locator of a file that should exist and does not
SPARSE = -1  # as the size of a tar's member that is stored in pieces


def locator(path: str, member: Member | None = None) -> str:
    """The manifest's text for a file: its path, unless it is in an archive or its name is not UTF-8."""
    if member is None and names.printable(path) == path:
        return path
    return SPECIAL + json.dumps([path, member], separators=(",", ":"))


def unpack(text: str) -> tuple[str, Member | None]:
    """The inverse of `locator`."""
    path, member = json.loads(text[1:]) if text.startswith(SPECIAL) else (text, None)
    return path, Member(*member) if member else None


def locate(base: str, text: str) -> tuple[str, Member | None]:
    """The absolute location of the file or archive that a locator names."""
    if text == ABSENT:
        raise FileNotFoundError
    path, member = unpack(text)
    if member and member.size == SPARSE:
        raise ImageError("the archive holds it as a sparse file, which cannot be read in place; unpack it")
    return path if os.path.isabs(path) or is_remote(path) else f"{base}/{path}", member


def is_file(location: str) -> bool:
    """Whether a location is one image, archive or manifest. Remote ones are judged by their suffix."""
    if is_remote(location):
        suffixes = (*IMAGES, *names.ARCHIVES, *names.COMPRESSED_ARCHIVES, *names.SHEETS, ZARR)
        return location.lower().endswith(suffixes)
    return os.path.isfile(location) or (is_zarr(location) and os.path.isdir(location))


def is_image(location: str) -> bool:
    """Whether a location is one image, or else nothing at all, and so is no dataset of several."""
    several = location.lower().endswith((*names.ARCHIVES, *names.COMPRESSED_ARCHIVES, *names.SHEETS))
    return not several and (is_file(location) or not (is_remote(location) or os.path.isdir(location)))


def base_of(location: str) -> str:
    """The folder that a dataset's relative paths start from."""
    return os.path.dirname(location) if is_file(location) else location


def read_text(location: str, member: Member | None = None) -> str:
    try:
        return read_bytes(location, member).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_utf8(location, error.object.count(b"\n", 0, error.start) + 1) from None


def not_utf8(location: str, line: int) -> InputError:
    return InputError(
        f"{location}, line {line}: the text is not UTF-8; save it as UTF-8 (in Excel, as CSV UTF-8)"
    )
