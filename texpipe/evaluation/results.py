"""From the prediction for each test image to the tables of an evaluation."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from texpipe.evaluation.headline import headline
from texpipe.evaluation.marks import Marker, Marks, Outcome, Trial, in_common
from texpipe.evaluation.samples import Integers, Samples, Split
from texpipe.evaluation.statistics import holm, paired_p_value

__all__ = ["SCHEMAS", "Outcome", "Results", "Trial", "collect"]

_TEXT, _INT, _LONG, _REAL = pa.string(), pa.int32(), pa.int64(), pa.float64()
_NAME = pa.dictionary(_INT, _TEXT)

# Accuracies and their differences are in percent. `outcome` and `other` are rows of the summary.
SCHEMAS = {
    "summary": pa.schema(
        {
            "descriptor": _TEXT,
            "problem": _TEXT,
            "noise": _TEXT,
            "level": _REAL,
            "accuracy": _REAL,
            "std": _REAL,
            "splits": _INT,
            "ci_low": _REAL,
            "ci_high": _REAL,
            "balanced_accuracy": _REAL,
            "protocol": _TEXT,
            "spec": _TEXT,
            "metric": _TEXT,
            "k": _INT,
            "n_bins": _LONG,
            "seconds_per_image": _REAL,
            "fitting": _TEXT,
            "duplicates": _LONG,
            "tested": _LONG,
            "untested_classes": _INT,
            "untrained_classes": _INT,
            "split_set": _INT,
            "outcome": _INT,
            "classifier": _TEXT,
            "accuracy_without_twins": _REAL,
            "majority_baseline": _REAL,
            "groups": _LONG,
            "groups_on_both_sides": _LONG,
            "r2": _REAL,
            "mae": _REAL,
        }
    ),
    "scores": pa.schema(
        {
            "outcome": _INT,
            "split": _INT,
            "repeat": _INT,
            "accuracy": _REAL,
            "n_train": _LONG,
            "n_test": _LONG,
            "mae": _REAL,
        }
    ),
    "splits": pa.schema({"split_set": _INT, "split": _INT, "role": _NAME, "row": _INT, "id": _NAME}),
    "predictions": pa.schema(
        {
            "outcome": _INT,
            "split": _INT,
            "repeat": _INT,
            "row": _INT,
            "id": _NAME,
            "label": _NAME,
            "predicted": _NAME,
            "neighbour_row": _INT,
            "neighbour_id": _NAME,
            "distance": pa.float32(),
        }
    ),
    "per_class": pa.schema({"outcome": _INT, "label": _NAME, "accuracy": _REAL, "count": _LONG}),
    "confusion": pa.schema({"outcome": _INT, "label": _NAME, "predicted": _NAME, "count": _LONG}),
    "comparisons": pa.schema(
        {
            "outcome": _INT,
            "other": _INT,
            "descriptor": _TEXT,
            "other_descriptor": _TEXT,
            "difference": _REAL,
            "p_value": _REAL,
            "p_adjusted": _REAL,
            "classifier": _TEXT,
            "other_classifier": _TEXT,
        }
    ),
}
_NUMBERS = pa.schema(
    f.with_type(_REAL) if f.name in ("label", "predicted") else f for f in SCHEMAS["predictions"]
)


@dataclass(frozen=True, eq=False)
class Results:
    """Arrow tables with the columns of `SCHEMAS`; `failures` has id and reason."""

    summary: pa.Table  # a row for each outcome
    scores: pa.Table  # for each trial
    splits: pa.Table  # for each image of each split; outcomes with the same splits share a split_set
    predictions: pa.Table  # for each test image of each trial, with its nearest neighbour
    per_class: pa.Table  # for each tested class, pooled over trials
    confusion: pa.Table  # for each cell that is not zero, pooled over trials
    comparisons: pa.Table  # for each pair of outcomes under the same conditions, the better one first
    failures: pa.Table
    provenance: dict[str, Any]

    def save(self, folder: Path) -> None:
        """Write a Parquet file for each table, with the provenance in its metadata."""
        import pyarrow.parquet as pq

        folder.mkdir(parents=True, exist_ok=True)
        metadata = {"texpipe.provenance": json.dumps(self.provenance)}
        for name in (*SCHEMAS, "failures"):
            table = getattr(self, name).replace_schema_metadata(metadata)
            pq.write_table(table, folder / f"{name}.parquet", compression="zstd")


def collect(
    outcomes: Sequence[Outcome],
    samples: Samples,
    ids: pa.Array,
    failures: pa.Table,
    provenance: dict[str, Any],
) -> Results:
    """Score the outcomes. `ids` names the rows of `samples`."""
    ids = (ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids).cast(_TEXT)
    classes = pa.array(samples.classes, _TEXT)
    marker, regression = Marker(samples), samples.values is not None
    marked = [marker.mark(outcome) for outcome in outcomes]
    parts: dict[str, list[dict[str, Any]]] = {name: [] for name in SCHEMAS}
    split_sets: dict[bytes, int] = {}
    summary = []
    for number, (outcome, marks) in enumerate(zip(outcomes, marked, strict=True)):
        if (key := _fingerprint(marks.splits)) not in split_sets:
            split_sets[key] = len(split_sets)
            parts["splits"].append(_members(marks.splits, split_sets[key], ids))
        own = {
            "scores": _scores(marks, regression=regression),
            "predictions": _predictions(marks, ids, classes),
        }
        if not regression:
            own["per_class"], own["confusion"] = _by_class(marks, classes)
        for name, columns in own.items():
            length = len(next(iter(columns.values())))
            parts[name].append(columns | {"outcome": np.full(length, number, np.int32)})
        summary.append(
            vars(outcome) | headline(marks, marker) | {"split_set": split_sets[key], "outcome": number}
        )
    parts["comparisons"] = list(_comparisons(outcomes, marked, marker))
    schemas = SCHEMAS | ({"predictions": _NUMBERS} if regression else {})
    tables = {
        name: pa.Table.from_batches([pa.record_batch(part, schema) for part in parts[name]], schema)
        for name, schema in schemas.items()
    }
    tables["summary"] = pa.Table.from_pylist(summary, SCHEMAS["summary"])
    return Results(**tables, failures=failures, provenance=provenance)


def _scores(marks: Marks, *, regression: bool) -> dict[str, Any]:
    merits, absent = marks.by_trial(marks.merits), [None] * len(marks.trials)
    return {
        "split": [trial.split.index for trial in marks.trials],
        "repeat": [trial.repeat for trial in marks.trials],
        "accuracy": absent if regression else 100 * merits,
        "n_train": [len(trial.split.train) for trial in marks.trials],
        "n_test": marks.sizes,
        "mae": -merits if regression else absent,
    }


def _predictions(marks: Marks, ids: pa.Array, classes: pa.Array) -> dict[str, Any]:
    is_number = marks.truth.dtype.kind == "f"
    neighbours = np.concatenate([trial.neighbours for trial in marks.trials], dtype=np.int32)
    return {
        "split": np.repeat(np.array([trial.split.index for trial in marks.trials], np.int32), marks.sizes),
        "repeat": np.repeat(np.array([trial.repeat for trial in marks.trials], np.int32), marks.sizes),
        "row": marks.rows,
        "id": _named(marks.rows, ids),
        "label": marks.truth if is_number else _named(marks.truth, classes),
        "predicted": marks.predicted if is_number else _named(marks.predicted, classes),
        "neighbour_row": neighbours,
        "neighbour_id": _named(neighbours, ids),
        "distance": np.concatenate([trial.distances for trial in marks.trials], dtype=np.float32),
    }


def _by_class(marks: Marks, classes: pa.Array) -> tuple[dict[str, Any], dict[str, Any]]:
    cells, counts = np.unique(
        marks.truth.astype(np.int64) * len(classes) + marks.predicted, return_counts=True
    )
    label, predicted = np.divmod(cells, len(classes))
    confusion = {"label": _named(label, classes), "predicted": _named(predicted, classes), "count": counts}
    tested = np.unique(label)
    totals, hits = (
        np.bincount(label, weights)[tested] for weights in (counts, counts * (label == predicted))
    )
    per_class = {
        "label": _named(tested, classes),
        "accuracy": 100 * hits / totals,
        "count": totals.astype(np.int64),
    }
    return per_class, confusion


def _members(splits: Sequence[Split], split_set: int, ids: pa.Array) -> dict[str, Any]:
    sides = [side for split in splits for side in (split.train, split.test)]
    sizes = [len(side) for side in sides]
    rows = np.concatenate(sides, dtype=np.int32)
    return {
        "split_set": np.full(len(rows), split_set, np.int32),
        "split": np.repeat(np.array([split.index for split in splits], np.int32).repeat(2), sizes),
        "role": _named(
            np.repeat(np.arange(len(sides), dtype=np.int32) % 2, sizes), pa.array(["train", "test"])
        ),
        "row": rows,
        "id": _named(rows, ids),
    }


def _comparisons(
    outcomes: Sequence[Outcome], marked: Sequence[Marks], marker: Marker
) -> Iterator[dict[str, Any]]:
    families = defaultdict(list)
    for number, outcome in enumerate(outcomes):
        families[outcome.protocol, outcome.problem, outcome.noise, outcome.level].append(number)
    for numbers in families.values():
        if len(numbers) < 2 or not (common := in_common([marked[number] for number in numbers])):
            continue
        clusters = marker.clusters(common[0])
        evidence = {n: marker.evidence(marks, clusters) for n, marks in zip(numbers, common, strict=True)}
        unit = 100 if marker.samples.values is None else 1  # points of accuracy, or the mean absolute error
        merit = {number: unit * evidence[number].by_split.mean() for number in numbers}
        pairs = list(combinations(sorted(numbers, key=lambda number: -merit[number]), 2))
        p_values = np.array([paired_p_value(evidence[a], evidence[b]) for a, b in pairs])
        yield {
            "outcome": [a for a, _ in pairs],
            "other": [b for _, b in pairs],
            "descriptor": [outcomes[a].descriptor for a, _ in pairs],
            "other_descriptor": [outcomes[b].descriptor for _, b in pairs],
            "difference": [merit[a] - merit[b] for a, b in pairs],
            "p_value": p_values,
            "p_adjusted": holm(p_values),
            "classifier": [outcomes[a].classifier for a, _ in pairs],
            "other_classifier": [outcomes[b].classifier for _, b in pairs],
        }


def _named(codes: Integers, names: pa.Array) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), names)


def _fingerprint(splits: Sequence[Split]) -> bytes:
    digest = hashlib.sha256()
    for split in splits:
        header = [split.index, len(split.train), len(split.test)]
        digest.update(np.concatenate([header, split.train, split.test], dtype=np.int32).data)
    return digest.digest()
