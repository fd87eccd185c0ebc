"""A manifest file's rows, checked against the files that they name."""

import os
import posixpath
import unicodedata
from functools import cached_property
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import BATCH, SPLITS, refuse, with_column, within_limit
from texpipe.datasets.listing import list_location
from texpipe.datasets.masks import joint_stamp
from texpipe.datasets.sheets import read_sheet
from texpipe.datasets.walk import stamp_of
from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote

Entry = tuple[str, str, str | None]  # id, locator, stamp
Fault = tuple[int, str]  # a row, and what is wrong with it


def read_listed(location: str) -> pa.Table:
    """Paths are relative to the manifest's folder. Every fault is reported with its line."""
    sheet, lines = read_sheet(location)
    unit = "row" if location.lower().endswith(".parquet") else "line"
    finder, faults = _Finder(locators.base_of(location)), list[Fault]()
    batches = (_files(sheet.slice(at, BATCH), at, finder, faults) for at in range(0, len(sheet), BATCH))
    files = pa.concat_tables(within_limit(batches))
    first = pc.index_in(files["id"], files["id"], skip_nulls=True).fill_null(-1).to_numpy()
    for row in np.flatnonzero((first >= 0) & (first != np.arange(len(first)))).tolist():
        faults.append((row, f"{sheet['path'][row]} is a duplicate of {unit} {lines[first[row]]}"))
    faults += _empty_cells(sheet) + _unknown_splits(sheet)
    refuse(location, [f"{unit} {lines[row]}: {fault}" for row, fault in sorted(faults, key=itemgetter(0))])
    for name in files.column_names:
        sheet = with_column(sheet, name, files[name])
    for name in {"label", "group"}.intersection(sheet.column_names):
        sheet = with_column(sheet, name, _as_seen(sheet[name]))
    return sheet


def _files(rows: pa.Table, start: int, finder: _Finder, faults: list[Fault]) -> pa.Table:
    found: list[tuple[str | None, ...]] = []
    masks = rows["mask"].to_pylist() if "mask" in rows.column_names else [None] * len(rows)
    for row, (path, mask) in enumerate(zip(rows["path"].to_pylist(), masks, strict=True), start):
        image, region = path and finder.find(path), mask and finder.find(mask)
        if not image:
            faults.append((row, f"there is no file {path}" if path else "the path is empty"))
        if mask and not region:
            faults.append((row, f"there is no mask {mask}"))
        name, locator, stamp = image or (None, None, None)
        found.append(
            (name, locator, joint_stamp(stamp, region[2]), region[1])
            if region
            else (name, locator, stamp, None)
        )
    columns = [pa.array(column, pa.string()) for column in zip(*found, strict=True)]
    return pa.table(columns, ["id", "path", "stamp", "mask"])


def _as_seen(texts: pa.ChunkedArray) -> pa.Array:
    """Cells that look the same are the same, whatever their kind of space or encoding of accents."""
    coded = texts.combine_chunks().dictionary_encode()
    seen = [" ".join(unicodedata.normalize("NFC", text).split()) for text in coded.dictionary.to_pylist()]
    return pa.array(seen, pa.string()).take(coded.indices)


def _empty_cells(sheet: pa.Table) -> list[Fault]:
    """A column may be empty throughout, as in an unlabelled dataset, but not in places."""
    return [
        (row, f"the {name} is empty")
        for name in ("label", "group")
        if name in sheet.column_names and 0 < sheet[name].null_count < len(sheet)
        for row in pc.indices_nonzero(pc.is_null(sheet[name])).to_pylist()
    ]


def _unknown_splits(sheet: pa.Table) -> list[Fault]:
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
            return name, path, stamp_of(locators.locate(self.base, path)[0])
        except PermissionError:
            return name, path, None
        except OSError, ValueError:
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
