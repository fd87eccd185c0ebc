"""Datasets as the store keeps them: a manifest with content hashes, and the regions that it implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets.options import DatasetOptions
from texpipe.recipes.patches import corners
from texpipe.store.segments import Rows, region_keys
from texpipe.store.state import Bundle
from texpipe.store.store import Store, parquet

MANIFEST = "manifest.parquet"


@dataclass(frozen=True)
class Snapshot:
    """`images` has the columns that docs/store.md gives for a manifest."""

    name: str
    options: DatasetOptions
    images: pa.Table

    @cached_property
    def layout(self) -> tuple[Rows, Rows, Rows]:
        """The image, top and left of each region."""
        patch = self.options.patch
        if patch is None:
            zeros = np.zeros(len(self.images), np.int64)
            return np.arange(len(self.images)), zeros, zeros
        shapes = list(
            zip(*(self.images[side].fill_null(0).to_pylist() for side in ("height", "width")), strict=True)
        )
        grids = {shape: corners(shape[0], shape[1], patch, self.options.stride) for shape in set(shapes)}
        counts = [grids[shape].shape[1] for shape in shapes]
        tops, lefts = np.concatenate([grids[shape] for shape in shapes], axis=1)
        return np.repeat(np.arange(len(shapes)), counts), tops, lefts

    @cached_property
    def regions(self) -> pa.Table:
        """One row for each region: its image's columns, with top, left and size."""
        image, top, left = self.layout
        table = self.images if self.options.patch is None else self.images.take(image)
        for name, values in (
            ("top", top),
            ("left", left),
            ("size", np.full(len(top), self.options.patch or 0)),
        ):
            table = table.append_column(name, pa.array(values, pa.int32()))
        return table

    @cached_property
    def keys(self) -> pa.Array:
        return region_keys(self.regions)

    @cached_property
    def region_ids(self) -> pa.Array:
        """An image's id, or `id@top,left` for a patch."""
        ids = self.regions["id"].combine_chunks()
        if self.options.patch is None:
            return ids
        top, left = (self.regions[side].combine_chunks().cast(pa.string()) for side in ("top", "left"))
        return pc.binary_join_element_wise(ids, "@", top, ",", left, "")


def options_of(manifest: Bundle) -> DatasetOptions:
    return DatasetOptions(**manifest.meta["options"])


def load_snapshot(store: Store, manifest: Bundle) -> Snapshot:
    return Snapshot(manifest.name, options_of(manifest), store.read_table(manifest, MANIFEST))


def commit_snapshot(store: Store, snapshot: Snapshot, generation: int) -> None:
    meta = {"options": vars(snapshot.options), "images": len(snapshot.images)}
    bundle = store.write("manifests", snapshot.name, {MANIFEST: parquet(snapshot.images)}, meta)
    store.log.commit([bundle], generation=generation)
