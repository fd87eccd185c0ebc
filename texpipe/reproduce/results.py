"""What a reproduction found, as data and as tables. Published and measured figures never share a column."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from texpipe.pipeline.failures import LISTED_FAILURES
from texpipe.report.summary import grouped
from texpipe.report.tables import Table, as_markdown, escape_markdown
from texpipe.store.state import Json

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("table", "corpus", "method", "descriptor", "protocol", "problem"), pa.string()),
        **dict.fromkeys(("noise", "choice"), pa.string()),
        **dict.fromkeys(("level", "published", "measured"), pa.float64()),
        "reconstruction": pa.bool_(),
        "citation": pa.string(),
    }
)


@dataclass(frozen=True)
class Part:
    """One study on one dataset."""

    title: str
    rows: list[Json]  # as in SCHEMA
    notes: tuple[str, ...]
    failures: pa.Table
    report: Path | None

    @property
    def table(self) -> Table:
        columns = grouped(self.rows, _heading)
        methods = grouped(self.rows, lambda row: (row["method"], row["descriptor"]))
        header, lines = ["Method", "Descriptor"], [list(key) for key in methods]
        for heading, rows in columns.items():
            by_method = {(row["method"], row["descriptor"]): row for row in rows}
            compared = any(row["published"] is not None for row in rows)
            for key in ("measured", "published") if compared else ("measured",):
                header.append(f"{heading} {key}".strip() if compared or not heading else heading)
                for line, method in zip(lines, methods, strict=True):
                    value = by_method[method][key]
                    line.append("-" if value is None else f"{value:.2f}" if key == "measured" else str(value))
        return Table(self.title, header, lines, text_columns=2)


@dataclass(frozen=True)
class Reproduction:
    citation: str
    parts: list[Part]
    missing: dict[str, str]  # each corpus that was not found, with what to do
    refused: list[str]  # why a study could not run on a dataset that was found
    folder: Path

    @property
    def rows(self) -> pa.Table:
        return pa.Table.from_pylist([row for part in self.parts for row in part.rows], SCHEMA)

    @property
    def failures(self) -> pa.Table:
        rows = [row for part in self.parts for row in part.failures.to_pylist()]
        return pa.Table.from_pylist(list({row["id"]: row for row in rows}.values()))

    @property
    def notes(self) -> list[str]:
        return [f"Published figures are quoted from {self.citation}.", *self.missing.values(), *self.refused]

    def as_json(self) -> Json:
        return {
            "results": self.rows.to_pylist(),
            "notes": [f"{part.title}: {note}" for part in self.parts for note in part.notes],
            "missing": self.missing,
            "refused": self.refused,
            "failed": len(self.failures),
            "failures": self.failures.slice(0, LISTED_FAILURES).to_pylist(),
            "folder": str(self.folder.absolute()),
            "reports": [str(part.report.absolute()) for part in self.parts if part.report],
        }

    def markdown(self) -> str:
        blocks = []
        for part in self.parts:
            blocks += [as_markdown(part.table), *(f"{escape_markdown(note)}\n" for note in part.notes)]
        return "\n".join([*blocks, *(f"{escape_markdown(note)}\n" for note in self.notes)])


def _heading(row: Json) -> str:
    if row["protocol"] == "same-images":
        return f"{row['level']:.0%}" if row["noise"] else "clean"
    size = (row["protocol"] or "").partition(":")[2].partition(",")[0]
    return str(row["choice"] or row["problem"] or size)
