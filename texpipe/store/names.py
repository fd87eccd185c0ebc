"""Which of a store's datasets a source is, when the user gives it no name."""

from dataclasses import replace
from itertools import count

from texpipe.datasets.options import CHOICES, GLOBS, DatasetOptions
from texpipe.store.snapshots import options_of
from texpipe.store.state import Bundle
from texpipe.store.store import Store


def different_reading(first: DatasetOptions, second: DatasetOptions) -> list[str]:
    """The options by which the same files would give other rows, or other labels."""
    keys = (
        "masks",
        "regions",
        "mask_values",
        "page",
        "band",
        "nodata",
        "patch",
        "stride",
        "pattern",
        *CHOICES,
        *GLOBS,
    )
    return [key for key in keys if repr(getattr(first, key)) != repr(getattr(second, key))]


def known_datasets(store: Store) -> dict[str, Bundle]:
    """Each one's manifest; or, while a repair has yet to replace that, what the repair knows of it."""
    bundles = [*store.state.of_kind("repairs"), *store.state.of_kind("manifests")]
    return {bundle.name: bundle for bundle in bundles if "options" in bundle.meta}


def same_source(store: Store, options: DatasetOptions) -> Bundle | None:
    """A dataset that the user named is changed only under that name, though it may be refreshed without."""
    known = known_datasets(store)
    if options.name is not None:
        return known.get(options.name)
    for bundle in known.values():
        if bundle.meta["options"]["location"] == options.location:
            held = options_of(bundle)
            if held.name is None or replace(options, name=held.name) == held:
                return bundle
    return None


def name_for(store: Store, options: DatasetOptions, default: str) -> str:
    """Another place never takes over a name, however alike its images: the first may be merely offline."""
    if options.name is not None:
        return options.name
    if known := same_source(store, options):
        return known.name
    taken, names = known_datasets(store), (default if n == 1 else f"{default}-{n}" for n in count(1))
    return next(name for name in names if name not in taken)
