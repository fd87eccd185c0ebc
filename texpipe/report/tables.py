"""Tables as Markdown, LaTeX and CSV, in each of which a user's text stays text."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from texpipe.text import visible

_FORMULA = r"^\s*[=+\-@]"
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the \\ before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "–": "--",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # how many come first and are set flush left; the others hold numbers


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", visible(text))


def as_markdown(table: Table) -> str:
    rule = ["---" if index < table.text_columns else "---:" for index in range(len(table.header))]
    header, *rows = ([escape_markdown(cell) for cell in row] for row in [table.header, *table.rows])
    lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
    return f"### {escape_markdown(table.title)}\n\n" + "\n".join(lines) + "\n"


def as_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return visible(text).translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in [table.header, *table.rows])
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{escape(table.title)}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


@contextmanager
def csv_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends a table with the columns of `schema` to a new CSV file."""
    import pyarrow.csv

    def shown(table: pa.Table) -> pa.Table:
        return pa.table(list(map(_csv_column, table.columns)), list(map(_csv_cell, table.column_names)))

    with pyarrow.csv.CSVWriter(path, shown(schema.empty_table()).schema) as writer:
        yield lambda table: writer.write_table(shown(table))


def write_csv(table: pa.Table, path: Path) -> None:
    with csv_writer(path, table.schema) as write:
        write(table)


def _csv_cell(text: str) -> str:
    # A spreadsheet would run a cell that starts like a formula, quoted or not.
    shown = visible(text)
    return f"'{shown}" if re.match(_FORMULA, shown) else shown


def _csv_column(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        column = pa.chunked_array(
            [[each if each is None else str(each) for each in column.to_pylist()]], pa.string()
        )
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    texts = column.cast(pa.large_string()).combine_chunks()
    # Arrow picks out the few cells that may need a change, and Python sees each distinct one once.
    odd = pc.match_substring_regex(texts, rf"{_FORMULA}|[^\pL\pM\pN\pP\pS ]")
    found = texts.filter(odd).dictionary_encode()
    if not len(found):
        return texts
    shown = pa.array(map(_csv_cell, found.dictionary.to_pylist()), texts.type)
    return pc.replace_with_mask(texts, odd, shown.take(found.indices))
