"""The accuracy gate: fail a run that falls too far below the best that its experiment has reached."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from texpipe.errors import TexpipeError
from texpipe.pipeline.evaluate.run import Evaluation

_IDENTITY = ("descriptor", "protocol", "problem", "noise", "level")
_NEARLY_ALL = 0.95  # of the baseline's images. Fewer may be easier, so they set no new best


@dataclass(frozen=True)
class Baseline:
    """Figures, with the data that they were measured on."""

    best: dict[str, float]
    images: int = 0  # or patches; 0 if that is not known
    classes: Sequence[str] = ()

    @classmethod
    def of(cls, results: Sequence[Mapping[str, Any]], images: int, classes: Sequence[str]) -> Baseline:
        return cls({_name(row): _points(row) for row in results}, images, sorted(classes))

    def lacks(self, other: Baseline) -> str:
        """What makes this only a part of the other's data, if anything does."""
        if missing := sorted(set(other.classes) - set(self.classes)):
            return f"{len(missing):,} of the {len(other.classes):,} classes, such as {missing[0]}"
        gone = other.images - self.images
        return f"{gone:,} of the {other.images:,} images" if gone > self.images else ""


def measured(done: Evaluation) -> Baseline:
    about = done.results.provenance
    return Baseline.of(done.results.summary.to_pylist(), about[about["unit"]], done.classes)


def check_accuracy(run: Baseline, reports: Path, experiment: str, max_drop: float) -> str:
    """Compare with the best earlier figures, not the last: a slow decline would pass run after run."""
    path = reports / f"{quote(experiment, safe='')}.baseline.json"
    known = _read(path)
    if lacking := run.lacks(known):
        raise TexpipeError(
            f"this run lacks {lacking} that its baseline was measured on, so the two cannot be compared. "
            f"Check that all of the dataset is mounted. To accept it as it is, delete {path}"
        )
    drops = [
        f"{name} fell from {known.best[name]:.2f}% to {accuracy:.2f}%"
        for name, accuracy in run.best.items()
        if name in known.best and round(known.best[name] - accuracy, 9) > max_drop
    ]
    if drops and known.images and (lacking := known.lacks(run)):
        _write(path, run)
        return (
            f"The baseline lacked {lacking}, so this run is the new one; against the old, {'; '.join(drops)}"
        )
    if drops:
        raise TexpipeError(
            f"accuracy dropped by more than {max_drop:g} points: {'; '.join(drops)}. "
            f"To accept the new level, delete {path}"
        )
    best = run.best | known.best
    if known.images and run.images >= _NEARLY_ALL * known.images:
        best |= {name: max(accuracy, best[name]) for name, accuracy in run.best.items()}
    _write(path, Baseline(best, max(run.images, known.images), run.classes))
    compared = len(run.best.keys() & known.best.keys())
    return (
        f"{compared} results are within {max_drop:g} points of their best; {len(run.best) - compared} are new"
    )


def _name(row: Mapping[str, Any]) -> str:
    parts = [row[key] for key in _IDENTITY] + [None if row["classifier"] == "knn" else row["classifier"]]
    return " ".join(str(part) for part in parts if part is not None)


def _points(row: Mapping[str, Any]) -> float:
    """A regression counts a hundredth of R² as a point."""
    return float(100 * (row["r2"] or 0) if row["accuracy"] is None else row["accuracy"])


def _write(path: Path, baseline: Baseline) -> None:
    draft = path.with_suffix(".new")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(json.dumps(vars(baseline), indent=1))
    os.replace(draft, path)


def _read(path: Path) -> Baseline:
    try:
        saved = json.loads(path.read_bytes())
        saved = saved if "best" in saved else {"best": saved}  # release 0.1.0 kept only the figures
        best = {name: float(accuracy) for name, accuracy in saved["best"].items()}
        return Baseline(best, int(saved.get("images", 0)), list(map(str, saved.get("classes", ()))))
    except FileNotFoundError:
        return Baseline({})
    except ValueError, TypeError, AttributeError:
        raise TexpipeError(f"{path} is damaged; delete it to start a new baseline") from None
