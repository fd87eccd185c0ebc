"""The report's folder: the page, and the same results as tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from texpipe.report import summary
from texpipe.report.folder import fill_folder
from texpipe.report.tables import as_latex, write_csv
from texpipe.text import visible

if TYPE_CHECKING:
    from texpipe.evaluation.results import Results
    from texpipe.report.pictures import PictureOf

PAGE = "report.html"


def write_report(
    results: Results, folder: Path, *, picture: PictureOf, published: pa.Table | None = None
) -> Path:
    """Write the page, tables, figures and Parquet files, and return the page.

    `picture(row, noise, level)` gives the pixels of an image, or None if they cannot be shown.
    """
    from texpipe.report.mistakes import misclassified
    from texpipe.report.page import render_page

    clean = [row["outcome"] for row in results.summary.to_pylist() if row["noise"] is None]
    mistakes = {outcome: misclassified(results.predictions, outcome) for outcome in clean}

    def write(draft: Path) -> None:
        results.save(draft)
        spreadsheets = {
            "summary": results.summary,
            "scores": _with_conditions(results.scores, results),
            "per_class": _with_conditions(results.per_class, results),
            "comparisons": _with_conditions(results.comparisons, results),
            "mistakes": _with_conditions(pa.concat_tables(mistakes.values()), results),
            "failures": results.failures,
        }
        for name, table in (spreadsheets | ({"published": published} if published else {})).items():
            write_csv(table, draft / f"{name}.csv")
        latex = [
            r"% Needs \usepackage{booktabs}.",
            *(f"% {visible(caveat)}" for caveat in summary.caveats(results)),
        ]
        texts = {
            "tables.tex": "\n".join(latex + list(map(as_latex, summary.tables(results, published)))),
            "tables.md": summary.markdown(results, published),
            PAGE: render_page(results, mistakes, picture, published, draft),
        }
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")

    return fill_folder(folder, write) / PAGE


def _with_conditions(table: pa.Table, results: Results) -> pa.Table:
    """In a spreadsheet, names serve better than the number of an outcome."""
    names = [
        key
        for key in ("descriptor", "classifier", "protocol", "problem", "noise", "level")
        if key not in table.schema.names
    ]
    conditions = results.summary.select(names).take(table["outcome"])
    return pa.table(conditions.columns + table.columns, names + table.schema.names)
