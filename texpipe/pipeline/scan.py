"""The first stage: list a dataset, hash what may have changed, and commit its snapshot."""

import os
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.datasets.manifest import Manifest, PublishedSplit, find_manifest
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote
from texpipe.pipeline.batches import IDENTITY, identify
from texpipe.pipeline.workers import Workers
from texpipe.store.segments import Rows
from texpipe.store.selection import first_places
from texpipe.store.snapshots import MANIFEST, Snapshot, commit_snapshot, load_snapshot
from texpipe.store.state import Bundle
from texpipe.store.store import Store

_LISTED = ["id", "label", "group", "path", "mask", "stamp"]
MAX_REGIONS = 200_000_000


@dataclass(frozen=True)
class Scan:
    snapshot: Snapshot
    lists: tuple[PublishedSplit, ...]
    unreadable: dict[int, str]  # image -> reason

    @property
    def training(self) -> Rows:
        """What `extract` fits on: the regions of the first training list, or else all with a label."""
        regions = self.snapshot.regions
        usable = regions["label"].is_valid().to_numpy() & regions["content"].is_valid().to_numpy()
        return np.flatnonzero(
            usable & np.isin(self.snapshot.layout[0], self.lists[0].train) if self.lists else usable
        )


@dataclass(frozen=True)
class Listing:
    options: DatasetOptions
    manifest: Manifest


def list_dataset(options: DatasetOptions) -> Listing:
    """Kept apart from `scan`, so that a wrong path is refused before a store is created."""
    options = replace(
        options, location=absolute(options.location), masks=options.masks and absolute(options.masks)
    )
    return Listing(options, find_manifest(options))


def scan(listing: Listing, store: Store, workers: Workers) -> Scan:
    options, manifest = listing.options, listing.manifest
    for note in manifest.notes:
        workers.monitor.note(note)
    workers.checks += [Files(options).check, partial(Store.open, store.location)]
    store.log.refresh()
    bundle = _same_source(store, options)
    previous = load_snapshot(store, bundle) if bundle else None
    identities, unreadable = _identities(listing, previous, workers)
    columns = {name: manifest.table[name] for name in _LISTED}
    columns |= {name: identities[name] for name in ("content", "height", "width")}
    attributes = manifest.table.drop_columns(_LISTED)
    if attributes.num_columns:  # nested, so that users may name their own columns as they like
        columns["attributes"] = attributes.to_struct_array()
    images = pa.table(columns).combine_chunks()
    _check_size(options, images)
    store.log.refresh()
    snapshot = Snapshot(_name(store, listing, images), options, images)
    if previous is None or repr(previous.options) != repr(options) or not previous.images.equals(images):
        commit_snapshot(store, snapshot)
    return Scan(snapshot, manifest.lists, unreadable)


def _same_source(store: Store, options: DatasetOptions) -> Bundle | None:
    if options.name is not None:
        return store.state.named("manifests", options.name)
    return next((b for b in store.state.of_kind("manifests") if _location(b) == options.location), None)


def _location(manifest: Bundle) -> str:
    return str(manifest.meta["options"]["location"])


def _name(store: Store, listing: Listing, images: pa.Table) -> str:
    """A dataset keeps its name when it moves, and never takes that of an unrelated namesake."""
    if listing.options.name is not None:
        return listing.options.name
    if known := _same_source(store, listing.options):
        return known.name
    name = listing.manifest.name
    for other in store.state.of_kind("manifests"):
        vanished = not is_remote(_location(other)) and not os.path.exists(_location(other))
        if vanished or other.name == name:
            before = store.read_table(other, MANIFEST, ["id", "label", "content"])
            kept = first_places(before["content"].combine_chunks(), images["content"].combine_chunks()) >= 0
            if kept.mean() > 0.5 if vanished else before.equals(images.select(before.column_names)):
                return other.name
    names = (name if n == 1 else f"{name}-{n}" for n in count(1))
    return next(name for name in names if store.state.named("manifests", name) is None)


def _identities(
    listing: Listing, previous: Snapshot | None, workers: Workers
) -> tuple[pa.Table, dict[int, str]]:
    table = listing.manifest.table
    parts = [IDENTITY.empty_table()]
    sources = np.full(len(table), -1)  # each image's row in the concatenated parts
    if previous is not None:
        known = previous.images.select(IDENTITY.names[:3])
        parts.append(known.append_column("reason", pa.nulls(len(known), pa.string())))
        sources = _unchanged(listing, previous)
    filled = sum(map(len, parts))
    files = table.select(["path", "mask"])
    for batch, result in workers.in_batches(
        identify, lambda batch: (listing.options, files.take(batch)), np.flatnonzero(sources < 0)
    ):
        crashed = isinstance(result, Crash)
        parts.append(pa.Table.from_pylist([{"reason": result.reason}], IDENTITY) if crashed else result)
        sources[batch] = filled + np.arange(len(batch))
        filled += len(batch)
    identities = pa.concat_tables(parts).take(sources)
    failed = np.flatnonzero(identities["reason"].is_valid().to_numpy())
    return identities, dict(zip(failed.tolist(), identities["reason"].take(failed).to_pylist(), strict=True))


def _unchanged(listing: Listing, previous: Snapshot) -> Rows:
    """Each image's row in the previous snapshot if its hash there can be trusted, or else -1."""
    now, options = listing.manifest.table, listing.options
    places = first_places(now["id"].combine_chunks(), previous.images["id"].combine_chunks())
    before = previous.images.select(["path", "mask", "stamp", "content", "height"]).take(
        np.maximum(places, 0)
    )
    same = pc.and_(pc.equal(now["stamp"], before["stamp"]), pc.equal(now["path"], before["path"]))
    same = pc.and_(same, pc.equal(now["mask"].fill_null(""), before["mask"].fill_null("")))
    same = pc.and_(same, before["content" if options.patch is None else "height"].is_valid())
    comparable = (previous.options.location, previous.options.page) == (options.location, options.page)
    return np.where(same.fill_null(False).to_numpy() & comparable, places, -1)


def _check_size(options: DatasetOptions, images: pa.Table) -> None:
    if options.patch is not None:
        sides = (images[side].fill_null(0).to_numpy().astype(float) for side in ("height", "width"))
        rows, columns = (
            np.maximum(side - options.patch, 0) // (options.stride or options.patch) + 1 for side in sides
        )
        if (patches := int(rows @ columns)) > MAX_REGIONS:
            raise InputError(
                f"that makes {patches:,} patches, and the limit is {MAX_REGIONS:,}; raise the stride"
            )
