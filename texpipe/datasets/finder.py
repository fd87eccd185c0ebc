"""Finding the file that a manifest means, though the list was written on another machine."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cache, cached_property

from texpipe.datasets import locators, names, words
from texpipe.datasets.annotations import without_masks
from texpipe.datasets.listing import list_location
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.walk import stamp_of
from texpipe.errors import InputError
from texpipe.images.streams import ZARR
from texpipe.images.suffixes import IMAGES
from texpipe.locations import absolute, is_remote
from texpipe.spool import Spool
from texpipe.stalls import Stalled

Entry = tuple[str, str, str | None]  # id, locator, stamp
_ROOTED = re.compile(r"/|~/|[A-Za-z]:/")


class Finder:
    """Finds files as Windows and macOS would, whatever their case and however their accents are encoded."""

    def __init__(self, options: DatasetOptions) -> None:
        self.base, self._options = locators.base_of(options.location), options
        self.guessed: list[tuple[str, str]] = []  # paths that were found by their name, with the id
        self._by_tail = cache(self._index)
        self._holds_images = cache(_holds_images)

    def find(self, text: str, side: str | None = None, *, mask: bool = False) -> list[Entry]:
        """The files that a path could mean. Among namesakes, those of the row's `side` come first."""
        path = text.replace("\\", "/")
        path = absolute(path) if "://" in path else posixpath.normpath(path)
        path = path.removeprefix(f"{self.base}/")
        if (found := self._as_written(path)) or is_remote(path):
            return found
        if not (found := self._by_name(path)) and "/" in path and not _ROOTED.match(path):
            found = self._as_written(f"../{path}")  # lists often have a folder of their own
        if len(found) > 1:
            found = [entry for entry in found if (entry[0] in self._masks) == mask] or found
            found = [
                entry for entry in found if side and words.side_of(posixpath.dirname(entry[0])) == side
            ] or found
        if len(found) == 1:
            self.guessed.append((text, found[0][0]))
        return found

    def _as_written(self, path: str) -> list[Entry]:
        outside = os.path.isabs(path) or is_remote(path)
        if is_remote(self.base) and not outside:
            if path.startswith("../"):
                scheme, _, rest = self.base.partition("://")
                above = posixpath.normpath(f"{rest}/{path}")
                same_bucket = above.startswith(rest.partition("/")[0] + "/")
                return self._stat(path, f"{scheme}://{above}") if same_bucket else []
            # One listing costs a thousandth of a request for each file.
            return self._listed(path) or ([] if self._by_name(path) else self._stat(path, path))
        return self._stat(path, path) or ([] if outside else self._listed(path))

    def _stat(self, name: str, path: str) -> list[Entry]:
        try:
            location = locators.locate(self.base, path)[0]
            if _is_bare(path) and os.path.isdir(location):
                return []
            return [(name, path, stamp_of(location))]
        except PermissionError, Stalled:
            return [(name, path, None)]
        except OSError, ValueError:
            return []

    def _listed(self, path: str) -> list[Entry]:
        alike = self._by_tail(0, bare=False).get(_folded(path), [])
        return [entry for entry in alike if entry[0] == path] or (alike if len(alike) == 1 else [])

    def _by_name(self, path: str) -> list[Entry]:
        """The files that share the longest end with a path, which may lack its suffix."""
        bare, parts, found, depth = _is_bare(path), _folded(path).split("/"), list[Entry](), 0
        while depth < len(parts) and (
            more := self._by_tail(depth + 1, bare=bare).get("/".join(parts[-depth - 1 :]))
        ):
            found, depth = more, depth + 1
        # Unless a path is from elsewhere, one in other folders is another image: `a/1.png` is not `b/1.png`.
        foreign = _ROOTED.match(path) and not self._holds_images(os.path.dirname(path))
        if foreign or depth == len(parts):
            return found
        return [entry for entry in found if entry[0].count("/") + 1 == depth]

    def _index(self, depth: int, *, bare: bool) -> dict[str, list[Entry]]:
        """The images by the last `depth` names of their path, or by all."""
        found: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._entries:
            path = _folded(names.stem(entry[0]) if bare else entry[0])
            found["/".join(path.split("/")[-depth:])].append(entry)
        return found

    @cached_property
    def _images(self) -> Spool:
        try:
            return list_location(self.base, Remarks()).rows
        except InputError:  # the manifest need not name anything in what cannot be listed
            return Spool()

    @cached_property
    def _entries(self) -> list[Entry]:
        return [
            entry
            for rows in self._images
            for entry in zip(*(rows[name].to_pylist() for name in ("id", "path", "stamp")), strict=True)
        ]

    @cached_property
    def _masks(self) -> set[str]:
        without_masks(self._images, self._options, remarks := Remarks())
        return set(remarks.masks)


def _holds_images(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entry.name.lower().endswith(IMAGES) for entry in entries)
    except OSError, ValueError:
        return False


def _is_bare(path: str) -> bool:
    return not path.lower().endswith((*IMAGES, ZARR))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
