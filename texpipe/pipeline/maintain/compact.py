"""`texpipe compact`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from texpipe.cluster.connect import Cluster
from texpipe.errors import InputError, NoRoom, unknown
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.twins.signing import feature_segments, holds_signatures
from texpipe.store import GRACE_HOURS, compaction
from texpipe.store.garbage import collect_garbage
from texpipe.store.log import Superseded
from texpipe.store.migration import migrate, raise_marker
from texpipe.store.state import Bundle, Json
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
    collect = partial(
        collect_garbage, opened, 3600 * grace_hours, partial(raise_marker, opened, monitor.note)
    )
    # First of all, since on a full disk nothing else can be done.
    freed, waiting = monitor.stage("collect garbage", collect)
    entries, dispatcher = opened.state.number, Dispatcher(cluster, monitor)
    dropped = monitor.stage("merge segments", lambda: _merge(opened, dispatcher, only_if_worthwhile))
    if opened.state.number > entries:
        more, waiting = monitor.stage("collect merged segments", collect)
        freed += more
    return Compaction(opened.location, before, len(feature_segments(opened.state)), dropped, freed, waiting)


def forget(store: str, datasets: list[str], note: Callable[[str], None] = lambda _: None) -> None:
    """Take datasets out of a store. Compaction then drops the rows that no other dataset has."""
    opened = Store.open(store)
    for name in set(datasets) - (known := {bundle.name for bundle in _of_datasets(opened)}):
        raise unknown("dataset", name, known)
    migrate(opened, note)
    opened.log.commit(remove=[bundle.folder for bundle in _of_datasets(opened) if bundle.name in datasets])


def _of_datasets(store: Store) -> list[Bundle]:
    kinds = "manifests", "extractions", "repairs"
    return [bundle for bundle in store.state.bundles.values() if bundle.name and bundle.kind in kinds]


def _merge(store: Store, dispatcher: Dispatcher, only_if_worthwhile: bool) -> int:
    dispatcher.checks.append(partial(Store.open, store.location))
    dropped, note = 0, dispatcher.monitor.note
    for _ in range(PLANS):
        try:
            store.log.refresh()
            migrate(store, note)
            generation, merges = store.state.generation, compaction.plan_merges(store)
            if only_if_worthwhile and not _worthwhile(store, merges):
                merges = []
            for plan, merged in dispatcher.each(
                "merging", partial(dispatcher.submit, compaction.merge), merges, len(merges)
            ):
                store.log.commit(merged, [segment.folder for segment in plan.segments], generation=generation)
                generation = store.state.generation
                dropped += 0 if holds_signatures(plan.segments[0]) else plan.dropped
            if models := compaction.unused_models(store):
                store.log.commit(remove=[model.folder for model in models], generation=generation)
        except Superseded:  # what is safe to drop depends on the datasets and segments, so plan again
            continue
        except NoRoom as error:
            note(f"There is no room to merge all segments ({error}). A shorter --grace frees more.")
        return dropped
    note("Other runs kept changing the store, so some segments are still to be merged.")
    return dropped


def _worthwhile(store: Store, merges: list[compaction.Merge]) -> bool:
    counted = [plan for plan in merges if not holds_signatures(plan.segments[0])]
    rows = sum(segment.meta["rows"] for segment in feature_segments(store.state))
    saved = sum(len(plan.segments) - 1 for plan in counted)
    return saved >= WORTHWHILE_SEGMENTS or sum(plan.dropped for plan in counted) > WORTHWHILE_WASTE * rows
