"""Work to do is what is wanted minus what is logged. Workers write segments, and the driver commits them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.pipeline.batches import Order, describe
from texpipe.pipeline.dispatch import BATCH_SECONDS, Dispatcher
from texpipe.pipeline.extract.tiles import Tiling, describe_large
from texpipe.pipeline.failures import EMPTY, EarlyStop, Failure
from texpipe.pipeline.regions import COLUMNS, regions_of
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe
from texpipe.recipes.road import in_order
from texpipe.store.segments import Rows
from texpipe.store.selection import first_places, select
from texpipe.store.snapshots import Snapshot
from texpipe.store.store import Store

Shape = tuple[int, int]
Wanted = Mapping[Recipe, NDArray[np.bool_]]

SECONDS_PER_SEGMENT = 0.1  # a batch with many recipes runs longer, so that writing stays a small part


@dataclass
class Computed:
    attempted: NDArray[np.bool_]  # regions that lacked something
    failures: dict[Recipe, dict[int, str]] = field(default_factory=dict)  # region -> reason

    def reasons(self) -> dict[int, str]:
        """One reason for each region that lacks a row of any recipe: `EMPTY` only if it has no other."""
        pairs = [pair for failures in reversed(self.failures.values()) for pair in failures.items()]
        return dict(sorted(pairs, key=lambda pair: pair[1] != EMPTY))


def compute(scan: Scan, wanted: Wanted, store: Store, dispatcher: Dispatcher) -> Computed:
    """Make the store hold each recipe for the regions where its mask is true."""
    snapshot = scan.snapshot
    recipes = in_order(wanted)
    store.log.refresh()
    found = np.stack([select(store, scan.bound(r).key, snapshot.keys).found for r in recipes], 1)
    missing = np.stack([wanted[r] for r in recipes], 1) & ~found
    computed = Computed(np.asarray(missing.any(axis=1)), {recipe: {} for recipe in recipes})
    rows = np.flatnonzero(computed.attempted)
    # Identical content is computed once, at its first region.
    keys = snapshot.keys.take(rows)
    copies = first_places(keys, keys)
    first = np.where(copies < 0, -1, rows[copies])
    needed = np.zeros_like(missing)
    for index in range(len(recipes)):
        needed[first[missing[rows, index] & (first >= 0)], index] = True
    order = Order(store, snapshot.options, [*map(scan.bound, recipes)])
    # Where a recipe has rows, those that it lacks may well be just the ones that failed last time.
    reasons = _Run(snapshot, order, needed, dispatcher, EarlyStop(armed=not found.any(0).all())).finish()
    troubled = np.isin(first, [-1, *(row for row, _ in reasons)])
    for row, stand_in in zip(rows[troubled].tolist(), first[troubled].tolist(), strict=True):
        for index in np.flatnonzero(missing[row]).tolist():
            if reason := scan.unreadable.get(int(snapshot.layout[0][row])) or reasons.get((stand_in, index)):
                computed.failures[recipes[index]][row] = reason
    return computed


@dataclass
class _Run:
    snapshot: Snapshot
    order: Order
    needed: NDArray[np.bool_]  # regions x recipes
    dispatcher: Dispatcher
    stop: EarlyStop
    reasons: dict[tuple[int, int], str] = field(default_factory=dict)  # by region and recipe

    def finish(self) -> dict[tuple[int, int], str]:
        large = self._describe(np.flatnonzero(self.needed.any(axis=1)))
        while large:
            size = self.dispatcher.cluster.size
            self._describe_large(large[:size])
            large = large[size:]
        return self.reasons

    def _describe(self, rows: Rows) -> list[tuple[int, Shape]]:
        regions, n_recipes = self.snapshot.regions.select(COLUMNS), len(self.order.recipes)
        large: list[tuple[int, Shape]] = []
        # Signatures are of whole images, and ride along only where those are decoded anyway.
        unsigned = np.zeros(len(regions), bool)
        if len(rows) and self.snapshot.options.patch is None:
            unsigned = ~select(self.order.store, self.order.signature_key, self.snapshot.keys).found
        for batch, result in self.dispatcher.in_batches(
            describe,
            lambda batch: (self.order, regions.take(batch), self.needed[batch], unsigned[batch]),
            rows,
            limit=self.order.batch_limit,
            seconds=max(BATCH_SECONDS, SECONDS_PER_SEGMENT * n_recipes),
        ):
            if isinstance(result, Crash):
                self.reasons |= {(int(batch[0]), index): result.reason for index in range(n_recipes)}
                continue
            self.order.commit(result.segments)
            if self.stop.armed:
                self.stop.see(self.snapshot.regions["id"].take(batch).to_pylist(), result.reasons)
            self.reasons |= {(int(batch[i]), index): reason for i, index, reason in result.failures}
            large += [(int(batch[i]), shape) for i, shape in result.large]
        return large

    def _describe_large(self, large: list[tuple[int, Shape]]) -> None:
        tilings: dict[int, Tiling] = {}
        for row, shape in large:
            [region] = regions_of(self.snapshot.regions.take([row]))
            tilings[row] = tiling = Tiling(region, shape)
            for index in np.flatnonzero(self.needed[row]).tolist():
                tiling.want(index, self.order.recipes[index])
        describe_large(self.dispatcher, Files(self.order.options), list(tilings.values()))
        for row, tiling in tilings.items():
            for index, outcome in tiling.outcomes.items():
                if isinstance(outcome, Failure):
                    self.reasons[row, index] = outcome.reason
                else:
                    self.order.commit([self.order.save(index, [tiling.region], [outcome])])
