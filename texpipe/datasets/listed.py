"""A manifest file's rows, checked against the files that they name."""

import os
import posixpath
import unicodedata
from functools import cached_property
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import names, streams
from texpipe.datasets.columns import SPLITS, refuse, with_column
from texpipe.datasets.listing import list_location
from texpipe.datasets.masks import joint_stamp
from texpipe.datasets.sheets import read_sheet
from texpipe.datasets.walk import stamp_of
from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote

Entry = tuple[str, str, str | None]  # id, locator, stamp


def read_listed(location: str) -> pa.Table:
    """Paths are relative to the manifest's folder. Every fault is reported with its line."""
    sheet, lines = read_sheet(location)
    unit = "row" if location.lower().endswith(".parquet") else "line"
    finder, faults = _Finder(streams.base_of(location)), list[tuple[int, str]]()
    first: dict[str, int] = {}
    ids, paths, masks, stamps = [], [], [], []
    wanted = sheet["mask"].to_pylist() if "mask" in sheet.column_names else [None] * len(sheet)
    for row, (path, mask) in enumerate(zip(sheet["path"].to_pylist(), wanted, strict=True)):
        image, region = path and finder.find(path), mask and finder.find(mask)
        if not image:
            faults.append((row, f"there is no file {path}" if path else "the path is empty"))
        elif mask and not region:
            faults.append((row, f"there is no mask {mask}"))
        elif first.setdefault(image[0], row) != row:
            faults.append((row, f"{path} is a duplicate of {unit} {lines[first[image[0]]]}"))
        else:
            ids.append(image[0])
            paths.append(image[1])
            masks.append(region[1] if region else None)
            stamps.append(joint_stamp(image[2], region[2]) if region else image[2])
    faults += _empty_cells(sheet) + _unknown_splits(sheet)
    refuse(location, [f"{unit} {lines[row]}: {fault}" for row, fault in sorted(faults, key=itemgetter(0))])
    for name, values in (("id", ids), ("path", paths), ("mask", masks), ("stamp", stamps)):
        sheet = with_column(sheet, name, values)
    for name in {"label", "group"}.intersection(sheet.column_names):
        sheet = with_column(sheet, name, _as_seen(sheet[name]))
    return sheet


def _as_seen(texts: pa.ChunkedArray) -> pa.Array:
    """Cells that look the same are the same, whatever their kind of space or encoding of accents."""
    coded = texts.combine_chunks().dictionary_encode()
    seen = [" ".join(unicodedata.normalize("NFC", text).split()) for text in coded.dictionary.to_pylist()]
    return pa.array(seen, pa.string()).take(coded.indices)


def _empty_cells(sheet: pa.Table) -> list[tuple[int, str]]:
    """A column may be empty throughout, as in an unlabelled dataset, but not in places."""
    return [
        (row, f"the {name} is empty")
        for name in ("label", "group")
        if name in sheet.column_names and 0 < sheet[name].null_count < len(sheet)
        for row in pc.indices_nonzero(pc.is_null(sheet[name])).to_pylist()
    ]


def _unknown_splits(sheet: pa.Table) -> list[tuple[int, str]]:
    if "split" not in sheet.column_names or sheet["split"].null_count == len(sheet):
        return []
    odd = pc.invert(pc.is_in(pc.utf8_lower(sheet["split"]), pa.array(list(SPLITS))))
    return [
        (row, f"the split is {sheet['split'][row].as_py() or 'empty'}; expected train, test or val")
        for row in pc.indices_nonzero(odd).to_pylist()
    ]


class _Finder:
    """Finds files as Windows and macOS would, whatever their case and however their accents are encoded."""

    def __init__(self, base: str) -> None:
        self.base = base

    def find(self, text: str) -> Entry | None:
        path = text.replace("\\", "/")
        path = absolute(path) if "://" in path else posixpath.normpath(path)
        path = path.removeprefix(f"{self.base}/")
        outside = os.path.isabs(path) or is_remote(path)
        if is_remote(self.base) and not outside:
            if path.startswith("../"):
                scheme, _, rest = self.base.partition("://")
                return self._stat(path, f"{scheme}://{posixpath.normpath(f'{rest}/{path}')}")
            # One listing costs a thousandth of a request for each file.
            return self._listed(path) or self._stat(path, path)
        return self._stat(path, path) or (None if outside else self._listed(path))

    def _stat(self, name: str, path: str) -> Entry | None:
        try:
            return name, path, stamp_of(streams.locate(self.base, path)[0])
        except PermissionError:
            return name, path, None
        except (OSError, ValueError):
            return None

    def _listed(self, path: str) -> Entry | None:
        alike = self._by_folded_name.get(_folded(path), [])
        return next((entry for entry in alike if entry[0] == path), alike[0] if len(alike) == 1 else None)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        try:
            images = list_location(self.base, lambda _: None).images
        except InputError:  # the manifest need not name anything in what cannot be listed
            return found
        for entry in zip(*(images[name].to_pylist() for name in ("id", "path", "stamp")), strict=True):
            found.setdefault(_folded(entry[0]), []).append(entry)
        return found


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", names.printable(path)).casefold()
