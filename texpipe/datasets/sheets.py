"""CSV, TSV and Parquet files as tables with tidy column names, however a spreadsheet saved them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets import locators
from texpipe.datasets.columns import BATCH, refuse
from texpipe.errors import InputError
from texpipe.images import streams

KNOWN = ("path", "label", "group", "split", "mask")
_RESERVED = ("id", "stamp")
_TITLE_LINES = 50

Sheet = tuple[pa.Table, NDArray[np.int64]]


def read_sheet(location: str) -> Sheet:
    """A table, and the line that each row came from. Known columns are text, with empty cells null."""
    if location.lower().endswith((".xlsx", ".xls", ".ods")):
        raise InputError(f"{location} is a workbook; save the sheet as CSV UTF-8 and give that file")
    table, lines = _parquet(location) if location.lower().endswith(".parquet") else _delimited(location)
    if not len(table):
        raise InputError(f"{location} lists no image below its header")
    return table, lines


def _parquet(location: str) -> Sheet:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(streams.read_bytes(location))).read()
        table = table.rename_columns(_column_names(location, table.column_names))
        columns = {
            n: _tidy(table[n].cast(pa.string())) if n in KNOWN else table[n] for n in table.column_names
        }
    except pa.ArrowException as error:
        raise InputError(f"{location} is not a Parquet manifest: {error}") from None
    return pa.table(columns), np.arange(1, len(table) + 1)


def _delimited(location: str) -> Sheet:
    text = locators.read_text(location)
    skipped, delimiter = _find_header(location, text)
    reader = csv.reader(
        islice(_split(text), skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header = next(reader)
    names = _column_names(location, header)
    width, blank = len(names), [""] * len(names)
    batches, rows, lines, faults = [], list[list[str]](), [], []

    def flush() -> None:
        columns = [_tidy(pa.array([row[i] for row in rows], pa.string())) for i in range(width)]
        batches.append(pa.record_batch(columns, names))
        rows.clear()

    line = skipped + reader.line_num + 1
    try:
        for row in reader:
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
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        faults.append(f"line {line}: {error}; look for a quote that is not closed")
    refuse(location, faults)
    flush()
    table = pa.Table.from_batches(batches)
    unnamed = [n for n, cell in zip(names, header, strict=True) if not cell.strip()]
    return table.drop_columns([n for n in unnamed if table[n].null_count == len(table)]), np.array(lines)


def _split(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text))


def _find_header(location: str, text: str) -> tuple[int, str]:
    """The number of lines above the header, which is the first with a `path` cell, and its delimiter."""
    top = list(islice(_split(text[:100_000]), _TITLE_LINES))
    for number, line in enumerate(top):
        cells = {d: next(csv.reader([line], delimiter=d, skipinitialspace=True), []) for d in ",;\t|"}
        fitting = [d for d in cells if "path" in (cell.strip().lower() for cell in cells[d])]
        if fitting:
            lone = "\t" if location.lower().endswith((".tsv", ".txt")) else fitting[0]
            return number, max(fitting, key=lambda d: (len(cells[d]), d == lone))
    first = next((line.strip() for line in top if line.strip()), "")
    raise InputError(
        f"{location} has no column called path (it starts with {first[:80]!r}); "
        "expected a header such as path,label"
    )


def _column_names(location: str, header: Sequence[str]) -> list[str]:
    """Known names in lower case. A column named like one of texpipe's own keeps its data as `id_column`."""
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{number}"
        if name.lower() in KNOWN:
            name = name.lower()
            if name in names:
                raise InputError(f"{location} has two columns called {name}; rename or delete one")
        elif name.lower() in _RESERVED:
            name += "_column"
        names.append(f"{name}_{number}" if name in names else name)
    if "path" not in names:
        raise InputError(f"{location} has no column called path; its columns are {', '.join(names)}")
    return names


def _tidy(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
