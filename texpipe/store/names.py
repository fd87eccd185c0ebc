"""Which of a store's datasets a source is, when the user gives it no name."""

import os
from dataclasses import replace
from itertools import count

import pyarrow as pa

from texpipe.datasets.options import CHOICES, GLOBS, DatasetOptions
from texpipe.locations import is_remote
from texpipe.store.selection import first_places
from texpipe.store.snapshots import MANIFEST, options_of
from texpipe.store.state import Bundle
from texpipe.store.store import Store


def different_reading(first: DatasetOptions, second: DatasetOptions) -> list[str]:
    """The options by which the same files would give other rows, or other labels."""
    keys = "masks", "mask_values", "page", "band", "nodata", "patch", "stride", "pattern", *CHOICES, *GLOBS
    return [key for key in keys if repr(getattr(first, key)) != repr(getattr(second, key))]


def same_source(store: Store, options: DatasetOptions) -> Bundle | None:
    if options.name is not None:
        return store.state.named("manifests", options.name)
    return next((b for b in _replaceable(store, options) if options_of(b).location == options.location), None)


def name_for(store: Store, options: DatasetOptions, default: str, images: pa.Table) -> str:
    """A dataset keeps its name when it moves, and never takes that of an unrelated namesake."""
    if options.name is not None:
        return options.name
    if known := same_source(store, options):
        return known.name
    for other in _replaceable(store, options):
        location = options_of(other).location
        vanished = not is_remote(location) and not os.path.exists(location)
        if vanished or other.name == default:
            before = store.read_table(other, MANIFEST, ["id", "label", "content"])
            kept = first_places(before["content"].combine_chunks(), images["content"].combine_chunks()) >= 0
            if kept.mean() > 0.5 if vanished else before == images.select(before.column_names):
                return other.name
    names = (default if n == 1 else f"{default}-{n}" for n in count(1))
    return next(name for name in names if store.state.named("manifests", name) is None)


def _replaceable(store: Store, options: DatasetOptions) -> list[Bundle]:
    """A dataset that the user named is changed only under that name, though it may be refreshed without."""
    return [
        bundle
        for bundle in store.state.of_kind("manifests")
        if (held := options_of(bundle)).name is None
        or replace(options, location=held.location, name=held.name) == held
    ]
