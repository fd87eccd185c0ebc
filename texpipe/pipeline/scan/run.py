"""The first stage: list a dataset, hash what may have changed, and commit its snapshot."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.datasets.manifest import Manifest, PublishedSplit, find_manifest
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.locations import absolute
from texpipe.pipeline.batches import Order
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.recipes import Recipe, in_order
from texpipe.pipeline.scan.hashing import IDENTITY, identify
from texpipe.store.log import Superseded
from texpipe.store.names import different_reading, name_for, same_source
from texpipe.store.segments import DIGEST, Rows
from texpipe.store.snapshots import Snapshot, commit_snapshot, load_snapshot
from texpipe.store.store import Store

_LISTED = ["id", "label", "group", "path", "mask", "stamp"]
MAX_REGIONS = 20_000_000  # the driver holds about 300 bytes for each


@dataclass(frozen=True)
class Scan:
    snapshot: Snapshot
    lists: tuple[PublishedSplit, ...]
    unreadable: dict[int, str]  # image -> reason
    described: Rows  # images that the scan has already described
    stored: bool = True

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


def scan(
    listing: Listing, store: Store, dispatcher: Dispatcher, recipes: Sequence[Recipe], *, redefine: bool
) -> Scan:
    """Unless told to `redefine` it, leave alone a stored dataset that is read another way.

    If the store has no row of any of `recipes`, no hash can save work, so files are described as they are
    hashed. That spares a first run the reading, or downloading, of everything twice.
    """
    options, manifest = listing.options, listing.manifest
    for note in manifest.notes:
        dispatcher.monitor.note(note)
    dispatcher.checks += [Files(options).check, partial(Store.open, store.location)]
    store.log.refresh()
    known = same_source(store, options)
    previous = load_snapshot(store, known) if known else None
    held = any(store.state.of_kind("segments", recipe.key(options)) for recipe in recipes)
    order = Order(store, options, [] if held or options.patch else in_order(recipes))
    images, unreadable, hashed = _images(listing, previous, order, dispatcher)
    described = hashed if order.recipes else hashed[:0]
    if len(unreadable) == len(images):
        raise InputError(f"no image of {options.location} can be read; {images['id'][0]}: {unreadable[0]}")
    _check_size(options, images)
    if previous is not None:
        options = replace(options, name=previous.options.name or options.name)
        if differences := different_reading(previous.options, options):
            if not redefine:
                return Scan(
                    Snapshot(previous.name, options, images),
                    manifest.lists,
                    unreadable,
                    described,
                    stored=False,
                )
            dispatcher.monitor.note(f"{previous.name} is now read with another {' and '.join(differences)}.")
    store.log.refresh()
    while True:
        with suppress(Superseded):  # another run took a name meanwhile
            snapshot = Snapshot(name_for(store, options, manifest.name, images), options, images)
            if previous is None or repr(previous.options) != repr(options) or previous.images != images:
                commit_snapshot(store, snapshot, store.state.generation)
            return Scan(snapshot, manifest.lists, unreadable, described)


def _images(
    listing: Listing, previous: Snapshot | None, order: Order, dispatcher: Dispatcher
) -> tuple[pa.Table, dict[int, str], Rows]:
    """The snapshot's table, why some of its images could not be hashed, and which were read."""
    table = listing.manifest.table
    parts = [IDENTITY.empty_table()]
    sources = np.full(len(table), -1)  # each image's row in the concatenated parts
    former = pa.nulls(len(table), DIGEST)
    if previous is not None:
        known = previous.images.select(IDENTITY.names[:-1])
        parts.append(known.append_column("reason", pa.nulls(len(known), pa.string())))
        before = previous.images.take(places := pc.index_in(table["id"], previous.images["id"]))
        sources = np.where(_unchanged(listing, previous.options, before), places.fill_null(-1), -1)
        former = pc.coalesce(before["content"], before["former"])
    filled = sum(map(len, parts))
    files, unknown = table.select(["path", "mask"]), np.flatnonzero(sources < 0)
    for batch, result in dispatcher.in_batches(
        identify, lambda batch: (order, files.take(batch)), unknown, limit=order.batch_limit
    ):
        if isinstance(result, Crash):
            result = pa.Table.from_pylist([{"reason": result.reason}], IDENTITY), []
        parts.append(result[0])
        order.commit(result[1])
        sources[batch] = filled + np.arange(len(batch))
        filled += len(batch)
    identities = pa.concat_tables(parts).take(sources)
    failed = identities["reason"].is_valid()
    columns = {name: table[name] for name in _LISTED} | {
        name: identities[name] for name in IDENTITY.names[:-1]
    }
    # An image that is unreadable for a while keeps a claim on its rows, or a compaction would drop them.
    columns["former"] = pc.if_else(failed, former, None)
    attributes = table.drop_columns(_LISTED)
    if attributes.num_columns:  # nested, so that users may name their own columns as they like
        columns["attributes"] = attributes.to_struct_array()
    reasons = zip(np.flatnonzero(failed).tolist(), identities["reason"].drop_null().to_pylist(), strict=True)
    return pa.table(columns).combine_chunks(), dict(reasons), unknown


def _unchanged(listing: Listing, earlier: DatasetOptions, before: pa.Table) -> NDArray[np.bool_]:
    """Which images can be trusted to have the hash that they had `before`."""
    now, options = listing.manifest.table, listing.options
    same = pc.and_(pc.equal(now["stamp"], before["stamp"]), pc.equal(now["path"], before["path"]))
    same = pc.and_(same, pc.equal(now["mask"].fill_null("/"), before["mask"].fill_null("/")))
    same = pc.and_(same, before["content" if options.patch is None else "height"].is_valid())
    comparable = (earlier.location, earlier.page) == (options.location, options.page)
    return np.asarray(same.fill_null(False).to_numpy() & comparable)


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
