"""What is kept of predictions as they are written: counts, scores, and the images most worth a look."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.evaluation.findings import some
from texpipe.evaluation.headline import class_figures, regression_figures
from texpipe.evaluation.samples import Integers
from texpipe.pipeline.failures import LISTED_FAILURES
from texpipe.pipeline.predict.estimate import in_words
from texpipe.pipeline.predict.model import TrainedModel
from texpipe.pipeline.predict.training_images import short_keys
from texpipe.pipeline.regions import COLUMNS
from texpipe.pipeline.scan.run import Scan
from texpipe.store.state import Json
from texpipe.text import counted

SHOWN = 24
_ORDERS = {"least_sure": ("confidence", "ascending"), "strangest": ("novelty", "descending")}


@dataclass
class Tally:
    model: TrainedModel
    scan: Scan
    failures: pa.Table
    empty: int  # patches or objects in which no pixel counts, which have no row
    rows: int = 0
    unknown: int = 0
    trained_on: int = 0
    predicted: Counter[str] = field(default_factory=Counter)  # of the rows that are not unknown
    # Labelled rows, counted by label, prediction, whether they are unknown and whether they were trained on.
    labelled: Counter[tuple[str | float, str | float, bool, bool]] = field(default_factory=Counter)
    extremes: dict[str, pa.Table] = field(default_factory=dict)  # with their regions and nearest images

    def add(self, decided: pa.Table, regions: pa.Table, nearest: Integers) -> None:
        keys, own = self.model.training.keys, short_keys(regions["content"].combine_chunks())
        seen = keys.take(np.searchsorted(keys, own), mode="clip") == own
        self.rows += len(decided)
        self.unknown += pc.sum(decided["unknown"]).as_py()
        self.trained_on += int(seen.sum())
        if self.model.classes:
            self.predicted.update(decided["predicted"].filter(pc.invert(decided["unknown"])).to_pylist())
        if "label" in decided.column_names:
            marked = decided.select(["label", "predicted", "unknown"]).append_column("seen", pa.array(seen))
            self.labelled.update(zip(*marked.drop_null().to_pydict().values(), strict=True))
        table = pa.table(
            dict(zip(decided.column_names, decided.columns, strict=True))
            | {name: regions[name] for name in COLUMNS}
            | {"image": nearest}
        )
        for name, order in _ORDERS.items():
            both = pa.concat_tables([self.extremes.get(name, table[:0]), table])
            self.extremes[name] = both.take(pc.sort_indices(both, [order])[:SHOWN])

    @property
    def unknown_share(self) -> float:
        return self.unknown / max(self.rows, 1)

    def scores(self, *, unseen_only: bool = False) -> Json | None:
        """The figures of the labelled rows, or None if no label is one that the model could give."""
        classes = set(self.model.classes)
        known = [
            (label, predicted, count)
            for (label, predicted, _, seen), count in self.labelled.items()
            if (label in classes or not classes) and not (seen and unseen_only)
        ]
        if not known or self.scan.reading.doubts:
            return None
        truth, predicted, counts = map(np.array, zip(*known, strict=True))
        figures = class_figures if classes else regression_figures
        return {"scored": int(counts.sum())} | figures(truth, predicted, counts)

    def lines(self) -> Iterator[str]:
        """The outcome, for people."""
        kind = self.scan.parted.options.unit
        rows = counted(self.rows, "patch" if kind == "patches" else kind[:-1], kind)
        yield f"{rows} predicted, {self.unknown:,} of them unknown ({self.unknown_share:.1%})."
        if self.empty:
            yield f"Empty {kind}, which have no row: {self.empty:,}."
        if scores := self.scores():
            yield f"Against {counted(scores['scored'], 'label', 'labels')}: {in_words(scores)}."
        if self.trained_on and (scores := self.scores(unseen_only=True)):
            yield f"Against the {scores['scored']:,} that it was not trained on: {in_words(scores)}."

    def caveats(self) -> Iterator[str]:
        if self.scores() and self.trained_on:
            yield f"The model was trained on {self.trained_on:,} of these, which says nothing of new images."
        if self.labelled and self.scan.reading.doubts:
            yield "The predictions are not scored, since the labels can be read in more than one way."
        elif others := {
            k: n for k, n in self.labelled.items() if self.model.classes and k[0] not in self.model.classes
        }:
            names = some([*map(repr, sorted({label for label, *_ in others}))])
            flagged = sum(count for (_, _, unknown, _), count in others.items() if unknown)
            yield (
                f"Labels that the model does not know are not scored: {names}. "
                f"Of their {sum(others.values()):,} rows, {flagged:,} are called unknown."
            )

    def as_json(self) -> Json:
        return {
            "dataset": self.scan.parted.name,
            "rows": self.rows,
            "unknown": self.unknown,
            "empty": self.empty,
            "predicted": dict(self.predicted.most_common()),
            "trained_on": self.trained_on,
            **(self.scores() or {}),
            "not_trained_on": self.scores(unseen_only=True) if self.trained_on else None,
            "caveats": list(self.caveats()),
            "reading": self.scan.reading.as_json(),
            "failed": len(self.failures),
            "failures": self.failures.slice(0, LISTED_FAILURES).to_pylist(),
        }
