"""The accuracy gate: fail a run that falls too far below the best that its experiment has reached."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from texpipe.errors import TexpipeError

_IDENTITY = ("descriptor", "protocol", "problem", "noise", "level")


def check_accuracy(
    results: Sequence[Mapping[str, Any]], reports: Path, experiment: str, max_drop: float
) -> str:
    """Compare with the best earlier figures, not the last: a slow decline would pass run after run."""
    baseline = reports / f"{quote(experiment, safe='')}.baseline.json"
    measured = {_name(row): _points(row) for row in results}
    best = _read(baseline)
    drops = [
        f"{name} fell from {best[name]:.2f}% to {accuracy:.2f}%"
        for name, accuracy in measured.items()
        if name in best and round(best[name] - accuracy, 9) > max_drop
    ]
    if drops:
        raise TexpipeError(
            f"accuracy dropped by more than {max_drop:g} points: {'; '.join(drops)}. "
            f"To accept the new level, delete {baseline}"
        )
    compared = len(measured.keys() & best.keys())
    best |= {name: max(accuracy, best.get(name, accuracy)) for name, accuracy in measured.items()}
    draft = baseline.with_suffix(".new")
    baseline.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(json.dumps(best, indent=1))
    os.replace(draft, baseline)
    return (
        f"{compared} results are within {max_drop:g} points of their best; {len(measured) - compared} are new"
    )


def _name(row: Mapping[str, Any]) -> str:
    parts = [row[key] for key in _IDENTITY] + [None if row["classifier"] == "knn" else row["classifier"]]
    return " ".join(str(part) for part in parts if part is not None)


def _points(row: Mapping[str, Any]) -> float:
    """A regression counts a hundredth of R² as a point."""
    return float(100 * (row["r2"] or 0) if row["accuracy"] is None else row["accuracy"])


def _read(baseline: Path) -> dict[str, float]:
    try:
        return {name: float(accuracy) for name, accuracy in json.loads(baseline.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except ValueError, TypeError, AttributeError:
        raise TexpipeError(f"{baseline} is damaged; delete it to start a new baseline") from None
