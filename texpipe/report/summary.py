"""The results as a reader wants them: ranked, grouped and formatted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from texpipe.evaluation.findings import leaking_groups, leaking_twins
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
        return 1 + sum(other["score"] > row["score"] for other in self.ranking)

    @property
    def leaks(self) -> bool:
        return any(row["duplicates"] for row in self.ranking)


def grouped[Key: Hashable](rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def standings_title(row: Row) -> str:
    return str(row["protocol"]) + (f", problem {row['problem']}" if row["problem"] else "")


def rows_of(results: Results) -> list[Row]:
    """The summary with each row's `method`, and its `score` from `low` to `high`: the accuracy, or R²."""
    rows: list[Row] = results.summary.to_pylist()
    plain = all(row["classifier"] == "knn" for row in rows)
    for row in rows:
        row["method"] = row["descriptor"] if plain else f"{row['descriptor']} with {row['classifier']}"
        figures = [row[key] for key in ("accuracy", "ci_low", "ci_high")]
        row["score"], row["low"], row["high"] = [row["r2"] or 0.0] * 3 if is_regression(row) else figures
    return rows


def is_regression(row: Row) -> bool:
    return row["accuracy"] is None


def score_name(row: Row) -> str:
    return "R²" if is_regression(row) else "Accuracy (%)"


def score_text(row: Row) -> str:
    return f"{row['score']:.{3 if is_regression(row) else 2}f}"


def all_standings(results: Results) -> list[Standings]:
    return [
        Standings(
            title,
            sorted((row for row in rows if row["noise"] is None), key=lambda row: -row["score"]),
            grouped((row for row in rows if row["noise"]), lambda row: row["noise"]),
        )
        for title, rows in grouped(rows_of(results), standings_title).items()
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
    if augment := results.provenance.get("augment"):
        found.append(f"Training images were also used with this noise: {', '.join(augment)}.")
    for depth in dict.fromkeys(results.provenance.get("noise_depth", {}).values()):
        found.append(f"Levels of noise are relative to a depth of {depth} bits; --noise-depth sets another.")
    if any(row["protocol"].startswith("same-images") for row in rows):
        found.append(
            "The protocol same-images tests on copies of the training images. "
            "It measures re-identification, not the classification of new images."
        )
    apart = [row for row in rows if not row["protocol"].startswith("same-images")]
    found += leaking_twins(max((row["duplicates"] for row in apart), default=0))
    found += leaking_groups(
        *max(((row["groups_on_both_sides"], row["groups"]) for row in apart), default=(0, 0))
    )
    found += results.provenance.get("findings", [])
    if untested := max(row["untested_classes"] or 0 for row in rows):
        found.append(f"Classes with training images but no test image: up to {untested:,}.")
    if untrained := max(row["untrained_classes"] or 0 for row in rows):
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
    def figures(row: Row) -> dict[str, str]:
        if is_regression(row):
            return {"R²": score_text(row), "MAE": f"{row['mae']:.4g}"}
        honest = row["accuracy_without_twins"]
        return {
            "Accuracy (%)": score_text(row) + (f" ± {row['std']:.2f}" if row["splits"] > 1 else ""),
            "95% interval": f"{row['ci_low']:.1f}–{row['ci_high']:.1f}",
            **({"Without twins (%)": "" if honest is None else f"{honest:.2f}"} if standings.leaks else {}),
            "Balanced (%)": f"{row['balanced_accuracy']:.2f}",
            "Baseline (%)": f"{row['majority_baseline']:.2f}",
        }

    best = standings.ranking[0]
    rows = [
        [row["method"], *figures(row).values(), f"{row['n_bins']:,}", milliseconds(row["seconds_per_image"])]
        for row in standings.ranking
    ]
    title = f"{'Fit' if is_regression(best) else 'Accuracy'} on clean images ({standings.title})"
    return Table(title, ["Descriptor", *figures(best), "Bins", "ms / image"], rows)


def sweep_table(standings: Standings, kind: str) -> Table:
    steps = levels(standings.sweeps[kind])
    cells = {(row["method"], row["level"]): score_text(row) for row in standings.sweeps[kind]}
    rows = [
        [row["method"], score_text(row), *(cells.get((row["method"], x), "") for x in steps)]
        for row in standings.ranking
    ]
    header = ["Descriptor", "clean", *(f"{level:g}" for level in steps)]
    return Table(f"{score_name(standings.ranking[0])} under {kind} noise ({standings.title})", header, rows)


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
    notes = [f"> {escape_markdown(caveat)}\n" for caveat in caveats(results)]
    return "\n".join([title, *notes, *map(as_markdown, tables(results, published))])
