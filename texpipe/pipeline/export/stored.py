"""Reading a store: `texpipe.open_store`."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError, unknown
from texpipe.recipes.recipe import Recipe
from texpipe.spool import regrouped
from texpipe.store.extractions import count_rows, load_record
from texpipe.store.located import Located, locate
from texpipe.store.segments import Features, dtype_of
from texpipe.store.selection import Selection
from texpipe.store.snapshots import KEY_COLUMNS, PLACES, Snapshot, open_snapshot
from texpipe.store.state import Json
from texpipe.store.store import Store

if TYPE_CHECKING:
    import dask.array

BLOCK_BYTES = 32 << 20
BLOCK_ROWS = 32_768
INDEXED = ["id", "label", "group", "attributes", *KEY_COLUMNS]


@dataclass(frozen=True)
class StoredFeatures:
    """One descriptor's features for one dataset, in manifest order, without the regions that failed."""

    recipe: Json
    located: Located
    rows: int

    def __len__(self) -> int:
        return self.rows

    @property
    def dataset(self) -> str:
        return self.located.snapshot.name

    @property
    def store(self) -> Store:
        return self.located.snapshot.store

    @property
    def omitted(self) -> int:
        return len(self.located.snapshot.keys) - self.rows

    @property
    def n_bins(self) -> int:
        return int(self.located.segments[0].meta["n_bins"])

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.located.segments[0])

    @cached_property
    def index(self) -> pa.Table:
        """id, label, group, top and left for patches, and the dataset's own columns."""
        return pa.concat_tables(self.indexes())

    @cached_property
    def selection(self) -> Selection:
        [(_, whole)] = self.located.blocks(self.rows)
        return whole

    @cached_property
    def ids(self) -> NDArray[Any]:
        return np.asarray(self.index["id"])

    @cached_property
    def labels(self) -> NDArray[Any]:
        return np.asarray(self.index["label"])

    def followed(self, ignoring: Collection[str] = ()) -> Recipe:
        """The recipe, ready to describe other images. Raises `Outdated` if it now gives other rows."""
        from texpipe.pipeline.extract.fit import load_model

        model = load_model(self.store, self.recipe["model"]) if "model" in self.recipe else None
        return Recipe.from_json(self.recipe, model, ignoring=ignoring)

    def to_numpy(self) -> Features:
        return self.selection.read()

    def to_arrow(self) -> pa.Table:
        """The index with a `features` column of fixed-size lists."""
        return pa.concat_tables(self.tables())

    def to_dask(self) -> dask.array.Array:
        """A lazy array whose chunks read from the store."""
        import dask.array
        from dask.delayed import delayed

        chunks = [
            dask.array.from_delayed(delayed(part.read)(), (len(part), self.n_bins), self.dtype)
            for _, part in self.parts()
        ]
        array: dask.array.Array = dask.array.concatenate(chunks)
        return array

    @property
    def part_rows(self) -> int:
        return min(len(self), BLOCK_ROWS, max(1, BLOCK_BYTES // (self.dtype.itemsize * self.n_bins)))

    def parts(self) -> Iterator[tuple[int, Selection]]:
        """Consecutive runs of rows that each fit in memory, with the row at which each starts."""
        for number, (_, part) in enumerate(self.located.blocks(self.part_rows)):
            yield number * self.part_rows, part

    def indexes(self) -> Iterator[pa.Table]:
        """`index`, for each of `parts`."""
        snapshot = self.located.snapshot
        pieces = zip(snapshot.pieces(INDEXED), snapshot.keys.spans, strict=True)
        tables = (index_of(piece).filter(self.located.select(span).found) for (_, piece), span in pieces)
        return regrouped(tables, self.part_rows)

    def tables(self) -> Iterator[pa.Table]:
        """`to_arrow`, a part at a time."""
        for index, (_, part) in zip(self.indexes(), self.parts(), strict=True):
            features = pa.FixedSizeListArray.from_arrays(part.read().ravel(), self.n_bins)
            yield index.add_column(2, "features", features)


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
        located = locate(open_snapshot(self.store, manifest), record.recipes[stored]["key"])
        counts = count_rows(located, record, stored)
        if counts.to_do:
            example = located.snapshot.about(np.array([counts.first_to_do]))["id"][0]
            raise InputError(
                f"{counts.to_do:,} rows of dataset {name!r}, such as {example}, have no {spec} "
                "features yet; run texpipe extract"
            )
        if not counts.rows:
            raise InputError(f"every image of dataset {name!r} failed with {spec}; texpipe status says why")
        return StoredFeatures(record.recipes[stored]["terms"], located, counts.rows)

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


def index_of(snapshot: Snapshot, taken: Collection[str] = ()) -> pa.Table:
    regions = snapshot.regions
    index = regions.select(["id", "label", "group", *PLACES[snapshot.options.unit].names])
    if "attributes" in regions.column_names:
        own = pa.Table.from_struct_array(regions["attributes"])
        for name in own.column_names:
            clash = name in (*index.column_names, "features", "distance") or name in taken
            index = index.append_column(f"attributes.{name}" if clash else name, own[name])
    return index
