"""What a worker does with a batch of regions: describe them, and write a segment for each recipe."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.signature import N_VALUES, Signed, as_rows
from texpipe.errors import NothingValid, TexpipeError
from texpipe.images.objects import Marked
from texpipe.images.picture import Picture
from texpipe.images.streams import CHANGED
from texpipe.pipeline.dispatch import BATCH_SECONDS
from texpipe.pipeline.failures import EMPTY, Failure, check_access, failure
from texpipe.pipeline.regions import Loaded, Region, changed, load, regions_of
from texpipe.pipeline.twins import signing
from texpipe.recipes import road
from texpipe.recipes.queue import Queue, is_batched
from texpipe.recipes.recipe import Recipe, key_of
from texpipe.store.segments import INDEX_SCHEMA, SECONDS, VALUE, region_keys, write_segment
from texpipe.store.state import Bundle
from texpipe.store.store import Store

BATCH_BYTES = 48 << 20  # of features
NETWORK_BINS = 8192  # a generous guess, which spares the driver the loading of a network
BATCH_REGIONS = 4096
SECONDS_PER_SEGMENT = 0.1


@dataclass
class Described:
    """Positions count the batch's regions, and recipes are given by their index."""

    segments: list[Bundle] = field(default_factory=list)
    failures: list[tuple[int, int, str]] = field(default_factory=list)  # position, recipe, reason
    large: list[tuple[int, tuple[int, int]]] = field(default_factory=list)  # position, shape
    unsigned: dict[int, str] = field(default_factory=dict)  # why a position got no signature

    @property
    def reasons(self) -> dict[int, str]:
        """Why each position that failed in any recipe did."""
        return {position: reason for position, _, reason in self.failures if reason != EMPTY}


@dataclass(frozen=True)
class Order:
    """What to compute for a dataset's regions, and where to put it."""

    store: Store
    options: DatasetOptions
    recipes: Sequence[Recipe]  # those that see the same pixels are adjacent

    @property
    def colour(self) -> bool:
        return not self.recipes or any(recipe.descriptor.keeps_channels for recipe in self.recipes)

    @property
    def batch_limit(self) -> int:
        bins = N_VALUES + sum(recipe.descriptor.known_bins or NETWORK_BINS for recipe in self.recipes)
        return max(1, min(BATCH_REGIONS, BATCH_BYTES // 4 // bins))

    def batch_seconds(self, regions: int) -> float:
        """Longer with many recipes, so that writing stays a small part; and in a long run, to log less."""
        return max(BATCH_SECONDS, SECONDS_PER_SEGMENT * len(self.recipes), min(regions / 100_000, 10))

    @property
    def signature_key(self) -> str:
        return key_of(signing.terms(self.options.decoding))

    def save(self, index: int, regions: Sequence[Region], rows: Sequence[road.Timed]) -> Bundle:
        recipe, (features, seconds) = self.recipes[index], zip(*rows, strict=True)
        table = _index(regions).append_column(SECONDS, pa.array(seconds, pa.float32()))
        meta = {"recipe": recipe.terms, "seconds_per_image": statistics.median_low(seconds)}
        return write_segment(self.store, recipe.key, table, np.array(features), meta)

    def save_signatures(self, regions: Sequence[Region], signed: Sequence[Signed]) -> Bundle:
        meta = {"recipe": signing.terms(self.options.decoding), "seconds_per_image": 0.0}
        return write_segment(self.store, self.signature_key, _index(regions), as_rows(signed), meta)

    def commit(self, segments: Sequence[Bundle]) -> None:
        if not {self.signature_key, *(recipe.key for recipe in self.recipes)} >= {
            each.name for each in segments
        }:
            raise TexpipeError("a worker has another revision of a descriptor; install the same on all")
        if segments:
            self.store.log.commit(segments)


class Batch:
    """Rows on their way into segments."""

    def __init__(self, order: Order, files: Files) -> None:
        self._order, self._files = order, files
        self._regions: list[Region] = []
        self._rows: dict[int, dict[int, road.Timed]] = defaultdict(dict)
        self._signed: dict[int, Signed] = {}
        self._described = Described()
        self._queue = Queue[tuple[int, int]]()  # by position and recipe
        self._batched = {index for index, recipe in enumerate(order.recipes) if is_batched(recipe)}

    def add(self, region: Region, image: Loaded, indices: Sequence[int], key: bytes, *, sign: bool) -> None:
        position, failures = len(self._regions), self._described.failures
        self._regions.append(region)
        if sign:
            self._sign(position, image)
        if isinstance(image, Picture):
            self._described.large.append((position, image.shape))
        elif isinstance(image, Failure):
            failures += [(position, index, image.reason) for index in indices]
        else:
            if self._batched:
                for index in self._batched.intersection(indices):
                    self._queue.add((position, index), self._order.recipes[index], image, key)
                indices = [index for index in indices if index not in self._batched]
            recipes = [self._order.recipes[index] for index in indices]
            for index, row in zip(indices, road.rows(recipes, image, key), strict=True):
                self._keep(position, index, row)

    def write(self) -> Described:
        described, regions = self._described, self._regions
        for place, row in sorted(self._queue.finish().items()):
            self._keep(*place, row)
        stale = changed(self._files, regions)
        for index, rows in self._rows.items():
            described.failures += [(i, index, CHANGED) for i in rows if regions[i].path in stale]
            if sound := [i for i in rows if regions[i].path not in stale]:
                segment = self._order.save(index, [regions[i] for i in sound], [rows[i] for i in sound])
                described.segments.append(segment)
        if signed := {i: each for i, each in self._signed.items() if regions[i].path not in stale}:
            described.segments.append(
                self._order.save_signatures([regions[i] for i in signed], [*signed.values()])
            )
        if described.failures or described.unsigned:
            check_access(self._files)
        return described

    def _keep(self, position: int, index: int, row: road.Timed | Exception) -> None:
        if isinstance(row, Exception):
            empty = self._regions[position].size and isinstance(row, NothingValid)
            self._described.failures.append((position, index, EMPTY if empty else failure(row).reason))
        else:
            self._rows[index][position] = row

    def _sign(self, position: int, image: Loaded) -> None:
        if isinstance(image, Failure):
            self._described.unsigned[position] = image.reason
            return
        assert not isinstance(image, Marked), "signatures are of whole images"
        try:
            self._signed[position] = signing.signature_of(image)
        except Exception as error:
            self._described.unsigned[position] = failure(error).reason


def describe(
    order: Order, table: pa.Table, needed: NDArray[np.bool_], unsigned: NDArray[np.bool_]
) -> Described:
    """Compute `recipes[j]` for each region i of `table` where `needed[i, j]`, and sign the `unsigned`."""
    files, regions = Files(order.options), regions_of(table)
    batch, images = Batch(order, files), load(files, regions, colour=order.colour)
    for region, image, wanted, sign, key in zip(
        regions, images, needed.tolist(), unsigned.tolist(), region_keys(table).to_pylist(), strict=True
    ):
        batch.add(region, image, [index for index, want in enumerate(wanted) if want], key, sign=sign)
    return batch.write()


def _index(regions: Sequence[Region]) -> pa.Table:
    schema = INDEX_SCHEMA.append(pa.field(VALUE, pa.uint32())) if regions[0].value else INDEX_SCHEMA
    return pa.table({name: [getattr(region, name) for region in regions] for name in schema.names}, schema)
