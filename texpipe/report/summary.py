"""The results as a reader wants them: ranked, grouped and formatted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from texpipe.report.tables import Table, as_markdown, escape_markdown

if TYPE_CHECKING:
    from texpipe.evaluation.results import Results

Row = dict[str, Any]  # of Results.summary


@dataclass(frozen=True)
class Standings:
    """The results that can be compared with each other: those of one protocol and problem."""

    title: str
    ranking: list[Row]  # on clean images, best first
    sweeps: dict[str, list[Row]]  # for each kind of noise

    def rank(self, row: Row) -> int:
        return 1 + sum(other["accuracy"] > row["accuracy"] for other in self.ranking)


def grouped[Key: Hashable](rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def standings_title(row: Row) -> str:
    return str(row["protocol"]) + (f", problem {row['problem']}" if row["problem"] else "")


def all_standings(results: Results) -> list[Standings]:
    return [
        Standings(
            title,
            sorted((row for row in rows if row["noise"] is None), key=lambda row: -row["accuracy"]),
            grouped((row for row in rows if row["noise"]), lambda row: row["noise"]),
        )
        for title, rows in grouped(results.summary.to_pylist(), standings_title).items()
    ]


def levels(sweep: list[Row]) -> list[float]:
    """From mild to severe."""
    return sorted({row["level"] for row in sweep}, reverse=sweep[0]["noise"] == "jpeg")


def caveats(results: Results) -> list[str]:
    """What a reader must know before quoting the figures."""
    rows = results.summary.to_pylist()
    found = []
    if results.provenance.get("synthetic"):
        found.append("The images are synthetic. These accuracies say nothing about real textures.")
    for depth in dict.fromkeys(results.provenance.get("noise_depth", {}).values()):
        found.append(f"Levels of noise are relative to a depth of {depth} bits; --noise-depth sets another.")
    if any(row["protocol"].startswith("same-images") for row in rows):
        found.append(
            "The protocol same-images tests on copies of the training images. "
            "It measures re-identification, not the classification of new images."
        )
    apart = [row for row in rows if not row["protocol"].startswith("same-images")]
    if duplicates := max((row["duplicates"] for row in apart), default=0):
        found.append(f"Test images that are byte-identical to a training image: up to {duplicates:,}.")
    if untested := max(row["untested_classes"] for row in rows):
        found.append(f"Classes with training images but no test image: up to {untested:,}.")
    if untrained := max(row["untrained_classes"] for row in rows):
        found.append(
            f"Classes with test images but no training image, which all count as wrong: {untrained:,}."
        )
    if any(row["fitting"] == "reserved" for row in rows):
        found.append("Fitted descriptors learned from reserved images, and are tested without those.")
    if failed := results.failures.num_rows:
        found.append(f"Images that could not be read or described, and are left out: {failed:,}.")
    return found


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{1000 * seconds:,.{2 if seconds < 0.1 else 0}f}"


def ranking_table(standings: Standings) -> Table:
    header = ["Descriptor", "Accuracy (%)", "95% interval", "Balanced (%)", "Bins", "ms / image"]
    rows = [
        [
            row["descriptor"],
            f"{row['accuracy']:.2f}" + (f" ± {row['std']:.2f}" if row["splits"] > 1 else ""),
            f"{row['ci_low']:.1f}–{row['ci_high']:.1f}",
            f"{row['balanced_accuracy']:.2f}",
            f"{row['n_bins']:,}",
            milliseconds(row["seconds_per_image"]),
        ]
        for row in standings.ranking
    ]
    return Table(f"Accuracy on clean images ({standings.title})", header, rows)


def sweep_table(standings: Standings, kind: str) -> Table:
    steps = levels(standings.sweeps[kind])
    cells = {(row["descriptor"], row["level"]): f"{row['accuracy']:.2f}" for row in standings.sweeps[kind]}
    rows = [
        [row["descriptor"], f"{row['accuracy']:.2f}", *(cells.get((row["descriptor"], x), "") for x in steps)]
        for row in standings.ranking
    ]
    header = ["Descriptor", "clean", *(f"{level:g}" for level in steps)]
    return Table(f"Accuracy (%) under {kind} noise ({standings.title})", header, rows)


def published_tables(published: pa.Table | None) -> list[Table]:
    def cells(row: Row) -> list[str]:
        figures = [row["published"], row["measured"]]
        return [
            *(row[key] or "" for key in ("method", "descriptor")),
            standings_title(row) if row["protocol"] else "",
            "" if figures[0] is None else f"{figures[0]:.2f}",
            "not run" if figures[1] is None else f"{figures[1]:.2f}",
            "" if None in figures else f"{figures[1] - figures[0]:+.2f}",
        ]

    header = ["Method", "Descriptor", "Protocol", "Published (%)", "Measured (%)", "Difference"]
    groups = grouped(published.to_pylist() if published else [], lambda row: (row["table"], row["citation"]))
    return [
        Table(f"{table}; published figures from {citation}", header, list(map(cells, rows)), text_columns=3)
        for (table, citation), rows in groups.items()
    ]


def tables(results: Results, published: pa.Table | None = None) -> list[Table]:
    found = []
    for standings in all_standings(results):
        found += [ranking_table(standings), *(sweep_table(standings, kind) for kind in standings.sweeps)]
    return found + published_tables(published)


def markdown(results: Results, published: pa.Table | None = None) -> str:
    title = f"## {escape_markdown(str(results.provenance['name']))}\n"
    notes = [f"> {caveat}\n" for caveat in caveats(results)]
    return "\n".join([title, *notes, *map(as_markdown, tables(results, published))])
