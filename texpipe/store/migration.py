"""From format 1 to format 2. Every step leaves a store that opens whole, and the next write goes on."""

from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from texpipe.spool import Scratch
from texpipe.store.log import Superseded
from texpipe.store.parts import MANIFEST, PARTS, Part, cut
from texpipe.store.snapshots import Parted, commit_snapshot, options_of
from texpipe.store.store import FORMAT, MARKER, MARKER_TEXT, Store


def migrate(store: Store, note: Callable[[str], None]) -> None:
    """Call before writing. Segments and models stay as they are."""
    raise_marker(store, note)
    while old := [each for each in store.state.of_kind("manifests") if PARTS not in each.objects]:
        with suppress(Superseded):  # another run may have done it meanwhile
            batches = pq.ParquetFile(pa.BufferReader(store.read(old[0], MANIFEST))).iter_batches(8192)
            tables = cut(pa.Table.from_batches([batch]) for batch in batches)
            parts = tuple(Part.of(images, Scratch()).written(store) for images in tables)
            commit_snapshot(Parted(store, old[0].name, options_of(old[0]), parts), store.state.generation)


def raise_marker(store: Store, note: Callable[[str], None]) -> None:
    """The first step, so that an earlier release refuses the store and never misreads it."""
    if store.read_format() < FORMAT:
        note(f"Moving {store.location} to store format {FORMAT}, which texpipe 0.1.0 cannot read.")
        store.objects.put(MARKER, MARKER_TEXT)
