"""A manifest file's rows, checked against the files that they name."""

import posixpath
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import names, words
from texpipe.datasets.annotations import Annotations
from texpipe.datasets.columns import BATCH, check_text, refuse, set_aside, with_column
from texpipe.datasets.finder import Entry, Finder
from texpipe.datasets.globs import selected
from texpipe.datasets.headings import with_roles
from texpipe.datasets.masks import joint_stamp
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.sheets import read_sheet

Fault = tuple[int, str]  # a row, and what is wrong with it


def read_listed(options: DatasetOptions, remarks: Remarks) -> tuple[pa.Table, Annotations]:
    """Paths are relative to the manifest's folder. Every fault is reported with its line."""
    location = options.location
    sheet, lines = read_sheet(options, remarks)
    sheet, headings = with_roles(sheet, options, remarks)
    unit = "row" if location.lower().endswith((".parquet", *names.WORKBOOKS)) else "line"
    finder, faults = Finder(options), list[Fault]()
    side = words.side_of(posixpath.basename(location))
    batches = (_files(sheet.slice(at, BATCH), at, finder, side, faults) for at in range(0, len(sheet), BATCH))
    check_text(files := pa.concat_tables(batches))
    if options.include or options.exclude:
        written = pc.replace_substring(sheet["path"], "\\", "/").fill_null("")
        kept = selected(pc.coalesce(files["id"], written), options, remarks)
        places = np.cumsum(kept) - 1
        faults = [(int(places[row]), fault) for row, fault in faults if kept[row]]
        sheet, files, lines = sheet.filter(kept), files.filter(kept), lines[kept]
    first = pc.index_in(files["id"], files["id"], skip_nulls=True).fill_null(-1).to_numpy()
    for row in np.flatnonzero((first >= 0) & (first != np.arange(len(first)))).tolist():
        faults.append((row, f"{sheet['path'][row]} is a duplicate of {unit} {lines[first[row]]}"))
    for part in filter(headings.__contains__, ("label", "group")):
        gaps = _gaps(sheet, part, split="split" in headings)
        if headings[part] == part or part in options.choices:
            advice = f"; fill it in, or go without {part}s by giving --{part}-from none"
            faults += [(row, f"the {part} is empty{advice * (row == gaps[0])}") for row in gaps]
        elif gaps:  # the column was a guess, so this stops only what uses it
            remarks.doubts.setdefault(part, []).append(
                f"column {headings[part]} holds the {part}, but is empty in {unit} {lines[gaps[0]]}: "
                f"fill it in, or give --{part}-from another column or none"
            )
    faults += _unknown_splits(sheet) if "split" in headings else []
    refuse(location, [f"{unit} {lines[row]}: {fault}" for row, fault in sorted(faults, key=itemgetter(0))])
    if finder.guessed:
        text, name = finder.guessed[0]
        remarks.warnings.append(f"{len(finder.guessed):,} of the paths were found by name: {text} is {name}.")
    annotations = _annotations(files["id"], sheet, headings.get("annotations"), finder, remarks)
    for name in [name for name in sheet.column_names if name.lower() in ("id", "stamp")]:
        sheet = set_aside(sheet, name)
    for name in files.column_names:
        sheet = with_column(sheet, name, files[name])
    return sheet, annotations


def _files(rows: pa.Table, start: int, finder: Finder, side: str | None, faults: list[Fault]) -> pa.Table:
    found: list[tuple[str | None, ...]] = []
    paths, masks, splits = (
        rows[name].to_pylist() if name in rows.column_names else [None] * len(rows)
        for name in ("path", "mask", "split")
    )
    for row, (path, mask, split) in enumerate(zip(paths, masks, splits, strict=True), start):
        own = words.side_of(str(split)) if split else side
        images, regions = (
            finder.find(path, own) if path else [],
            finder.find(mask, own, mask=True) if mask else [],
        )
        if len(images) != 1:
            faults.append((row, _not_one("file", path, images) if path else "the path is empty"))
        if mask and len(regions) != 1:
            faults.append((row, _not_one("mask", mask, regions)))
        name, locator, stamp = images[0] if len(images) == 1 else (None, None, None)
        found.append(
            (name, locator, joint_stamp(stamp, regions[0][2]), regions[0][1])
            if regions
            else (name, locator, stamp, None)
        )
    columns = [pa.array(column, pa.string()) for column in zip(*found, strict=True)]
    return pa.table(columns, ["id", "path", "stamp", "mask"])


def _not_one(kind: str, text: str, found: list[Entry]) -> str:
    if not found:
        return f"there is no {kind} {text}"
    return f"{text} could be {found[0][0]} or {found[1][0]}; write its path from the manifest's folder"


def _annotations(
    ids: pa.ChunkedArray, sheet: pa.Table, heading: str | None, finder: Finder, remarks: Remarks
) -> Annotations:
    """The files in a column of masks that is not applied. It may hold outlines or notes instead."""
    found: Annotations = {}
    if heading is not None and sheet[heading].type == pa.string():
        for name, cell in zip(ids.to_pylist(), sheet[heading].to_pylist(), strict=True):
            if (
                cell
                and names.is_listed(posixpath.basename(cell))
                and len(masks := finder.find(cell, mask=True)) == 1
            ):
                found[name] = [masks[0][1]]
                remarks.masks.append(masks[0][0])
    return found


def _gaps(sheet: pa.Table, part: str, *, split: bool) -> list[int]:
    """A column may be empty throughout, or for all the test images, but not in places."""
    empty = sheet[part].is_null().to_numpy()
    if split and part == "label":
        tests = [name for name, side in words.SPLITS.items() if side == "test"]
        tested = pc.is_in(pc.utf8_lower(sheet["split"]), pa.array(tests)).to_numpy()
        if empty[tested].all():
            return [] if empty.all() else np.flatnonzero(empty & ~tested).tolist()
    return [] if empty.all() else np.flatnonzero(empty).tolist()


def _unknown_splits(sheet: pa.Table) -> list[Fault]:
    if sheet["split"].null_count == len(sheet):
        return []
    odd = pc.invert(pc.is_in(pc.utf8_lower(sheet["split"]), pa.array(list(words.SPLITS))))
    return [
        (row, f"the split is {sheet['split'][row].as_py() or 'empty'}; expected train, test or val")
        for row in pc.indices_nonzero(odd).to_pylist()
    ]
