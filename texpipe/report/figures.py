"""Charts, drawn without pyplot so that they need no display and leave a notebook's settings alone."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from texpipe.evaluation.statistics import Floats
from texpipe.report.curves import Curves
from texpipe.report.summary import Standings, is_regression, score_name
from texpipe.text import visible

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b4b9a", "#555555"]
_MARKS = [("-", "o"), ("--", "s"), (":", "^"), ("-.", "D")]
_MOST_MARKS = 2000
_STYLE: dict[str, Any] = {
    "axes.edgecolor": "#9aa3ad",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.02,  # fixed, because finding a place for the title is the slowest part of drawing
    "font.size": 9,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",  # the viewer draws the text, so names in any script are legible
    "svg.hashsalt": "texpipe",
    "text.hinting": "no_hinting",  # or text is measured narrower than it is drawn
    "text.parse_math": False,
}

Pen = dict[str, Any]


def pens(labels: Iterable[str]) -> dict[str, Pen]:
    return {
        label: {"color": colour, "linestyle": line, "marker": marker}
        for label, ((line, marker), colour) in zip(labels, cycle(product(_MARKS, _COLOURS)))
    }


def draw_curves(curves: Curves, pen_of: dict[str, Pen], stem: Path) -> None:
    with _chart(stem, curves.title, 4.6, 3.2) as axes:
        handles = []
        for label, line in curves.lines.items():
            x, rows = zip(
                *((x, line[step]) for x, step in enumerate(curves.steps) if step in line), strict=True
            )
            score, low, high = ([row[key] for row in rows] for key in ("score", "low", "high"))
            opacity = 0.15 if len(curves.lines) <= len(_COLOURS) else 0.05
            axes.fill_between(x, low, high, color=pen_of[label]["color"], alpha=opacity, linewidth=0)
            handles += axes.plot(x, score, markersize=4, linewidth=1.5, **pen_of[label])
        every = -(-len(curves.steps) // 12)
        ticks = curves.steps[::every]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("  ".join(ticks)) > 56 else {}
        axes.set_xticks(range(0, len(curves.steps), every), ticks, **slant)
        axes.set(xlabel=curves.axis, ylabel=score_name(rows[0]))
        axes.grid(axis="y")
        axes.legend(
            handles,
            list(map(_label, curves.lines)),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=9 if len(handles) <= 12 else 7.5,
            labelspacing=0.3,
        )


def draw_ranking(standings: Standings, stem: Path) -> None:
    rows = standings.ranking[::-1]
    with _chart(stem, standings.title, 4.6, 0.4 + 0.3 * len(rows)) as axes:
        low, high = ([row[key] for row in rows] for key in ("low", "high"))
        axes.hlines(range(len(rows)), low, high, _COLOURS[0])
        axes.plot([row["score"] for row in rows], range(len(rows)), "o", color=_COLOURS[0])
        axes.set_yticks(range(len(rows)), [_label(row["method"]) for row in rows])
        interval = "" if is_regression(rows[0]) else ", with its 95% interval"
        axes.set(xlabel=score_name(rows[0]) + interval, ylim=(-0.6, len(rows) - 0.4))
        axes.grid(axis="x")


def draw_fit(truth: Floats, predicted: Floats, title: str, target: str, stem: Path) -> None:
    """Predicted against true values. Many points are drawn as pixels, which keeps the files small."""
    with _chart(stem, title, 3.6, 3.6) as axes:
        axes.axline((truth[0], truth[0]), slope=1, color=_COLOURS[-1], linewidth=0.8)
        dense = len(truth) > _MOST_MARKS
        marks: Pen = {"markersize": 2 if dense else 4, "alpha": 0.3 if dense else 0.6, "rasterized": dense}
        axes.plot(truth, predicted, "o", color=_COLOURS[0], markeredgewidth=0, **marks)
        axes.set(xlabel=_label(f"True {target}"), ylabel=_label(f"Predicted {target}"))
        axes.set_aspect("equal", adjustable="datalim")
        axes.grid()


@contextmanager
def _chart(stem: Path, title: str, width: float, height: float) -> Iterator[Axes]:
    """Axes that are saved as SVG and PDF, with whatever room their labels need."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), dpi=72)
        axes = figure.add_subplot(title=_label(title))
        yield axes
        # A viewer's font can run wider than the one measured here.
        box = figure.get_tightbbox().padded(0.08).expanded(1.06, 1)
        figure.savefig(f"{stem}.svg", bbox_inches=box, dpi=200, metadata={"Date": None, "Creator": None})
        figure.savefig(f"{stem}.pdf", bbox_inches=box, dpi=200, metadata={"CreationDate": None})


def _label(text: str) -> str:
    return textwrap.fill(visible(text), 60)
