"""The first stage: list a dataset, hash what may have changed, and commit its snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from texpipe.datasets.columns import refuse
from texpipe.datasets.files import Files
from texpipe.datasets.manifest import Manifest, PublishedSplit
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.reading import Reading
from texpipe.errors import InputError
from texpipe.pipeline.batches import Order
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.scan.changes import hashed_images
from texpipe.pipeline.scan.listing import ListedDataset, list_dataset
from texpipe.pipeline.scan.snapshot import check_remnant, take_snapshot
from texpipe.recipes.recipe import Recipe
from texpipe.recipes.road import in_order
from texpipe.store.migration import migrate
from texpipe.store.names import same_source
from texpipe.store.segments import Rows
from texpipe.store.snapshots import Parted, Snapshot, open_snapshot
from texpipe.store.store import Store


@dataclass(frozen=True)
class Scan:
    parted: Parted
    manifest: Manifest
    unreadable: dict[int, str]  # image -> reason
    described: Marks  # images that the scan has already described, or found to have no object
    stored: bool  # whether the store holds the snapshot
    depth: int | None = None  # the bits that noise is relative to, once that is known

    @property
    def snapshot(self) -> Snapshot:
        """All of the dataset in memory, for the verbs that compare its images with each other."""
        return self.parted.whole

    @property
    def lists(self) -> tuple[PublishedSplit, ...]:
        return self.manifest.lists

    @property
    def reading(self) -> Reading:
        return self.manifest.reading

    @property
    def training(self) -> Rows:
        """What `extract` fits on: the regions of the first training list, or else all with a label."""
        regions = self.snapshot.regions
        usable = regions["label"].is_valid().to_numpy() & regions["content"].is_valid().to_numpy()
        return np.flatnonzero(
            usable & np.isin(self.snapshot.layout[0], self.lists[0].train) if self.lists else usable
        )

    def bound(self, recipe: Recipe) -> Recipe:
        """A recipe with the parts that this dataset decides."""
        return _bound(replace(recipe, depth=self.depth if recipe.noise else None), self.parted.options)


def open_and_scan(
    datasets: Sequence[DatasetOptions],
    store: str,
    dispatcher: Dispatcher,
    recipes: Sequence[Recipe] = (),
    *,
    redefine: bool = True,
    labelled: bool = False,
    sign: bool = False,
    prune: bool = False,
) -> tuple[Store, list[Scan]]:
    """A verb that uses labels or groups says so with `labelled`, and is stopped by doubts about them.

    With `sign`, a new dataset gets its signatures as it is hashed, even if no recipe is followed then.
    With `prune`, a stored dataset may lose most of its images.
    """
    listings = [list_dataset(options, dispatcher) for options in datasets]
    for listed in listings if labelled else ():
        refuse(f"{listed.options.location} can be read in more than one way", listed.manifest.reading.doubts)
    opened = Store.open(store, create=True)
    return opened, [
        scan(listed, opened, dispatcher, recipes, redefine=redefine, sign=sign, prune=prune)
        for listed in listings
    ]


def scan(
    listed: ListedDataset,
    store: Store,
    dispatcher: Dispatcher,
    recipes: Sequence[Recipe],
    *,
    redefine: bool,
    sign: bool = False,
    prune: bool = False,
) -> Scan:
    """If the store has no row of any of `recipes`, files are described as they are hashed.

    No hash can save work then, and a first run is spared reading, or downloading, everything twice.
    """
    options, note = listed.options, dispatcher.monitor.note
    reading = listed.manifest.reading
    for line in (*reading.lines(), *reading.warnings):
        note(line)
    if reading.doubts:
        note(f"The dataset can be read in more than one way: {'; or '.join(reading.doubts)}.")
    dispatcher.checks += [Files(options).check, partial(Store.open, store.location)]
    store.log.refresh()
    if redefine and not prune and (known := same_source(store, options)):
        check_remnant(known.name, known.meta["images"], known.meta["images"] - reading.images, options)
    migrate(store, note)
    known = same_source(store, options)
    previous = open_snapshot(store, known) if known and known.kind == "manifests" else None
    recipes = in_order(_bound(recipe, options) for recipe in recipes)
    held = any(store.state.of_kind("segments", recipe.key) for recipe in recipes)
    order = Order(store, options, [] if held or options.unit != "images" else recipes)
    # A file of a known dataset may be hashed again only because it was touched, and have its signature.
    sign = previous is None and (sign or bool(order.recipes))
    hashed = hashed_images(listed, previous, order, dispatcher, sign)
    if len(hashed.unreadable) == reading.images:
        first = listed.manifest.rows["id"][0]
        raise InputError(f"no image of {options.location} can be read; {first}: {hashed.unreadable[0]}")
    parted, stored = take_snapshot(listed, hashed, previous, store, note, redefine=redefine, prune=prune)
    described = hashed.read if order.recipes else Marks(reading.images)
    if options.regions:
        bare = parted.without_objects()
        described.add(bare[hashed.read.has(bare)])
    return Scan(parted, listed.manifest, hashed.unreadable, described, stored)


def _bound(recipe: Recipe, options: DatasetOptions) -> Recipe:
    return replace(recipe, decoding=options.decoding, patch=options.patch, stride=options.stride)
