"""Tables as Markdown, LaTeX and CSV, in each of which a user's text stays text."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from texpipe.text import visible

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


def write_csv(table: pa.Table, path: Path) -> None:
    import pyarrow.compute as pc
    import pyarrow.csv

    def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
            return column
        # A spreadsheet would run a cell that starts like a formula, quoted or not.
        return pc.replace_substring_regex(column, r"^([\t\r]|\s*[=+\-@])", r"'\1", max_replacements=1)

    pyarrow.csv.write_csv(pa.table([as_text(column) for column in table.columns], table.column_names), path)
