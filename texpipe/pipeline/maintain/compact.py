"""`texpipe compact`."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from texpipe.cluster.connect import Cluster
from texpipe.errors import InputError, unknown
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.twins.signing import feature_segments, holds_signatures
from texpipe.store import GRACE_HOURS, compaction
from texpipe.store.log import Superseded
from texpipe.store.state import Json
from texpipe.store.store import Store

WORTHWHILE_SEGMENTS = 32  # that merging would save
WORTHWHILE_WASTE = 0.2  # the share of rows that merging would drop
PLANS = 5


@dataclass(frozen=True)
class Compaction:
    store: str
    segments_before: int
    segments_after: int
    rows_dropped: int
    bytes_freed: int
    bytes_in_grace: int

    def as_json(self) -> Json:
        return dict(vars(self))


def compact(
    store: str,
    cluster: Cluster,
    monitor: Monitor,
    *,
    only_if_worthwhile: bool = False,
    grace_hours: float = GRACE_HOURS,
) -> Compaction:
    if not 0 <= grace_hours < math.inf:
        raise InputError(f"grace={grace_hours}: expected a number of hours, 0 or more")
    opened = Store.open(store)
    before = len(feature_segments(opened.state))
    dropped = monitor.stage(
        "merge segments", lambda: _merge(opened, Dispatcher(cluster, monitor), only_if_worthwhile)
    )
    garbage = monitor.stage("collect garbage", lambda: compaction.collect_garbage(opened, 3600 * grace_hours))
    return Compaction(opened.location, before, len(feature_segments(opened.state)), dropped, *garbage)


def forget(store: str, datasets: list[str]) -> None:
    """Take datasets out of a store. Compaction then drops the rows that no other dataset has."""
    opened = Store.open(store)
    manifests = {bundle.name for bundle in opened.state.of_kind("manifests")}
    for name in set(datasets) - manifests:
        raise unknown("dataset", name, manifests)
    bundles = [*opened.state.of_kind("manifests"), *opened.state.of_kind("extractions")]
    opened.log.commit(remove=[bundle.folder for bundle in bundles if bundle.name in datasets])


def _merge(store: Store, dispatcher: Dispatcher, only_if_worthwhile: bool) -> int:
    dispatcher.checks.append(partial(Store.open, store.location))
    dropped = 0
    for _ in range(PLANS):
        store.log.refresh()
        generation, merges = store.state.generation, compaction.plan_merges(store)
        counted = [kept for kept in merges if not holds_signatures(kept.segments[0])]
        waste = sum(int(kept.starts[-1]) - len(kept) for kept in counted)
        if only_if_worthwhile and (
            sum(len(kept.segments) - 1 for kept in counted) < WORTHWHILE_SEGMENTS
            and waste <= WORTHWHILE_WASTE * sum(s.meta["rows"] for s in feature_segments(store.state))
        ):
            return dropped
        # What is safe to drop depends on the datasets and segments, so any change to them means a new plan.
        with suppress(Superseded):
            for kept, merged in dispatcher.each(
                "merging", partial(dispatcher.submit, compaction.merge), merges, len(merges)
            ):
                store.log.commit(merged, [segment.folder for segment in kept.segments], generation=generation)
                generation = store.state.generation
                if not holds_signatures(kept.segments[0]):
                    dropped += int(kept.starts[-1]) - len(kept)
            return dropped
    dispatcher.monitor.note("Other runs kept changing the store, so some segments are still to be merged.")
    return dropped
