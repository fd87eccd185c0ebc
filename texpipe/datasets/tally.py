"""What the reading of a dataset needs to know of all its rows, gathered a block at a time."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import names
from texpipe.datasets.columns import STANDARD
from texpipe.datasets.reading import Reading
from texpipe.datasets.remarks import PARTS, Remarks
from texpipe.datasets.slips import label_slips

_EXAMPLES = 3


@dataclass
class Tally:
    images: int = 0
    columns: list[str] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, dict[str, None]] = field(default_factory=dict)  # a few values of each part, in order
    _kinds: dict[tuple[str | None, ...], None] = field(default_factory=dict)

    def add(self, table: pa.Table, remarks: Remarks) -> None:
        self.images += len(table)
        self.columns = table.column_names
        self.labels.update(
            {r["values"]: r["counts"] for r in table["label"].drop_null().value_counts().to_pylist()}
        )
        for part in PARTS:
            if part in remarks.sources and part in self.columns:
                firsts = self.firsts.setdefault(part, {})
                if len(firsts) <= _EXAMPLES:
                    firsts |= dict.fromkeys(table[part].unique().drop_null()[: _EXAMPLES + 1].to_pylist())
        if "split" in self.firsts:
            kinds = {
                "label": pc.if_else(table["label"].is_valid(), "any", None),
                "split": table["split"],
                "problem": table["problem"]
                if "problem" in self.firsts
                else pa.nulls(len(table), pa.string()),
            }
            distinct = pa.table(kinds).group_by(list(kinds), use_threads=False).aggregate([])
            self._kinds |= dict.fromkeys(tuple(row.values()) for row in distinct.to_pylist())

    @property
    def kinds(self) -> pa.Table:
        """A row for each combination of having a label, split and problem. It splits as all the rows do."""
        columns = [pa.array(column, pa.string()) for column in zip(*self._kinds, strict=True)]
        return pa.table(columns, ["label", "split", "problem"])

    def reading(self, remarks: Remarks, *, labels_wanted: bool) -> Reading:
        values = {part: list(found) for part, found in self.firsts.items() if part in remarks.sources}
        sources = {part: source for part, source in remarks.sources.items() if values.get(part, True)}
        hints, lacking = [], labels_wanted and "label" not in sources
        if lacking and remarks.sheet:
            hints.append(
                f"If {names.printable(remarks.sheet)} holds the labels, give that file as the dataset."
            )
        elif lacking and (others := [n for n in self.columns if n not in (*STANDARD, *PARTS)]):
            hints.append(
                f"No column was taken for the label; --label-from names one of {', '.join(others[:10])}."
            )
        return Reading(
            images=self.images,
            classes=len(self.labels) if "label" in values else 0,
            unlabelled=self.images - self.labels.total(),
            label=sources.get("label"),
            group=sources.get("group"),
            split=sources.get("split"),
            problem=sources.get("problem"),
            examples=tuple(
                (part, (*found[:_EXAMPLES], *["…"] * (len(found) > _EXAMPLES)))
                for part, found in values.items()
                if found
            ),
            masks=len(remarks.masks),
            mask_example=min(remarks.masks, default=None),
            skipped=tuple(sorted((+remarks.skipped).items(), key=lambda kind: (-kind[1], kind[0]))),
            warnings=(*remarks.warnings, *label_slips(self.labels), *hints),
            doubts=tuple(doubt for found in remarks.doubts.values() for doubt in found),
        )
