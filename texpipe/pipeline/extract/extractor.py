"""Features for joined scans on demand, and the reason for each row that has none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, Wanted, compute
from texpipe.pipeline.extract.record import extract_all
from texpipe.pipeline.failures import failed_only, failure_table
from texpipe.pipeline.scan.joined import Chosen, JoinedScans
from texpipe.recipes.recipe import Recipe
from texpipe.store.selection import Selection, concatenate, select
from texpipe.store.store import Store


@dataclass
class Extractor:
    joined: JoinedScans
    store: Store
    dispatcher: Dispatcher
    reasons: dict[int, str] = field(default_factory=dict)  # of every row that lacks anything

    def extract(self, recipes: Sequence[Recipe]) -> Chosen:
        """Compute recipes for every row. Returns which rows can be read, and described by at least one."""
        usable: Chosen = self.joined.column("content").is_valid().to_numpy(False, True)
        for scan, own in self.joined.parts():
            image_of = scan.snapshot.layout[0]
            unreadable = np.flatnonzero(np.isin(image_of, list(scan.unreadable))).tolist()
            self.reasons |= {own.start + row: scan.unreadable[int(image_of[row])] for row in unreadable}
            if recipes:
                computed = extract_all(scan, recipes, self.store, self.dispatcher)
                self._note_failures(computed, own.start)
                usable[own][list(set.intersection(*map(set, computed.failures.values())))] = False
        return usable

    def compute(self, wanted: Wanted) -> None:
        """Compute each recipe for the rows where its mask is true."""
        for scan, own in self.joined.parts():
            part = {recipe: rows[own] for recipe, rows in wanted.items()}
            self._note_failures(compute(scan, part, self.store, self.dispatcher), own.start)

    def select(self, recipe: Recipe) -> Selection:
        scans = self.joined.scans
        return concatenate([select(self.store, scan.bound(recipe).key, scan.snapshot.keys) for scan in scans])

    @property
    def failures(self) -> pa.Table:
        return failure_table(self.joined.ids, failed_only(self.reasons))

    def failures_in_brief(self) -> str:
        """The end of a message about a dataset that failed images may have left too small."""
        if not (failed := failed_only(self.reasons)):
            return ""
        row, reason = min(failed.items())
        return f" ({len(failed):,} failed, the first being {self.joined.ids[row]}: {reason})"

    def _note_failures(self, computed: Computed, start: int) -> None:
        self.reasons = {start + row: reason for row, reason in computed.reasons().items()} | self.reasons
