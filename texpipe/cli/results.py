"""Printing an evaluation."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from texpipe.cli.output import exit_if_failed, print_json, print_table
from texpipe.text import visible

if TYPE_CHECKING:
    from texpipe.evaluation.results import Results
    from texpipe.pipeline.evaluate.run import Evaluation

SHOWN_CLASSES = 5
_CONDITIONS = ["descriptor", "classifier", "protocol", "problem", "noise"]
_FIGURES = ["accuracy %", "std", "95% interval", "without twins", "balanced", "baseline", "R²", "MAE", "bins"]


def finish_evaluation(evaluation: Evaluation, saved: Path, *, as_json: bool) -> None:
    """Print the results and where they are, and exit with 3 if images failed."""
    is_page = saved.suffix == ".html" and saved.is_file()
    if as_json:
        folder, page = (saved.parent, str(saved.absolute())) if is_page else (saved, None)
        print_json(evaluation.as_json() | {"folder": str(folder.absolute()), "report": page})
    else:
        _print_results(evaluation.results)
        print(f"\n{'Report' if is_page else 'Results'}: {visible(str(saved.absolute()))}")
    exit_if_failed(evaluation.results.failures)


def in_brief(about: dict[str, Any], classes: Sequence[str]) -> str:
    """The dataset of a provenance, and what is predicted."""
    kind = about["unit"]
    shown = ", ".join(classes[:SHOWN_CLASSES]) + ", …" * (len(classes) > SHOWN_CLASSES)
    predicted = (
        f"with a value of {about['target']}" if about["target"] else f"in {len(classes):,} classes ({shown})"
    )
    return f"{about['dataset']}: {about[kind]:,} {kind} {predicted}"


def _print_results(results: Results) -> None:
    from texpipe.report.summary import caveats

    about, rows = results.provenance, results.summary.to_pylist()
    protocols = list(dict.fromkeys(row["protocol"] for row in rows))
    print(visible(in_brief(about, results.per_class["label"].combine_chunks().dictionary.to_pylist())))
    print(visible(f"Protocol: {', '.join(protocols)}"), end="\n\n")
    hidden = {"protocol"} if len(protocols) == 1 else set()
    hidden |= {"classifier"} if all(row["classifier"] == "knn" for row in rows) else set()
    table = [_cells(row | dict.fromkeys(hidden)) for row in rows]
    print_table([*_CONDITIONS, *_FIGURES], table, left=len(_CONDITIONS))
    for caveat in caveats(results):
        print(f"\n{visible(caveat)}")


def _cells(row: dict[str, Any]) -> list[object]:
    def shown(key: str, form: str) -> str | None:
        return None if row[key] is None else format(row[key], form)

    return [
        *(row[key] for key in _CONDITIONS[:-1]),
        row["noise"] and f"{row['noise']}:{row['level']:g}",
        shown("accuracy", ".2f"),
        shown("std", ".2f") if row["splits"] > 1 else None,
        None if row["ci_low"] is None else f"{row['ci_low']:.1f} to {row['ci_high']:.1f}",
        shown("accuracy_without_twins", ".2f") if row["duplicates"] else None,
        shown("balanced_accuracy", ".2f"),
        shown("majority_baseline", ".2f"),
        shown("r2", ".3f"),
        shown("mae", ".4g"),
        row["n_bins"],
    ]
