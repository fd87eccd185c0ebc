"""A listing with its hashes: those of the last snapshot where a file is unchanged, else new ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.options import DatasetOptions
from texpipe.pipeline.batches import Order
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import EarlyStop
from texpipe.pipeline.scan.hashing import IDENTITY, identify
from texpipe.pipeline.scan.listing import ListedDataset
from texpipe.store.segments import DIGEST, Rows
from texpipe.store.snapshots import Snapshot

_LISTED = ["id", "label", "group", "path", "mask", "stamp"]


def hashed_images(
    listed: ListedDataset, previous: Snapshot | None, order: Order, dispatcher: Dispatcher, sign: bool
) -> tuple[pa.Table, dict[int, str], Rows]:
    """The snapshot's table, why some of its images could not be hashed, and which were read."""
    table = listed.manifest.table
    parts = [IDENTITY.empty_table()]
    sources = np.full(len(table), -1)  # each image's row in the concatenated parts
    former = pa.nulls(len(table), DIGEST)
    if previous is not None:
        known = previous.images.select(IDENTITY.names[:-1])
        parts.append(known.append_column("reason", pa.nulls(len(known), pa.string())))
        before = previous.images.take(places := pc.index_in(table["id"], previous.images["id"]))
        sources = np.where(_unchanged(listed, previous.options, before), places.fill_null(-1), -1)
        former = pc.coalesce(before["content"], before["former"])
    filled, stop = sum(map(len, parts)), EarlyStop(armed=previous is None)
    files, unknown = table.select(["path", "mask"]), np.flatnonzero(sources < 0)
    for batch, result in dispatcher.in_batches(
        identify, lambda batch: (order, files.take(batch), sign), unknown, limit=order.batch_limit
    ):
        if isinstance(result, Crash):
            result = pa.Table.from_pylist([{"reason": result.reason}], IDENTITY), [], {0: result.reason}
        if stop.armed:
            stop.see(table["id"].take(batch).to_pylist(), result[2])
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
    if listed.manifest.annotations is not None:
        columns["annotations"] = listed.manifest.annotations
    attributes = table.drop_columns(_LISTED)
    if attributes.num_columns:  # nested, so that users may name their own columns as they like
        columns["attributes"] = attributes.to_struct_array()
    reasons = zip(np.flatnonzero(failed).tolist(), identities["reason"].drop_null().to_pylist(), strict=True)
    return pa.table(columns).combine_chunks(), dict(reasons), unknown


def _unchanged(listed: ListedDataset, earlier: DatasetOptions, before: pa.Table) -> NDArray[np.bool_]:
    """Which images can be trusted to have the hash that they had `before`."""
    now, options = listed.manifest.table, listed.options
    same = pc.and_(pc.equal(now["stamp"], before["stamp"]), pc.equal(now["path"], before["path"]))
    same = pc.and_(same, pc.equal(now["mask"].fill_null("/"), before["mask"].fill_null("/")))
    same = pc.and_(same, before["content" if options.patch is None else "height"].is_valid())
    comparable = (earlier.location, earlier.page) == (options.location, options.page)
    return np.asarray(same.fill_null(False).to_numpy() & comparable)
