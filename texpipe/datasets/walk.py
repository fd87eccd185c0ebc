"""Listing folders and buckets, with a stamp for each file that changes whenever its content could."""

import errno
import hashlib
import json
import math
import os
import posixpath
import time
from collections import deque
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, cast

from texpipe.aws import list_keys
from texpipe.datasets import names
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError
from texpipe.images.streams import ZARR, is_zarr
from texpipe.locations import bucket_and_key, explained, is_remote
from texpipe.stalls import progress, waiting

if TYPE_CHECKING:
    from obstore import ObjectMeta

Found = tuple[str, str | None]  # a relative path and its stamp

# File systems round times to as much as two seconds, so a file this young can change and keep its times.
_SETTLING_NS = 2_000_000_000


def walk(root: str, remarks: Remarks) -> Iterator[Found]:
    """The images, archives and lists under `root`, in no particular order. A Zarr folder is one image."""
    return _walk_bucket(root, remarks) if is_remote(root) else _walk_folder(root, remarks)


def objects_under(root: str, *, wary: bool = True) -> list[Found]:
    """Every file under `root`, sorted."""
    if is_remote(root):
        return sorted(_objects(root))

    def fail(error: OSError) -> None:
        raise error

    paths = [os.path.join(folder, name) for folder, _, files in os.walk(root, onerror=fail) for name in files]
    return sorted(
        (os.path.relpath(path, root).replace(os.sep, "/"), stamp_of(path, wary=wary)) for path in paths
    )


def stamp_of(location: str, *, wary: bool = True) -> str | None:
    """The stamp of one file or Zarr folder; raises `FileNotFoundError` if there is none.

    If `wary`, a file that is too young to be trusted has no stamp.
    """
    if is_zarr(location):
        if not (parts := objects_under(location, wary=wary)):
            raise FileNotFoundError(location)
        return _joint_stamp(parts)
    with waiting(location):
        if is_remote(location):
            store, key = bucket_and_key(location)
            with explained(location):
                return _remote_stamp(store.head(key))
        return _local_stamp(os.stat(location), time.time_ns() - _SETTLING_NS if wary else math.inf)


def _local_stamp(stat: os.stat_result, settled: float) -> str | None:
    modified, changed = stat.st_mtime_ns, stat.st_ctime_ns
    # Renaming a folder changes no time of the files in it, so only the inode tells two namesakes apart.
    stamp = f"{stat.st_size:x}-{modified:x}-{changed:x}-{stat.st_ino:x}"
    return stamp if modified < settled > changed else None


def _remote_stamp(meta: ObjectMeta) -> str | None:
    return meta["e_tag"] and f"{meta['size']:x}-{meta['e_tag']}"


def _joint_stamp(parts: list[Found]) -> str | None:
    return hashlib.sha256(repr(sorted(parts)).encode()).hexdigest()[:32] if all(s for _, s in parts) else None


def _walk_folder(root: str, remarks: Remarks) -> Iterator[Found]:
    # Links wait until the real folders are done, and no folder is listed twice, so loops end and a
    # shortcut to a class does not become a second class.
    folders, links, seen = [""], deque[str](), set[str]()
    top = os.path.realpath(root)
    while folders or links:
        prefix = folders.pop() if folders else links.popleft()
        real = os.path.realpath(f"{root}/{prefix}")
        if real in seen or top.startswith(real.rstrip(os.sep) + os.sep):
            continue
        seen.add(real)
        try:
            if is_zarr(prefix[:-1]):
                yield prefix[:-1], _joint_stamp(objects_under(real))
            elif not (prefix and os.path.exists(f"{real}/{names.STORE_MARKER}")):
                inner: list[os.DirEntry[str]] = []
                with waiting(real):
                    yield from _files_in(real, prefix, inner, remarks)
                for entry in sorted(inner, key=lambda entry: entry.name):
                    (links if entry.is_symlink() else folders).append(f"{prefix}{entry.name}/")
        except OSError as error:
            raise InputError(
                f"{names.printable(os.path.join(root, prefix))} cannot be listed ({error.strerror}); "
                "make it readable, or move it out of the dataset"
            ) from None


def _files_in(folder: str, prefix: str, inner: list[os.DirEntry[str]], remarks: Remarks) -> Iterator[Found]:
    """The files of one folder; its folders are added to `inner`."""
    settled, figures = time.time_ns() - _SETTLING_NS, _report_files(folder)
    with os.scandir(folder) as entries:
        for entry in entries:
            progress()
            name = entry.name
            try:
                if entry.is_file():
                    if name in figures:
                        continue
                    if names.is_listed(name):
                        yield prefix + name, _local_stamp(entry.stat(), settled)
                    else:
                        remarks.skip(prefix + name)
                elif names.is_stray_folder(name):
                    remarks.skip(name)
                else:
                    entry.stat()  # raises for a link that leads nowhere
                    if entry.is_dir():
                        inner.append(entry)
                    else:
                        remarks.skip(prefix + name)
            except OSError as error:
                if names.is_listed(name):
                    yield prefix + name, None  # reading it will fail, and say why
                elif error.errno == errno.ENOENT:
                    remarks.warnings.append(
                        f"{names.printable(prefix + name)} is a link to nothing, and was left out."
                    )
                elif error.errno != errno.ELOOP:
                    raise


def _report_files(folder: str) -> set[str]:
    try:
        with open(f"{folder}/{names.REPORT_LEDGER}", "rb") as ledger:
            return set(json.load(ledger))
    except OSError, ValueError, TypeError:
        return set()


def _objects(root: str) -> Iterator[Found]:
    """Without the empty objects that consoles write to show a folder, listed just before its files."""
    start = len(key) + 1 if (key := bucket_and_key(root)[1]) else 0
    for meta, following in pairwise(chain(list_objects(root), [None])):
        assert meta is not None
        path = meta["path"]
        is_folder = not meta["size"] and (
            len(path) < start
            or (following is not None and following["path"].startswith(f"{path}/"))
            or not posixpath.splitext(path)[1]
            or f"{ZARR}/" in f"{path}/".lower()
        )
        if not is_folder:
            yield path[start:], _remote_stamp(meta)


def list_objects(root: str) -> Iterator[ObjectMeta]:
    from obstore.exceptions import InvalidPathError

    (store, key), last = bucket_and_key(root), ""
    with explained(root):
        try:
            for batch in store.list(key or None, chunk_size=1000):
                progress()
                yield from batch
                last = batch[-1]["path"]
        except InvalidPathError as error:  # obstore cannot list past a key such as macOS's `Icon\r`
            if not root.startswith("s3"):
                raise InputError(
                    f"{root} holds a name that cannot be listed; rename it: {error!r:.200}"
                ) from None
            for meta in list_keys(root.split("/")[2], key and f"{key}/", last):
                progress()
                yield cast("ObjectMeta", meta)


def _walk_bucket(root: str, remarks: Remarks) -> Iterator[Found]:
    # A store holds nothing that is listed but its Zarr folders, so only they wait for the markers.
    zarrs: dict[str, list[Found]] = {}
    stores = []
    for path, stamp in _objects(root):
        folder, _, name = path.rpartition("/")
        if (end := path.lower().find(f"{ZARR}/")) >= 0:
            end += len(ZARR)
            zarrs.setdefault(path[:end], []).append((path[end + 1 :], stamp))
        elif name == names.STORE_MARKER and folder:
            stores.append(f"{folder}/")
        elif names.is_listed(name) and not names.is_stray_path(folder):
            yield path, stamp
        else:
            remarks.skip(path)
    for path, parts in zarrs.items():
        if not (path.startswith(tuple(stores)) or names.is_stray_path(path)):
            yield path, _joint_stamp(parts)
