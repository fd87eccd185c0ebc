"""A manifest file's rows, checked against the files that they name."""

import posixpath
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names, words
from texpipe.datasets.annotations import Annotations
from texpipe.datasets.cells import Block, Sheet
from texpipe.datasets.columns import refuse, set_aside, with_column
from texpipe.datasets.finder import Entry, Finder
from texpipe.datasets.globs import selected
from texpipe.datasets.headings import find_roles
from texpipe.datasets.masks import joint_stamp
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.sheets import read_sheet
from texpipe.errors import InputError
from texpipe.spool import Spool, sorted_by

Fault = tuple[int, str]  # a line, and what is wrong with it
_FOUND = "id", "path", "stamp", "mask"
_FAULTS = "no_file", "no_mask"


def read_listed(options: DatasetOptions, remarks: Remarks) -> tuple[Sheet, Annotations]:
    """Paths are relative to the manifest's folder. Every fault is reported with its line."""
    location = options.location
    given = read_sheet(options, remarks)
    with_roles, headings = find_roles(given, options, remarks)
    unit = "row" if location.lower().endswith((".parquet", *names.WORKBOOKS)) else "line"
    finder, side = Finder(options), words.side_of(posixpath.basename(location))
    sheet = Sheet((with_roles(rows), lines) for rows, lines in given.blocks())
    files = Spool(_files(rows, finder, side) for rows in sheet)
    if options.include or options.exclude:
        sheet, files = _selected(sheet, files, options, remarks)
    faults = [*_missing(sheet, files), *_duplicates(sheet, files, unit)]
    for part in filter(headings.__contains__, ("label", "group")):
        gaps = _gaps(sheet, part, split="split" in headings)
        if headings[part] == part or part in options.choices:
            advice = f"; fill it in, or go without {part}s by giving --{part}-from none"
            faults += [(line, f"the {part} is empty{advice * (not at)}") for at, line in enumerate(gaps)]
        elif line := next(gaps, None):  # the column was a guess, so this stops only what uses it
            remarks.doubts.setdefault(part, []).append(
                f"column {headings[part]} holds the {part}, but is empty in {unit} {line}: "
                f"fill it in, or give --{part}-from another column or none"
            )
    if "split" in headings and "split" in sheet.filled:
        faults += _unknown_splits(sheet)
    refuse(location, [f"{unit} {line}: {fault}" for line, fault in sorted(faults, key=itemgetter(0))])
    if finder.guessed:
        text, name = finder.guessed[0]
        remarks.warnings.append(f"{len(finder.guessed):,} of the paths were found by name: {text} is {name}.")
    annotations: Annotations = {}

    def joined(rows: pa.Table, found: pa.Table) -> pa.Table:
        annotations.update(_annotations(found["id"], rows, headings.get("annotations"), finder, remarks))
        for name in [name for name in rows.column_names if name.lower() in ("id", "stamp")]:
            rows = set_aside(rows, name, filled=name in sheet.filled)
        for name in _FOUND:
            rows = with_column(rows, name, found[name])
        return rows

    return Sheet((joined(rows, found), lines) for (rows, lines), found in _beside(sheet, files)), annotations


def with_label_images(sheet: Sheet, location: str) -> Iterator[pa.Table]:
    """The rows, whose masks are label images. One without any fails, as it has no objects to describe."""
    if "mask" not in sheet.filled:
        raise InputError(
            f"{location} has no column of label images; call it mask, or name it with --mask-from"
        )
    for rows in sheet:
        rows = with_column(rows, "stamp", pc.if_else(rows["mask"].is_valid(), rows["stamp"], None))
        yield with_column(rows, "mask", rows["mask"].fill_null(locators.ABSENT))


def _beside(sheet: Sheet, files: Spool) -> Iterator[tuple[Block, pa.Table]]:
    return zip(sheet.blocks(), files, strict=True)


def _selected(sheet: Sheet, files: Spool, options: DatasetOptions, remarks: Remarks) -> tuple[Sheet, Spool]:
    """A row whose file is not found goes by its path as written."""
    ids = Spool(
        pa.table({"id": pc.coalesce(found["id"], pc.replace_substring(rows["path"], "\\", "/"), "")})
        for (rows, _), found in _beside(sheet, files)
    )
    kept = np.split(selected(ids["id"], options, remarks), np.cumsum(list(map(len, ids)))[:-1])
    blocks = zip(sheet.blocks(), kept, strict=True)
    return (
        Sheet((rows.filter(own), lines[own]) for (rows, lines), own in blocks),
        Spool(found.filter(own) for found, own in zip(files, kept, strict=True)),
    )


def _missing(sheet: Sheet, files: Spool) -> Iterator[Fault]:
    for (_, lines), found in _beside(sheet, files):
        for column in _FAULTS:
            for row in pc.indices_nonzero(found[column].is_valid()).to_pylist():
                yield int(lines[row]), found[column][row].as_py()


def _duplicates(sheet: Sheet, files: Spool, unit: str) -> Iterator[Fault]:
    def keyed(rows: pa.Table, lines: pa.Array, ids: pa.ChunkedArray) -> pa.Table:
        key = pc.binary_join_element_wise(ids, pc.ascii_lpad(lines.cast(pa.string()), 12, "0"), "\0")
        return pa.table({"key": key, "id": ids, "line": lines, "path": rows["path"]}).drop_null()

    ids = (found.select(["id"]).drop_null() for found in files)
    if len(sorted_by("id", ids)) == len(files):  # it keeps one row of each id
        return
    keys = (keyed(rows, pa.array(lines), found["id"]) for (rows, lines), found in _beside(sheet, files))
    in_order = (row for block in sorted_by("key", keys) for row in block.to_pylist())
    for _, (first, *others) in groupby(in_order, itemgetter("id")):
        for row in others:
            yield row["line"], f"{row['path']} is a duplicate of {unit} {first['line']}"


def _files(rows: pa.Table, finder: Finder, side: str | None) -> pa.Table:
    """The columns `_FOUND` and `_FAULTS`."""
    found: list[tuple[str | None, ...]] = []
    paths, masks, splits = (
        rows[name].to_pylist() if name in rows.column_names else [None] * len(rows)
        for name in ("path", "mask", "split")
    )
    for path, mask, split in zip(paths, masks, splits, strict=True):
        own = words.side_of(str(split)) if split else side
        images, regions = (
            finder.find(path, own) if path else [],
            finder.find(mask, own, mask=True) if mask else [],
        )
        no_file = no_mask = None
        if len(images) != 1:
            no_file = _not_one("file", path, images) if path else "the path is empty"
        if mask and len(regions) != 1:
            no_mask = _not_one("mask", mask, regions)
        name, locator, stamp = images[0] if len(images) == 1 else (None, None, None)
        stamp, region = (joint_stamp(stamp, regions[0][2]), regions[0][1]) if regions else (stamp, None)
        found.append((name, locator, stamp, region, no_file, no_mask))
    columns = [pa.array(column, pa.string()) for column in zip(*found, strict=True)]
    return pa.table(columns, [*_FOUND, *_FAULTS])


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


def _gaps(sheet: Sheet, part: str, *, split: bool) -> Iterator[int]:
    """A column may be empty throughout, or for all the test images, but not in places."""
    tests = pa.array([name for name, side in words.SPLITS.items() if side == "test"])

    def tested(rows: pa.Table) -> pa.ChunkedArray:
        return pc.is_in(pc.utf8_lower(rows["split"]), tests)

    if part not in sheet.filled:
        return
    excused = (
        split and part == "label" and not any(rows[part].filter(tested(rows)).drop_null() for rows in sheet)
    )
    for rows, lines in sheet.blocks():
        empty = rows[part].is_null()
        yield from lines[(pc.and_not(empty, tested(rows)) if excused else empty).to_numpy()].tolist()


def _unknown_splits(sheet: Sheet) -> Iterator[Fault]:
    for rows, lines in sheet.blocks():
        odd = pc.invert(pc.is_in(pc.utf8_lower(rows["split"]), pa.array(list(words.SPLITS))))
        for row in pc.indices_nonzero(odd).to_pylist():
            split = rows["split"][row].as_py() or "empty"
            yield int(lines[row]), f"the split is {split}; expected train, test or val"
