"""Reading a store: `texpipe.open_store`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError, unknown
from texpipe.store.extractions import load_record
from texpipe.store.segments import Features
from texpipe.store.selection import Selection, select
from texpipe.store.snapshots import load_snapshot
from texpipe.store.state import Json
from texpipe.store.store import Store

if TYPE_CHECKING:
    import dask.array

BLOCK_BYTES = 64 << 20


@dataclass(frozen=True)
class StoredFeatures:
    """One descriptor's features for one dataset, in manifest order, without the regions that failed."""

    dataset: str
    recipe: Json
    index: pa.Table  # id, label, group, top and left for patches, and the dataset's own columns
    selection: Selection
    omitted: int

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_bins(self) -> int:
        return self.selection.n_bins

    @cached_property
    def ids(self) -> NDArray[Any]:
        return np.asarray(self.index["id"])

    @cached_property
    def labels(self) -> NDArray[Any]:
        return np.asarray(self.index["label"])

    def to_numpy(self) -> Features:
        return self.selection.read()

    def to_arrow(self) -> pa.Table:
        """The index with a `features` column of fixed-size float32 lists."""
        return pa.concat_tables(self.tables())

    def to_dask(self) -> dask.array.Array:
        """A lazy array whose chunks read from the store."""
        import dask.array
        from dask.delayed import delayed

        chunks = [
            dask.array.from_delayed(delayed(part.read)(), (len(part), self.n_bins), np.float32)
            for _, part in self.parts()
        ]
        array: dask.array.Array = dask.array.concatenate(chunks)
        return array

    @property
    def part_rows(self) -> int:
        return min(len(self), max(1, BLOCK_BYTES // (4 * self.n_bins)))

    def parts(self) -> Iterator[tuple[int, Selection]]:
        """Consecutive runs of rows that each fit in memory, with the row at which each starts."""
        for start in range(0, len(self), self.part_rows):
            yield start, self.selection.take(np.arange(start, min(start + self.part_rows, len(self))))

    def tables(self) -> Iterator[pa.Table]:
        """`to_arrow`, a part at a time."""
        for start, part in self.parts():
            features = pa.FixedSizeListArray.from_arrays(part.read().ravel(), self.n_bins)
            yield self.index.slice(start, len(part)).add_column(2, "features", features)


@dataclass(frozen=True)
class FeatureStore:
    """A store as it was when opened."""

    store: Store

    @property
    def datasets(self) -> list[str]:
        return sorted(bundle.name for bundle in self.store.state.of_kind("manifests"))

    def specs(self, dataset: str | None = None) -> list[str]:
        """The canonical specs that a dataset was extracted with."""
        return sorted(load_record(self.store, self._dataset(dataset)).recipes)

    def features(self, spec: str, dataset: str | None = None) -> StoredFeatures:
        name = self._dataset(dataset)
        record = load_record(self.store, name)
        # As `status` lists it, a spec is found even if its descriptor has since changed or is not installed.
        stored = spec if spec in record.recipes else descriptor(spec).spec
        if stored not in record.recipes:
            held = "".join(f"\n  {each}" for each in record.recipes) or " none"
            raise InputError(
                f"dataset {name!r} was not extracted with {spec}; run texpipe extract. It has:{held}"
            )
        [manifest] = self.store.state.of_kind("manifests", name)
        snapshot = load_snapshot(self.store, manifest)
        selection = select(self.store, record.recipes[stored]["key"], snapshot.keys)
        outstanding = snapshot.region_ids.filter(~selection.found & ~record.failed(stored, snapshot.keys))
        if len(outstanding):
            raise InputError(
                f"{len(outstanding):,} rows of dataset {name!r}, such as {outstanding[0]}, have no {spec} "
                "features yet; run texpipe extract"
            )
        if not selection.found.any():
            raise InputError(f"every image of dataset {name!r} failed with {spec}; texpipe status says why")
        rows = np.flatnonzero(selection.found)
        index = _index(snapshot.regions, patches=snapshot.options.patch is not None).take(rows)
        return StoredFeatures(
            name, record.recipes[stored]["terms"], index, selection.take(rows), len(selection) - len(rows)
        )

    def _dataset(self, name: str | None) -> str:
        names = self.datasets
        if name is not None and name not in names:
            raise unknown("dataset", name, names)
        if name is None and len(names) != 1:
            holds = (
                f"several datasets; choose one with --dataset: {', '.join(names)}" if names else "no dataset"
            )
            raise InputError(f"{self.store.location} holds {holds}")
        return names[0] if name is None else name


def open_store(location: str | os.PathLike[str]) -> FeatureStore:
    """A store on disk or in object storage, for reading."""
    return FeatureStore(Store.open(location))


def _index(regions: pa.Table, *, patches: bool) -> pa.Table:
    index = regions.select(["id", "label", "group", *(["top", "left"] if patches else [])])
    if "attributes" in regions.column_names:
        own = pa.Table.from_struct_array(regions["attributes"])
        for name in own.column_names:
            taken = name in (*index.column_names, "features", "distance")
            index = index.append_column(f"attributes.{name}" if taken else name, own[name])
    return index
