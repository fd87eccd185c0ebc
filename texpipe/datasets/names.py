"""What the name of a file or folder says about it."""

import posixpath
import re

from texpipe.images.suffixes import IMAGES

ARCHIVES = (".zip", ".tar")
COMPRESSED_ARCHIVES = (".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2", ".tar.zst", ".7z", ".rar")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEETS = (".csv", ".tsv", ".txt", ".parquet", *WORKBOOKS)
OUTEX_LISTS = ("train.txt", "test.txt", "classes.txt")
STORE_MARKER = "texpipe-store.json"
REPORT_LEDGER = ".texpipe-report.json"  # its keys name the files that a report wrote beside it

_OWN = {"texpipe-store", "texpipe-reports", REPORT_LEDGER}
_FOREIGN_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found", *_OWN}
_LIKE_A_BYTE = re.compile(r"\\(?=x(?:[89a-f][0-9a-f]|5c))")
_LISTED = IMAGES + ARCHIVES + OUTEX_LISTS


def is_stray_folder(name: str) -> bool:
    return name.startswith(".") or name.lower() in _FOREIGN_FOLDERS


def is_listed(name: str) -> bool:
    """Whether a file of this name can matter to a dataset."""
    return name.lower().endswith(_LISTED) and not name.startswith(".")


def is_stray_path(path: str) -> bool:
    """Whether a relative path is hidden, or lies in a stray folder."""
    return any(map(is_stray_folder, path.split("/")))


def is_own_path(path: str) -> bool:
    """Whether texpipe wrote it."""
    return not _OWN.isdisjoint(path.lower().split("/"))


def stem(path: str) -> str:
    """A path without its suffix, or both suffixes of `.ome.tif`."""
    return posixpath.splitext(path)[0].removesuffix(".ome")


def printable(path: str) -> str:
    """A path as valid text: bytes of a file name that are not UTF-8 are spelled out, as in `\\xe9`.

    So is a backslash that only seems to start such a byte, or two files could have one id.
    """
    if "\\" in path:
        path = _LIKE_A_BYTE.sub(r"\\x5c", path)
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")
