"""A listing with its hashes: those of the last snapshot where a file is unchanged, else new ones."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.cluster.tasks import Crash
from texpipe.datasets import locators
from texpipe.pipeline.batches import Order
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import EarlyStop
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.scan.comparing import Changed, basis, compare
from texpipe.pipeline.scan.hashing import HASHED, IDENTITY, identify
from texpipe.pipeline.scan.listing import ListedDataset
from texpipe.spool import Scratch, Spool
from texpipe.store.parts import Part, cut, digest_of, span_of
from texpipe.store.snapshots import Parted, check_size


@dataclass
class Hashed:
    read: Marks  # the images whose files were
    parts: list[Part] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)  # image -> reason
    kept: int = 0  # images whose id the last snapshot has too
    relabelled: int = 0  # of those


def hashed_images(
    listed: ListedDataset, previous: Parted | None, order: Order, dispatcher: Dispatcher, sign: bool
) -> Hashed:
    """A part that is listed as it was last time is not even read. The others go through spools."""
    options, earlier = listed.options, previous.parts if previous else ()
    settled, rows = {part.listed: part for part in earlier if part.listed}, Spool()
    listing: list[Part | Changed] = []
    for table in cut(listed.tables()):
        digest = (
            None if table["stamp"].null_count else digest_of(table, basis(options), options.patch is None)
        )
        if digest in settled:
            listing.append(settled[digest])
        else:
            listing.append(Changed(len(rows), len(table), *span_of(table), digest))
            rows.add(table)
    same = {part.listed for part in listing if isinstance(part, Part)}
    stale, known = [part for part in earlier if part.listed not in same], Spool()
    changed = [part for part in listing if isinstance(part, Changed)]
    for part, table in compare(rows, changed, options, previous, stale, dispatcher):
        known.add(table, part.start)
    unknown = Spool(
        rows.slice(start, count)
        .select(["id", "path", "mask"])
        .filter(pc.invert(known["trusted"].slice(start, count)))
        for start, count, *_ in changed
    )
    identities = _identified(unknown, order, dispatcher, sign, EarlyStop(armed=previous is None))

    hashed, scratch, first, used = Hashed(Marks(len(listed.manifest.rows))), Scratch(), 0, 0
    by_digest = {part.digest: part for part in stale}
    for each in listing:
        if isinstance(each, Changed):
            before = known.slice(each.start, each.images)
            new = np.flatnonzero(pc.invert(before["trusted"]))
            fresh = identities.slice(used, len(new)) if len(new) else IDENTITY.empty_table()
            images = _joined(rows.slice(each.start, each.images), before, fresh)
            check_size(options, images)
            failed = first + new[np.asarray(fresh["reason"].is_valid(), bool)]
            hashed.unreadable |= zip(failed.tolist(), fresh["reason"].drop_null().to_pylist(), strict=True)
            hashed.read.add(first + new)
            hashed.kept += pc.sum(before["kept"]).as_py()
            hashed.relabelled += pc.sum(before["relabelled"]).as_py()
            made = Part.of(images, scratch, None if len(failed) else each.listed)
            hashed.parts.append(_or_earlier(made, by_digest.get(made.digest), images, before))
            used += len(new)
        else:
            hashed.kept += each.images
            hashed.parts.append(each)
        first += each.images
    return hashed


def _identified(files: Spool, order: Order, dispatcher: Dispatcher, sign: bool, stop: EarlyStop) -> Spool:
    identities = Spool()
    for batch, result in dispatcher.in_batches(
        identify,
        lambda batch: (order, files.run(batch).drop_columns("id"), sign),
        range(len(files)),
        limit=order.batch_limit,
        seconds=order.batch_seconds(len(files)),
    ):
        if isinstance(result, Crash):
            result = pa.Table.from_pylist([{"reason": result.reason}], IDENTITY), [], {0: result.reason}
        if stop.armed:
            stop.see(files.run(batch)["id"].to_pylist(), result[2])
        identities.add(result[0], int(batch[0]))
        order.commit(result[1])
    return identities


def _joined(listed: pa.Table, before: pa.Table, fresh: pa.Table) -> pa.Table:
    """A part's table. `fresh` has the identities of the images that are not trusted."""
    trusted = np.asarray(before["trusted"])
    sources = np.where(trusted, np.arange(len(before)), len(before) + np.cumsum(~trusted) - 1)
    hashes = pa.concat_tables([each.select(HASHED.names) for each in (before, fresh)]).take(sources)
    # An image that is unreadable for a while keeps a claim on its rows, or a compaction would drop them.
    hashes = hashes.append_column("former", pc.if_else(hashes["content"].is_null(), before["former"], None))
    if hashes["objects"].null_count == len(hashes):
        hashes = hashes.drop_columns("objects")
    at = listed.column_names.index("stamp") + 1
    for offset, (name, column) in enumerate(zip(hashes.column_names, hashes.columns, strict=True)):
        listed = listed.add_column(at + offset, name, column)
    return listed.combine_chunks()


def _or_earlier(made: Part, earlier: Part | None, images: pa.Table, before: pa.Table) -> Part:
    """The earlier part, if it differs in nothing, or only in the stamps of archives.

    One more member changes the stamps of all in its archive. The old ones stay true of the old archive, and
    cost no more than hashing this part again when it next changes.
    """
    archived = made.listed and pc.all(pc.starts_with(images["path"], locators.SPECIAL)).as_py()
    if earlier is not None and (archived or pc.all(before["same_stamp"]).as_py()):
        return replace(earlier, listed=made.listed)
    return made
