"""Datasets as the store keeps them: a manifest with content hashes, and the regions that it implies."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets.columns import check_text
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.images.objects import OBJECT
from texpipe.recipes.patches import corners
from texpipe.store.matching import Matcher
from texpipe.store.parts import PARTS, Part, bundles_of, list_of, parts_of
from texpipe.store.segments import DIGEST, Rows, region_keys
from texpipe.store.state import Bundle
from texpipe.store.store import Store

MAX_REGIONS = 20_000_000  # that are held at a time, at about 300 bytes each
KEY_COLUMNS = ["content", "height", "width", "objects"]  # those that `Snapshot.keys` needs
OBJECTS = pa.list_(pa.struct({name: pa.from_numpy_dtype(OBJECT[name]) for name in OBJECT.names or ()}))
# What tells the rows of one image apart, and goes with them into every table.
PLACES = {
    "images": pa.schema([]),
    "patches": pa.schema({"top": pa.int32(), "left": pa.int32()}),
    "objects": pa.schema(list(OBJECTS.value_type)[:4]),
}


@dataclass(frozen=True)
class Snapshot:
    """A dataset, or a part of one, in memory. `images` has the columns that docs/store.md gives."""

    name: str
    options: DatasetOptions
    images: pa.Table

    @cached_property
    def layout(self) -> tuple[Rows, Rows, Rows]:
        """The image, top and left of each region."""
        patch = self.options.patch
        if self.options.regions:
            image, objects = self._objects
            return (
                image,
                objects["top"].to_numpy().astype(np.int64),
                objects["left"].to_numpy().astype(np.int64),
            )
        if patch is None:
            zeros = np.zeros(len(self.images), np.int64)
            return np.arange(len(self.images)), zeros, zeros
        check_size(self.options, self.images)
        shapes = list(
            zip(*(self.images[side].fill_null(0).to_pylist() for side in ("height", "width")), strict=True)
        )
        grids = {shape: corners(shape[0], shape[1], patch, self.options.stride) for shape in set(shapes)}
        counts = [grids[shape].shape[1] for shape in shapes]
        tops, lefts = np.concatenate([grids[shape] for shape in shapes], axis=1)
        return np.repeat(np.arange(len(shapes)), counts), tops, lefts

    @cached_property
    def regions(self) -> pa.Table:
        """One row for each region: its image's columns, its place, and what is known of an object."""
        image, top, left = self.layout
        table = self.images.select([name for name in self.images.column_names if name != "objects"])
        table = table if self.options.unit == "images" else table.take(image)
        zeros = np.zeros(len(top), np.int32)
        own = dict.fromkeys(["value", "bottom", "right"], zeros) | {"size": zeros + (self.options.patch or 0)}
        if self.options.regions:
            own = {name: self._objects[1][name].to_numpy() for name in self._objects[1].column_names}
            own["size"] = np.maximum(own["bottom"] - own["top"], own["right"] - own["left"])
        for name, values in (own | {"top": top.astype(np.int32), "left": left.astype(np.int32)}).items():
            table = table.append_column(name, pa.array(values))
        return table

    @cached_property
    def uncut(self) -> Snapshot:
        """With a region for each image."""
        return replace(self, options=replace(self.options, patch=None, stride=None, regions=None))

    @cached_property
    def _objects(self) -> tuple[Rows, pa.Table]:
        """Each one's image, and its columns. An unreadable image keeps one of zeros, which then fails."""
        check_size(self.options, self.images)
        lists = (
            self.images["objects"]
            if "objects" in self.images.column_names
            else pa.nulls(len(self.images), OBJECTS)
        )
        lists = lists.fill_null(pa.scalar([dict.fromkeys(OBJECT.names or (), 0)], OBJECTS))
        counts = np.asarray(pc.list_value_length(lists))
        return np.repeat(np.arange(len(lists)), counts), pa.Table.from_struct_array(pc.list_flatten(lists))

    @cached_property
    def keys(self) -> pa.Array:
        return region_keys(self.regions)

    @cached_property
    def region_ids(self) -> pa.Array:
        """An image's id, `id@top,left` for a patch, or `id#value` for an object."""
        ids = self.regions["id"].combine_chunks()
        if self.options.regions:
            values = self.regions["value"].combine_chunks()
            return pc.if_else(
                pc.equal(values, 0), ids, pc.binary_join_element_wise(ids, values.cast(pa.string()), "#")
            )
        if self.options.patch is None:
            return ids
        top, left = (self.regions[side].combine_chunks().cast(pa.string()) for side in ("top", "left"))
        return pc.binary_join_element_wise(ids, "@", top, ",", left, "")


@dataclass(frozen=True)
class Parted:
    """A dataset of any size. Only the list of its parts is in memory, unless it is asked for `whole`."""

    store: Store
    name: str
    options: DatasetOptions
    parts: tuple[Part, ...]

    @property
    def n_images(self) -> int:
        return sum(part.images for part in self.parts)

    def pieces(self, columns: list[str] | None = None) -> Iterator[tuple[int, Snapshot]]:
        """Each part, with the number of its first image."""
        tables = self.store.in_turn(lambda part: part.read(self.store, columns), self.parts)
        starts = accumulate((part.images for part in self.parts), initial=0)
        for start, images in zip(starts, tables, strict=False):
            yield start, Snapshot(self.name, self.options, images)

    def without_objects(self) -> Rows:
        """The images whose label image marks nothing."""
        found = [np.empty(0, np.int64)]
        for start, piece in self.pieces(["objects"]) if self.options.regions else ():
            counts = pc.list_value_length(piece.images["objects"]).fill_null(-1).to_numpy()
            found.append(start + np.flatnonzero(counts == 0))
        return np.concatenate(found)

    @cached_property
    def whole(self) -> Snapshot:
        images = pa.concat_tables(piece.images for _, piece in self.pieces())
        check_text(images)
        return Snapshot(self.name, self.options, images.combine_chunks())

    @cached_property
    def keys(self) -> Matcher:
        """Those of the regions, in a piece for each part."""
        return Matcher(piece.keys for _, piece in self.pieces(KEY_COLUMNS))

    def holding(self, regions: Rows) -> Iterator[tuple[int, Snapshot, Rows]]:
        """Each part with some of ascending `regions`: its first image, itself, and those regions in it."""
        owners = np.searchsorted(self._starts[1], regions, "right") - 1
        for owner, first, count in zip(
            *np.unique(owners, return_index=True, return_counts=True), strict=True
        ):
            piece = Snapshot(self.name, self.options, self.parts[owner].read(self.store))
            yield int(self._starts[0, owner]), piece, regions[first : first + count] - self._starts[1, owner]

    def about(self, regions: Rows) -> pa.Table:
        """The `id`, `key` and `image` of some ascending regions."""
        schema = pa.schema({"id": pa.string(), "key": DIGEST, "image": pa.int64()})
        tables = [
            pa.table(
                [piece.region_ids.take(own), piece.keys.take(own), start + piece.layout[0][own]],
                schema=schema,
            )
            for start, piece, own in self.holding(regions)
        ]
        return pa.concat_tables([schema.empty_table(), *tables])

    @cached_property
    def _starts(self) -> Rows:
        """The first image, and the first region, of each part."""
        images = np.cumsum([0, *(part.images for part in self.parts[:-1])])
        return np.array([images, [span.start for span in self.keys.spans]])


def check_size(options: DatasetOptions, images: pa.Table) -> None:
    if "objects" in images.column_names:
        if (objects := pc.sum(pc.list_value_length(images["objects"])).as_py() or 0) > MAX_REGIONS:
            raise InputError(
                f"{len(images):,} of the images have {objects:,} objects, and the limit is {MAX_REGIONS:,}; "
                "make several datasets, as with --include and --name"
            )
    elif options.patch is not None:
        sides = (images[side].fill_null(0).to_numpy().astype(float) for side in ("height", "width"))
        rows, columns = (
            np.maximum(side - options.patch, 0) // (options.stride or options.patch) + 1 for side in sides
        )
        if (patches := int(rows @ columns)) > MAX_REGIONS:
            raise InputError(
                f"that makes {patches:,} patches of {len(images):,} images, and the limit is "
                f"{MAX_REGIONS:,}; raise the stride"
            )


def options_of(manifest: Bundle) -> DatasetOptions:
    saved = {key: value for key, value in manifest.meta["options"].items() if value is not None}
    if later := sorted(saved.keys() - {field.name for field in fields(DatasetOptions)}):
        raise InputError(f"dataset {manifest.name!r} is read with the option {later[0]}; upgrade texpipe")
    return DatasetOptions(**saved)


def open_snapshot(store: Store, manifest: Bundle) -> Parted:
    return Parted(store, manifest.name, options_of(manifest), tuple(parts_of(store, manifest)))


def load_snapshot(store: Store, manifest: Bundle) -> Snapshot:
    return open_snapshot(store, manifest).whole


def written(store: Store, parts: Sequence[Part]) -> tuple[Part, ...]:
    return tuple(store.in_turn(lambda part: part.written(store), parts))


def commit_snapshot(snapshot: Parted, generation: int) -> None:
    """Its parts must be `written`."""
    store, parts = snapshot.store, snapshot.parts
    digest = hashlib.sha256("".join(part.digest for part in parts).encode()).hexdigest()[:32]
    meta = {"options": vars(snapshot.options), "images": snapshot.n_images, "digest": digest}
    bundle = store.write("manifests", snapshot.name, {PARTS: list_of(parts)}, meta)
    store.log.commit([bundle], needs=[each.folder for each in bundles_of(parts)], generation=generation)
