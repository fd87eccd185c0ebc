"""The rows of an evaluation: the regions of one dataset, or of a training and a test dataset end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets.files import Files
from texpipe.datasets.manifest import PublishedSplit
from texpipe.errors import InputError
from texpipe.evaluation.samples import Samples
from texpipe.noise import Noise
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, compute
from texpipe.pipeline.extract.run import extract_all
from texpipe.pipeline.reading import Failure, glimpses, regions_of
from texpipe.pipeline.recipes import Recipe
from texpipe.pipeline.scan.run import Scan
from texpipe.pixels import Pixels
from texpipe.store.segments import Rows
from texpipe.store.selection import Selection, concatenate, first_places, select
from texpipe.store.store import Store


@dataclass
class Pool:
    """Rows are all regions; an evaluation's samples are those among them that are `usable`."""

    scans: Sequence[Scan]
    store: Store
    dispatcher: Dispatcher
    reasons: dict[int, str] = field(default_factory=dict)  # of every row that has failed in anything

    @cached_property
    def starts(self) -> list[int]:
        return [0, *np.cumsum([len(scan.snapshot.keys) for scan in self.scans]).tolist()]

    @cached_property
    def ids(self) -> pa.Array:
        if len(self.scans) == 1:
            return self.scans[0].snapshot.region_ids
        snapshots = [scan.snapshot for scan in self.scans]
        return pa.concat_arrays([pc.binary_join_element_wise(s.name, s.region_ids, "/") for s in snapshots])

    def column(self, name: str) -> pa.Array:
        return pa.concat_arrays([scan.snapshot.regions[name].combine_chunks() for scan in self.scans])

    def extract(self, recipes: Sequence[Recipe]) -> NDArray[np.bool_]:
        """Compute recipes for every row. Returns which rows have a label and can be described."""
        usable: NDArray[np.bool_] = pc.and_(
            *(self.column(name).is_valid() for name in ("label", "content"))
        ).to_numpy(False, True)
        for scan, start in zip(self.scans, self.starts, strict=False):
            unreadable = np.flatnonzero(np.isin(scan.snapshot.layout[0], list(scan.unreadable))).tolist()
            self.reasons |= {
                start + row: scan.unreadable[int(scan.snapshot.layout[0][row])] for row in unreadable
            }
            if recipes:
                computed = extract_all(scan, recipes, self.store, self.dispatcher)
                self._note_failures(computed, start)
                usable[[start + row for row in set.intersection(*map(set, computed.failures.values()))]] = (
                    False
                )
        return usable

    def compute(self, wanted: Mapping[Recipe, NDArray[np.bool_]]) -> None:
        for scan, start, end in zip(self.scans, self.starts, self.starts[1:], strict=False):
            own = {recipe: rows[start:end] for recipe, rows in wanted.items()}
            self._note_failures(compute(scan, own, self.store, self.dispatcher), start)

    def select(self, recipe: Recipe) -> Selection:
        snapshots = [scan.snapshot for scan in self.scans]
        return concatenate([select(self.store, recipe.key(s.options), s.keys) for s in snapshots])

    def samples(self, rows: Rows) -> Samples:
        if not len(rows):
            raise InputError(self._why_empty())
        labels, classes = _coded(self.column("label").take(rows))
        groups, group_names = _coded(self.column("group").take(rows))
        content = pc.coalesce(self.column("unmasked"), self.column("content")).take(rows)
        lists = tuple(
            PublishedSplit(problem, np.flatnonzero(train[rows]), np.flatnonzero(test[rows]))
            for problem, train, test in self._lists()
        )
        if len(self.scans) > 1 and not np.intersect1d(labels[lists[0].train], labels[lists[0].test]).size:
            raise InputError("the training and the test dataset have no label in common")
        return Samples(
            labels,
            classes,
            groups if group_names else None,
            group_names,
            first_places(content, content),
            lists,
        )

    def picture(self, row: int, noise: Noise | None, seed: int) -> Pixels | None:
        """A row as descriptors of grey images saw it."""
        part = int(np.searchsorted(self.starts, row, "right")) - 1
        snapshot, row = self.scans[part].snapshot, row - self.starts[part]
        [view] = glimpses(Files(snapshot.options), regions_of(snapshot.regions.slice(row, 1)), colour=False)
        return (
            None if isinstance(view, Failure) else view.shown(False, noise, seed, snapshot.keys[row].as_py())
        )

    def failures_in_brief(self) -> str:
        """The end of a message about a dataset that failed images may have left too small."""
        if not self.reasons:
            return ""
        row, reason = min(self.reasons.items())
        return f" ({len(self.reasons):,} failed, the first being {self.ids[row]}: {reason})"

    def _lists(self) -> list[tuple[str | None, NDArray[np.bool_], NDArray[np.bool_]]]:
        if len(self.scans) > 1:
            training = np.arange(self.starts[-1]) < self.starts[1]
            return [(None, training, ~training)]
        images = self.scans[0].snapshot.layout[0]
        return [
            (each.problem, np.isin(images, each.train), np.isin(images, each.test))
            for each in self.scans[0].lists
        ]

    def _note_failures(self, computed: Computed, start: int) -> None:
        self.reasons = {start + row: reason for row, reason in computed.reasons().items()} | self.reasons

    def _why_empty(self) -> str:
        if self.column("label").null_count == self.starts[-1]:
            ways = "a folder for each class, a manifest with a column named label, or a --pattern"
            return f"the dataset has no labels; give it {ways}"
        return f"no labelled image could be described{self.failures_in_brief()}"


def _coded(values: pa.Array) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    names = values.drop_null().unique().sort()
    return first_places(values, names).astype(np.int32), tuple(names.to_pylist())
