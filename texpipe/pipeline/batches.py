"""What a worker does with a batch of regions: describe them, and write a segment for each recipe."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.streams import CHANGED
from texpipe.errors import TexpipeError
from texpipe.pipeline.reading import (
    Failure,
    Large,
    Region,
    View,
    changed,
    check_access,
    failure,
    regions_of,
    views,
)
from texpipe.pipeline.recipes import Recipe
from texpipe.store.segments import INDEX_SCHEMA, Features, region_keys, write_segment
from texpipe.store.state import Bundle
from texpipe.store.store import Store

BATCH_BYTES = 48 << 20  # of features


@dataclass
class Described:
    """Positions count the batch's regions, and recipes are given by their index."""

    segments: list[Bundle] = field(default_factory=list)
    failures: list[tuple[int, int, str]] = field(default_factory=list)  # position, recipe, reason
    large: list[tuple[int, Large]] = field(default_factory=list)


@dataclass(frozen=True)
class Order:
    """What to compute for a dataset's regions, and where to put it."""

    store: Store
    options: DatasetOptions
    recipes: Sequence[Recipe]  # those that see the same pixels are adjacent

    @property
    def colour(self) -> bool:
        return any(recipe.descriptor.keeps_channels for recipe in self.recipes)

    @property
    def batch_limit(self) -> int:
        return max(1, BATCH_BYTES // max(1, sum(4 * recipe.descriptor.n_bins for recipe in self.recipes)))

    def save(self, index: int, regions: Sequence[Region], features: Features, seconds: float) -> Bundle:
        recipe = self.recipes[index]
        table = pa.table(
            {name: [getattr(r, name) for r in regions] for name in INDEX_SCHEMA.names}, INDEX_SCHEMA
        )
        meta = {"recipe": recipe.terms(self.options), "seconds_per_image": seconds}
        return write_segment(self.store, recipe.key(self.options), table, features, meta)

    def commit(self, segments: Sequence[Bundle]) -> None:
        if not {recipe.key(self.options) for recipe in self.recipes} >= {each.name for each in segments}:
            raise TexpipeError("a worker has another revision of a descriptor; install the same on all")
        if segments:
            self.store.log.commit(segments)


class Batch:
    """Rows on their way into segments."""

    def __init__(self, order: Order, files: Files) -> None:
        self._order, self._files = order, files
        self._regions: list[Region] = []
        self._rows: dict[int, list[tuple[int, Features, float]]] = defaultdict(list)
        self._described = Described()

    def add(self, region: Region, view: View | Large | Failure, indices: Iterable[int], key: bytes) -> None:
        position, failures = len(self._regions), self._described.failures
        self._regions.append(region)
        if isinstance(view, Large):
            self._described.large.append((position, view))
            return
        if isinstance(view, Failure):
            failures += [(position, index, view.reason) for index in indices]
            return
        shown, shown_as = view.pixels, None
        for index in indices:
            recipe = self._order.recipes[index]
            try:
                if shown_as != (wanted := (recipe.descriptor.keeps_channels, recipe.noise, recipe.seed)):
                    shown, shown_as = view.shown(*wanted, key), wanted
                start = time.perf_counter()
                features = recipe.descriptor.describe(shown, view.mask)
                self._rows[index].append((position, features, time.perf_counter() - start))
            except Exception as error:
                failures.append((position, index, failure(error).reason))

    def write(self) -> Described:
        described, regions = self._described, self._regions
        stale = changed(self._files, regions)
        for index, rows in self._rows.items():
            described.failures += [(row[0], index, CHANGED) for row in rows if regions[row[0]].path in stale]
            if sound := [row for row in rows if regions[row[0]].path not in stale]:
                positions, vectors, times = zip(*sound, strict=True)
                # The median leaves out the first image, which may have waited for a kernel to compile.
                typical = statistics.median_low(times)
                described.segments.append(
                    self._order.save(index, [regions[i] for i in positions], np.array(vectors), typical)
                )
        if described.failures:
            check_access(self._files)
        return described


def describe(order: Order, table: pa.Table, needed: NDArray[np.bool_]) -> Described:
    """Compute `recipes[j]` for each region i of `table` where `needed[i, j]`."""
    files, regions = Files(order.options), regions_of(table)
    batch, pictures = Batch(order, files), views(files, regions, colour=order.colour)
    for region, view, wanted, key in zip(
        regions, pictures, needed.tolist(), region_keys(table).to_pylist(), strict=True
    ):
        batch.add(region, view, (index for index, want in enumerate(wanted) if want), key)
    return batch.write()
