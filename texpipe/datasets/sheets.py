"""CSV, TSV, Parquet and workbook files as tables with tidy column names, however they were saved."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice

import numpy as np
import pyarrow as pa

from texpipe.datasets import locators, names
from texpipe.datasets.cells import Block, Sheet
from texpipe.datasets.columns import BATCH, refuse
from texpipe.datasets.headings import header_row, no_path_column, tidy
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError
from texpipe.images import streams

_KNOWN = ("path", "label", "group", "split", "mask")
_TITLE_LINES = 50
_UNDECODED = re.compile("[\udc80-\udcff]")

Row = tuple[int, list[str]]  # with its line


def read_sheet(options: DatasetOptions, remarks: Remarks) -> Sheet:
    location = options.location
    if location.lower().endswith(names.WORKBOOKS):
        sheet = _workbook(options, remarks)
    else:
        sheet = Sheet(_parquet(location)) if location.lower().endswith(".parquet") else _delimited(options)
    if not len(sheet):
        raise InputError(f"{location} lists no image below its header")
    return sheet


def _parquet(location: str) -> Iterator[Block]:
    import pyarrow.parquet as pq

    try:
        with streams.as_stream(streams.fetch(location)) as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            headings, row = _column_names(location, file.schema_arrow.names), 1
            for batch in file.iter_batches(BATCH, use_threads=False):
                yield pa.table(batch).rename_columns(headings), np.arange(row, row + len(batch))
                row += len(batch)
    except pa.ArrowException as error:
        raise InputError(f"{location} is not a Parquet manifest: {error}") from None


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
    lines = _lines(options.location)
    skipped, delimiter = _find_header(options, top := list(islice(lines, _TITLE_LINES)))
    reader = csv.reader(chain(top[skipped:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)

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
    faults: list[str] = []

    def filled() -> Iterator[Row]:
        for line, row in source:
            # Sheets that were pasted together repeat their header.
            if "".join(row).strip() and row != header:
                if "".join(row[width:]).strip():
                    faults.append(
                        f"line {line}: {len(row)} cells under {width} headings; quote any {delimiter!r}"
                    )
                yield line, row if len(row) >= width else row + blank

    def block(rows: Sequence[Row]) -> Block:
        columns = [tidy(pa.array([row[i] for _, row in rows], pa.string())) for i in range(width)]
        return pa.table(columns, headings), np.array([line for line, _ in rows])

    sheet = Sheet(map(block, batched(filled(), BATCH, strict=False)))
    refuse(location, faults)
    sheet.drop_if_empty(name for name, cell in zip(headings, header, strict=True) if not cell.strip())
    return sheet


def _lines(location: str) -> Iterator[str]:
    stream = streams.as_stream(streams.fetch(location))
    with io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="") as text:
        for number, line in enumerate(text, 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise locators.not_utf8(location, number)
            yield line


def _find_header(options: DatasetOptions, lines: list[str]) -> tuple[int, str]:
    """The number of lines above the header, and its delimiter."""
    top = [line[:100_000] for line in lines]  # the csv module refuses a longer cell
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
