"""What an audit found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from texpipe.evaluation.samples import Integers
from texpipe.pixels import Pixels

LISTED_CASES = 100  # of a finding, in JSON


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    text: str
    advice: str
    cases: Sequence[Integers] = ()  # the rows of each: a set of twins, or an image and what it resembles


@dataclass(frozen=True, eq=False)
class Audit:
    provenance: dict[str, Any]
    reading: dict[str, Any]
    summary: tuple[str, ...]  # the reading and the sample, for people
    images: pa.Table  # id and label of each row
    classes: list[dict[str, Any]]  # label, images, and scenes, among which twins count once
    twins: Sequence[Integers]
    sample: int | None  # how many images the checks of neighbours and shortcuts saw, if not every scene
    findings: list[Finding]  # the gravest first
    failures: pa.Table
    picture: Callable[[int], Pixels | None]

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.provenance["name"],
            "images": len(self.images),
            "reading": self.reading,
            "classes": self.classes,
            "twins": self._ids(self.twins),
            "sample": self.sample,
            "findings": [
                {"kind": each.kind, "text": each.text, "advice": each.advice, "count": len(each.cases)}
                | {"cases": self._ids(each.cases[:LISTED_CASES])}
                for each in self.findings
            ],
            "failed": len(self.failures),
            "failures": self.failures.slice(0, LISTED_CASES).to_pylist(),
            "provenance": self.provenance,
        }

    def cases(self) -> pa.Table:
        """A row for each image of each case of each finding."""
        cases = [(each.kind, *case) for each in self.findings for case in enumerate(each.cases, 1)]
        kinds, numbers, rows = zip(*cases, strict=True) if cases else ((), (), ())
        owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        about = pa.table({"finding": pa.array(kinds, pa.string()), "case": pa.array(numbers, pa.int64())})
        images = self.images.take(_joined(rows))
        return pa.table(about.take(owners).columns + images.columns, about.schema.names + images.schema.names)

    def _ids(self, cases: Sequence[Integers]) -> list[list[str]]:
        ids = self.images["id"].take(_joined(cases)).to_pylist()
        return [ids[start:end] for start, end in pairwise([0, *np.cumsum([*map(len, cases)]).tolist()])]


def _joined(cases: Sequence[Integers]) -> Integers:
    return np.concatenate([np.zeros(0, np.int64), *cases])
