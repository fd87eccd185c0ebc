"""CSV, TSV, Parquet and workbook files as tables with tidy column names, however they were saved."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.datasets import locators, names
from texpipe.datasets.columns import BATCH, refuse
from texpipe.datasets.headings import header_row, no_path_column, tidy
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError
from texpipe.images import streams

_KNOWN = ("path", "label", "group", "split", "mask")
_TITLE_LINES = 50

Sheet = tuple[pa.Table, NDArray[np.int64]]
Row = tuple[int, list[str]]  # with its line


def read_sheet(options: DatasetOptions, remarks: Remarks) -> Sheet:
    """A table, and the line that each row came from. Empty cells are null."""
    location = options.location
    if location.lower().endswith(names.WORKBOOKS):
        table, lines = _workbook(options, remarks)
    else:
        table, lines = _parquet(location) if location.lower().endswith(".parquet") else _delimited(options)
    if not len(table):
        raise InputError(f"{location} lists no image below its header")
    return table, lines


def _parquet(location: str) -> Sheet:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(streams.read_bytes(location))).read()
    except pa.ArrowException as error:
        raise InputError(f"{location} is not a Parquet manifest: {error}") from None
    return table.rename_columns(_column_names(location, table.column_names)), np.arange(1, len(table) + 1)


def _workbook(options: DatasetOptions, remarks: Remarks) -> Sheet:
    from texpipe.datasets.workbooks import worksheets

    sheets = dict(worksheets(options.location, options.sheet))
    starts = {name: header_row(rows[:_TITLE_LINES], options) for name, rows in sheets.items()}
    guessed = all(start[0] for start in starts.values() if start)
    if not (lists := {name: start[1] for name, start in starts.items() if start and start[0] == guessed}):
        first = next((row for rows in sheets.values() for row in rows if any(row)), [])
        raise no_path_column(options, f"it starts with {','.join(first)[:80]!r}")
    name, start = next(iter(lists.items()))
    if len(lists) > 1:
        choices = [f"sheet {each} lists the images: --sheet '{each}'" for each in lists]
        refuse(f"{options.location} can be read in more than one way", choices)
    if len(sheets) > 1:
        remarks.warnings.append(
            f"Of {len(sheets)} sheets, only {name} lists images; --sheet chooses another."
        )
    return _table(options.location, enumerate(sheets[name][start:], start + 1), "")


def _delimited(options: DatasetOptions) -> Sheet:
    text = locators.read_text(options.location)
    skipped, delimiter = _find_header(options, text)
    reader = csv.reader(
        islice(_split(text), skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )

    def rows() -> Iterator[Row]:
        line = skipped + 1
        try:
            for row in reader:
                yield line, row
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            refuse(options.location, [f"line {line}: {error}; look for a quote that is not closed"])

    return _table(options.location, rows(), delimiter)


def _table(location: str, source: Iterator[Row], delimiter: str) -> Sheet:
    _, header = next(source)
    headings = _column_names(location, header)
    width, blank = len(headings), [""] * len(headings)
    batches, rows, lines, faults = [], list[list[str]](), [], []

    def flush() -> None:
        columns = [tidy(pa.array([row[i] for row in rows], pa.string())) for i in range(width)]
        batches.append(pa.record_batch(columns, headings))
        rows.clear()

    for line, row in source:
        # Sheets that were pasted together repeat their header.
        if "".join(row).strip() and row != header:
            if "".join(row[width:]).strip():
                faults.append(
                    f"line {line}: {len(row)} cells under {width} headings; quote any {delimiter!r}"
                )
            rows.append(row if len(row) >= width else row + blank)
            lines.append(line)
            if len(rows) == BATCH:
                flush()
    refuse(location, faults)
    flush()
    table = pa.Table.from_batches(batches)
    unnamed = [n for n, cell in zip(headings, header, strict=True) if not cell.strip()]
    return table.drop_columns([n for n in unnamed if table[n].null_count == len(table)]), np.array(lines)


def _split(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text))


def _find_header(options: DatasetOptions, text: str) -> tuple[int, str]:
    """The number of lines above the header, and its delimiter."""
    top = list(islice(_split(text[:100_000]), _TITLE_LINES))
    lone = "\t" if options.location.lower().endswith((".tsv", ".txt")) else ","
    found = []
    for delimiter in ",;\t|":
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in top]
        if header := header_row(rows, options):
            guessed, start = header
            found.append((guessed, start, -len(rows[start]), delimiter != lone, delimiter))
    if not found:
        first = next((line.strip() for line in top if line.strip()), "")
        raise no_path_column(options, f"it starts with {first[:80]!r}")
    _, start, *_, delimiter = min(found)
    return start, delimiter


def _column_names(location: str, header: Sequence[str]) -> list[str]:
    """Known names in lower case."""
    found: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{number}"
        if name.lower() in _KNOWN:
            name = name.lower()
            if name in found:
                raise InputError(f"{location} has two columns called {name}; rename or delete one")
        found.append(f"{name}_{number}" if name in found else name)
    return found
