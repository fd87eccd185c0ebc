"""The page of an evaluation."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup

from texpipe.noise.kinds import KINDS
from texpipe.report import figures, summary
from texpipe.report.curves import Curves, noise_curves, parameter_curves
from texpipe.report.html import listed_failures, render
from texpipe.report.mistakes import confusion_matrix
from texpipe.report.pictures import PictureOf, data_uri, thumbnail
from texpipe.report.summary import Standings

if TYPE_CHECKING:
    from texpipe.evaluation.results import Results

# The page stays small and quick to write; the files beside it hold everything.
_MAX_MATRICES = 24
_MAX_GALLERIES = 3
_MAX_MISTAKES = 8

Section = dict[str, Any]


def render_page(
    results: Results,
    mistakes: Mapping[int, pa.Table],
    picture: PictureOf,
    published: pa.Table | None,
    folder: Path,
) -> str:
    """The page's text. Its figures are also written into `folder`."""
    all_standings = summary.all_standings(results)
    clean = [row for row in summary.rows_of(results) if row["noise"] is None]
    pens = figures.pens(dict.fromkeys(row["method"] for row in clean))
    picture, regression = cache(picture), summary.is_regression(clean[0])
    for standings in all_standings:
        figures.draw_ranking(standings, _stem(folder, f"ranking {standings.title}"))
    parameters = [
        _figure(curves, figures.pens(curves.lines), _stem(folder, f"parameter {curves.title}"))
        for curves in parameter_curves(clean)
    ]
    return render(
        "page.html",
        provenance=results.provenance,
        n_descriptors=len({row["descriptor"] for row in clean}),
        regression=regression,
        fits=list(_fits(all_standings, results, folder)) if regression else [],
        n_classes=len(results.per_class["label"].cast(pa.string()).unique()),
        n_tested=max(row["tested"] for row in clean),
        caveats=summary.caveats(results),
        rankings=[_ranking(standings, results.comparisons) for standings in all_standings],
        sweeps=list(_sweeps(all_standings, pens, picture, results.predictions["row"][0].as_py(), folder)),
        parameters=parameters,
        matrices=[] if regression else list(_matrices(all_standings, results.confusion, folder)),
        n_matrices=len(clean),
        galleries=list(_galleries(all_standings, mistakes, picture)),
        published=summary.published_tables(published),
        **listed_failures(results.failures),
    )


def _ranking(standings: Standings, comparisons: pa.Table) -> Section:
    best = standings.ranking[0]["outcome"]
    against_best = {
        row["other"] if row["outcome"] == best else row["outcome"]: row["p_adjusted"]
        for row in comparisons.select(["outcome", "other", "p_adjusted"]).to_pylist()
        if best in (row["outcome"], row["other"])
    }
    low = min(5 * (min(row["low"] for row in standings.ranking) // 5), 95)
    return {
        "standings": standings,
        "p_values": against_best,
        "low": low,
        "table": summary.ranking_table(standings),
    }


def _sweeps(
    all_standings: list[Standings], pens: dict[str, figures.Pen], picture: PictureOf, row: int, folder: Path
) -> Iterator[Section]:
    for kind in dict.fromkeys(kind for standings in all_standings for kind in standings.sweeps):
        swept = [standings for standings in all_standings if kind in standings.sweeps]
        clean = picture(row, None, None)
        strip = {"clean": thumbnail(clean)}
        for level in summary.levels(swept[0].sweeps[kind]):
            strip[f"{level:g}"] = thumbnail(picture(row, kind, level), like=clean)
        charts = [
            _figure(noise_curves(standings, kind), pens, _stem(folder, f"noise {kind} {standings.title}"))
            | {"table": summary.sweep_table(standings, kind)}
            for standings in swept
        ]
        yield {"kind": kind, "unit": KINDS[kind].unit, "strip": strip, "charts": charts}


def _figure(curves: Curves, pens: dict[str, figures.Pen], stem: Path) -> Section:
    figures.draw_curves(curves, pens, stem)
    return _drawn(curves.title, stem)


def _drawn(title: str, stem: Path) -> Section:
    return {"title": title, "image": data_uri(stem.with_suffix(".svg").read_bytes(), "image/svg+xml")}


def _best_first(all_standings: list[Standings]) -> list[summary.Row]:
    by_rank = chain.from_iterable(zip_longest(*(standings.ranking for standings in all_standings)))
    return list(filter(None, by_rank))[:_MAX_MATRICES]


def _fits(all_standings: list[Standings], results: Results, folder: Path) -> Iterator[Section]:
    for row in _best_first(all_standings):
        own = results.predictions.filter(pc.field("outcome") == row["outcome"])
        title = f"{row['method']}, {summary.standings_title(row)}"
        stem, target = _stem(folder, f"fit {title}"), results.provenance["target"]
        figures.draw_fit(own["label"].to_numpy(), own["predicted"].to_numpy(), title, target, stem)
        yield _drawn(title, stem)


def _matrices(all_standings: list[Standings], confusion: pa.Table, folder: Path) -> Iterator[Section]:
    for row in _best_first(all_standings):
        title = summary.standings_title(row)
        matrix = confusion_matrix(confusion, row["outcome"])
        drawing = render("matrix.svg", matrix=matrix)
        _stem(folder, f"confusion {row['method']} {title}").with_suffix(".svg").write_text(drawing, "utf-8")
        yield {"row": row, "title": title, "matrix": matrix, "drawing": Markup(drawing)}


def _galleries(
    all_standings: list[Standings], mistakes: Mapping[int, pa.Table], picture: PictureOf
) -> Iterator[Section]:
    for standings in all_standings[:_MAX_GALLERIES]:
        # The best descriptor's mistakes, since those point to wrong labels and to classes that overlap.
        if row := next((row for row in standings.ranking if mistakes[row["outcome"]].num_rows), None):
            wrong = mistakes[row["outcome"]]
            shown = wrong.slice(0, _MAX_MISTAKES).to_pylist()
            for mistake in shown:
                mistake["images"] = [
                    thumbnail(picture(mistake[key], None, None)) for key in ("row", "neighbour_row")
                ]
            yield {"row": row, "title": standings.title, "mistakes": shown, "count": wrong.num_rows}


def _stem(folder: Path, title: str) -> Path:
    """A file name, without its suffix, that is safe anywhere and not yet taken."""
    name = base = re.sub(r"[^a-z0-9]+", "-", title.lower())[:80].strip("-")
    number = 1
    while (folder / f"{name}.svg").exists():
        number += 1
        name = f"{base}-{number}"
    return folder / name
