"""Naming a scanned dataset, and committing it to the store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.pipeline.scan.listing import ListedDataset
from texpipe.store.log import Superseded
from texpipe.store.names import different_reading, name_for
from texpipe.store.snapshots import Snapshot, commit_snapshot, options_of
from texpipe.store.store import Store

MAX_REGIONS = 20_000_000  # the driver holds about 300 bytes for each


def take_snapshot(
    listed: ListedDataset,
    images: pa.Table,
    previous: Snapshot | None,
    store: Store,
    note: Callable[[str], None],
    *,
    redefine: bool,
) -> tuple[Snapshot, bool]:
    """The snapshot, and whether the store holds it.

    Unless told to `redefine` it, a stored dataset that is read another way is left alone.
    """
    options = listed.options
    _check_size(options, images)
    if previous is not None:
        options = replace(options, name=previous.options.name or options.name)
        if differences := different_reading(previous.options, options):
            if not redefine:
                return Snapshot(previous.name, options, images), False
            note(f"{previous.name} is now read with another {' and '.join(differences)}.")
    store.log.refresh()
    while True:
        with suppress(Superseded):  # another run took a name meanwhile
            snapshot = Snapshot(name_for(store, options, listed.manifest.name, images), options, images)
            held = store.state.named("manifests", snapshot.name)  # it may be this dataset, before it moved
            if held and not redefine and different_reading(options_of(held), options):
                return snapshot, False
            if previous is None or repr(previous.options) != repr(options) or previous.images != images:
                commit_snapshot(store, snapshot, store.state.generation)
            return snapshot, True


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
