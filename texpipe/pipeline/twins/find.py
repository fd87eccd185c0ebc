"""Twins among scanned images: sign those that lack a signature, and search on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.descriptors.signature import FACTS, from_rows
from texpipe.evaluation.twins import KEYS, Key, Links, links, twin_sets
from texpipe.pipeline.batches import Order, describe
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.regions import COLUMNS
from texpipe.store.segments import Rows
from texpipe.store.selection import Selection, concatenate, first_places, select
from texpipe.store.snapshots import Snapshot
from texpipe.store.store import Store

SHARED_SEARCH = 4000  # fewer images are searched by one worker, which is quicker than reading them thrice


@dataclass(frozen=True)
class Twins:
    """Each array has a value for each row of the joined scans. Patches have their image's."""

    sets: Rows  # equal for twins, identical files and the patches of one image
    facts: NDArray[np.void]  # of type `FACTS`; zeros where the image cannot be read
    unreadable: dict[int, str]  # why, for the first row of each image that was tried in vain

    @property
    def blank(self) -> NDArray[np.bool_]:
        return self.facts["blank"] > 0


def find_twins(extractor: Extractor) -> Twins:
    store, dispatcher = extractor.store, extractor.dispatcher
    selections: list[Selection] = []
    unreadable: dict[int, str] = {}
    sources, owners = [], []
    for scan, own in extractor.joined.parts():
        snapshot, image_of = scan.snapshot, scan.snapshot.layout[0]
        # An image that has just failed as a whole would only fail again, or crash more workers.
        failed = [row - own.start for row in extractor.reasons if own.start <= row < own.stop]
        hopeless = np.equal(
            *(np.bincount(each, minlength=len(snapshot.images)) for each in (image_of[failed], image_of))
        )
        selection, reasons = _signed(snapshot, ~hopeless, store, dispatcher)
        unreadable |= {own.start + int(np.searchsorted(image_of, i)): why for i, why in reasons.items()}
        owners.append(image_of + sum(map(len, selections)))
        selections.append(selection)
        sources += pc.coalesce(snapshot.images["unmasked"], snapshot.images["content"]).chunks
    signed, source = concatenate(selections), pa.concat_arrays(sources)
    # Identical files are searched once, by the first that has a signature.
    found = np.flatnonzero(signed.found)
    distinct = found[first_places(source.take(found), source.take(found)) == np.arange(len(found))]
    stand_in, copy = first_places(source, source.take(distinct)), first_places(source, source)
    sets, facts = np.where(copy < 0, np.arange(len(copy)), copy), np.zeros(len(copy), FACTS)
    if len(distinct):
        searched, known = _search(signed.take(distinct), dispatcher)
        has = stand_in >= 0
        sets[has], facts[has] = distinct[searched[stand_in[has]]], known[stand_in[has]]
    rows = np.concatenate(owners)
    return Twins(sets[rows], facts[rows], unreadable)


def _signed(
    snapshot: Snapshot, worth_trying: NDArray[np.bool_], store: Store, dispatcher: Dispatcher
) -> tuple[Selection, dict[int, str]]:
    """Where the signatures of a dataset's images are, and why some could not be computed."""
    whole = snapshot.uncut
    order, keys = Order(store, snapshot.options, []), whole.keys
    store.log.refresh()
    selection = select(store, order.signature_key, keys)
    lacking = np.flatnonzero(~selection.found & worth_trying & np.asarray(keys.is_valid()))
    if not len(lacking):
        return selection, {}
    first, regions = (
        lacking[first_places(keys.take(lacking), keys.take(lacking))],
        whole.regions.select(COLUMNS),
    )
    reasons: dict[int, str] = {}
    for batch, result in dispatcher.in_batches(
        describe,
        lambda batch: (
            order,
            regions.take(batch),
            np.zeros((len(batch), 0), bool),
            np.ones(len(batch), bool),
        ),
        np.unique(first),
        limit=order.batch_limit,
    ):
        if isinstance(result, Crash):
            reasons[int(batch[0])] = result.reason
        else:
            order.commit(result.segments)
            reasons |= {int(batch[i]): reason for i, reason in result.unsigned.items()}
    failed = np.isin(first, list(reasons))
    copies = zip(lacking[failed].tolist(), first[failed].tolist(), strict=True)
    return select(store, order.signature_key, keys), {image: reasons[tried] for image, tried in copies}


def _search(signed: Selection, dispatcher: Dispatcher) -> tuple[Rows, NDArray[np.void]]:
    shares = min(len(KEYS), dispatcher.cluster.size) if len(signed) > SHARED_SEARCH else 1
    found = dict(
        dispatcher.each(
            "finding twins",
            lambda i: dispatcher.submit(_links, signed, KEYS[i::shares]),
            range(shares),
            shares,
        )
    )
    return twin_sets([each for each, _ in found.values()], len(signed)), found[0][1]


def _links(signed: Selection, keys: Sequence[Key]) -> tuple[Links, NDArray[np.void]]:
    facts, codes = from_rows(len(signed), signed.blocks())
    return links(facts, codes, keys), facts
