"""A dataset's images as the workers see them: their content's digest, and their pixels."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from texpipe.datasets import locators
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.read_ahead import ReadAhead
from texpipe.datasets.walk import list_objects, objects_under, stamp_of
from texpipe.errors import ImageError, InputError
from texpipe.images import streams
from texpipe.images.decoding import Decoding
from texpipe.images.opening import fetch_both, open_picture
from texpipe.images.picture import Picture, image_faults
from texpipe.images.streams import Content
from texpipe.locations import bucket_and_key, explained, is_remote
from texpipe.stalls import Stalled, waiting


class Identity(NamedTuple):
    content: bytes  # sixteen bytes that identify an image with its mask
    unmasked: bytes | None  # the same without the mask, if it has one
    version: str | None  # of large files, which are not hashed again when they are read


@dataclass(frozen=True)
class Files:
    """Every fault of one image is an `ImageError`; a server that is away raises `TransientError`."""

    options: DatasetOptions  # with an absolute location

    @cached_property
    def base(self) -> str:
        with waiting(self.options.location):
            return locators.base_of(self.options.location)

    @cached_property
    def decoding(self) -> Decoding:
        return self.options.decoding

    @cached_property
    def ahead(self) -> ReadAhead:
        return ReadAhead(self.base)

    @cached_property
    def _just_read(self) -> dict[bytes | None, list[Content]]:
        """What `identify` last hashed, so that opening it next needs no second read."""
        return {}

    def check(self) -> None:
        """Raise `InputError` unless this process can reach the dataset."""
        with waiting(self.options.location):
            self._check()

    def _check(self) -> None:
        location = self.options.location
        if not is_remote(location):
            if not os.access(location, os.R_OK):
                raise InputError(f"{location}: no such folder or file, or no permission to read it")
            return
        store, key = bucket_and_key(location)
        try:
            with explained(location):
                if locators.is_file(location) and not streams.is_zarr(location):
                    store.head(key)
                elif not next(list_objects(location), None):
                    raise FileNotFoundError
        except FileNotFoundError:
            raise InputError(f"{location}: nothing is there") from None

    def identify(self, path: str, mask: str | None) -> Identity:
        with ExitStack() as stack:
            contents = fetch_both(self.ahead.fetch, path, mask, stack)
            with image_faults():
                small = all(isinstance(content, bytes) for content in contents)
                version = None if small else self.version(path, mask)
                hashes = list(map(_hash, contents))
        identity = Identity(_combined(hashes), None if mask is None else _combined(hashes[:1]), version)
        self._just_read.clear()
        if small:
            self._just_read[identity.content] = contents
        return identity

    def version(self, path: str, mask: str | None) -> str:
        """What the file system says of an image and its mask now; empty if one is gone."""
        try:
            locations = (locators.locate(self.base, part)[0] for part in (path, mask) if part is not None)
            return "+".join(str(stamp_of(location, wary=False)) for location in locations)
        except FileNotFoundError, Stalled:
            return ""

    @contextmanager
    def open(self, path: str, mask: str | None, digest: bytes | None = None) -> Iterator[Picture]:
        """Small files are read once and checked against `digest`. Large ones are read as needed."""
        with ExitStack() as stack:
            if (contents := self._just_read.pop(digest, None)) is None:
                contents = fetch_both(self.ahead.fetch, path, mask, stack)
                small = all(isinstance(content, bytes) for content in contents)
                if digest is not None and small and _combined(list(map(_hash, contents))) != digest:
                    raise ImageError(streams.CHANGED)
            picture = open_picture(contents, self.decoding)
            yield replace(picture, mask=None, labels=picture.mask) if self.options.regions else picture


def _combined(hashes: list[bytes]) -> bytes:
    return (hashes[0] if len(hashes) == 1 else hashlib.sha256(b"".join(hashes)).digest())[:16]


def _hash(content: Content) -> bytes:
    if isinstance(content, bytes):
        return hashlib.sha256(content).digest()
    total = hashlib.sha256()
    if isinstance(content, str):
        for name, _ in objects_under(content):
            with streams.as_stream(streams.fetch(f"{content}/{name}")) as part:
                total.update(name.encode() + b"\0" + _hash(part))
    else:
        while block := content.read(streams.SMALL):
            total.update(block)
    return total.digest()
