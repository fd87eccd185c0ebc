"""Computing what a plan asks for. Workers write segments, and the driver commits them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.pipeline.batches import Order, describe
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.plan import Plan, StandIns, Wish
from texpipe.pipeline.extract.tiles import Tiling, describe_large
from texpipe.pipeline.failures import EMPTY, EarlyStop, Failure
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.regions import COLUMNS, regions_of
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe
from texpipe.recipes.road import in_order
from texpipe.spool import Spool
from texpipe.store.segments import Rows
from texpipe.store.store import Store

Shape = tuple[int, int]
Wanted = Mapping[Recipe, NDArray[np.bool_]]


@dataclass
class Computed:
    attempted: Marks  # images that lacked something
    failures: dict[Recipe, dict[int, str]] = field(default_factory=dict)  # region -> reason

    def reasons(self) -> dict[int, str]:
        """One reason for each region that lacks a row of any recipe: `EMPTY` only if it has no other."""
        pairs = [pair for failures in reversed(self.failures.values()) for pair in failures.items()]
        return dict(sorted(pairs, key=lambda pair: pair[1] != EMPTY))


def compute(scan: Scan, wanted: Wanted, store: Store, dispatcher: Dispatcher) -> Computed:
    """Make the store hold each recipe for the regions where its mask is true."""

    def wish(mask: NDArray[np.bool_]) -> Wish:
        return lambda span, _: mask[span]

    return fulfil(scan, {recipe: wish(mask) for recipe, mask in wanted.items()}, store, dispatcher)


def fulfil(scan: Scan, wishes: Mapping[Recipe, Wish], store: Store, dispatcher: Dispatcher) -> Computed:
    """`compute`, with no array as long as the dataset."""
    snapshot, recipes = scan.parted, in_order(wishes)
    order = Order(store, snapshot.options, [*map(scan.bound, recipes)])
    snapshot.store.log.refresh()
    plan = Plan(snapshot, order, [StandIns(snapshot, scan.bound(r).key, wishes[r]) for r in recipes])
    # Where a recipe has rows, those that it lacks may well be just the ones that failed last time.
    reasons = _Run(plan.regions, order, dispatcher, EarlyStop(armed=not plan.begun.all())).finish()
    computed = Computed(plan.attempted, {recipe: {} for recipe in recipes})
    for region, image, index in plan.unreadable:
        computed.failures[recipes[index]][region] = scan.unreadable[image]
    troubled = np.array(sorted({region for region, _ in reasons}))
    for rows, stand_ins in plan.pieces() if reasons else ():
        near = troubled[np.minimum(np.searchsorted(troubled, stand_ins), len(troubled) - 1)]
        for row, index in np.argwhere(near == stand_ins).tolist():
            if reason := reasons.get((int(stand_ins[row, index]), index)):
                computed.failures[recipes[index]][int(rows[row])] = reason
    return computed


@dataclass
class _Run:
    regions: Spool  # a plan's
    order: Order
    dispatcher: Dispatcher
    stop: EarlyStop
    reasons: dict[tuple[int, int], str] = field(default_factory=dict)  # by region and recipe

    def finish(self) -> dict[tuple[int, int], str]:
        large = self._describe()
        while large:
            size = self.dispatcher.cluster.size
            self._describe_large(large[:size])
            large = large[size:]
        return self.reasons

    def _arguments(self, batch: Rows) -> tuple[Order, pa.Table, NDArray[np.bool_], NDArray[np.bool_]]:
        table = self.regions.run(batch)
        needed = np.asarray(table["needed"].combine_chunks().flatten()).reshape(len(batch), -1)
        return self.order, table.select(COLUMNS), needed, np.asarray(table["unsigned"])

    def _describe(self) -> list[tuple[int, Shape]]:
        """Returns the places in the plan of the images that are too large for a batch."""
        count, large = len(self.regions), list[tuple[int, Shape]]()
        for batch, result in self.dispatcher.in_batches(
            describe,
            self._arguments,
            range(count),
            limit=self.order.batch_limit,
            seconds=self.order.batch_seconds(count),
        ):
            if isinstance(result, Crash):
                region = self.regions["region"][int(batch[0])].as_py()
                self.reasons |= {(region, index): result.reason for index in range(len(self.order.recipes))}
                continue
            self.order.commit(result.segments)
            if self.stop.armed:
                self.stop.see(self.regions.run(batch)["id"].to_pylist(), result.reasons)
            if result.failures:
                regions = self.regions.run(batch)["region"].to_pylist()
                self.reasons |= {(regions[i], index): reason for i, index, reason in result.failures}
            large += [(int(batch[i]), shape) for i, shape in result.large]
        return large

    def _describe_large(self, large: list[tuple[int, Shape]]) -> None:
        tilings: dict[int, Tiling] = {}
        for place, shape in large:
            table = self.regions.slice(place, 1)
            [region] = regions_of(table)
            tilings[table["region"][0].as_py()] = tiling = Tiling(region, shape)
            for index in np.flatnonzero(table["needed"][0].as_py()).tolist():
                tiling.want(index, self.order.recipes[index])
        describe_large(self.dispatcher, Files(self.order.options), list(tilings.values()))
        for row, tiling in tilings.items():
            for index, outcome in tiling.outcomes.items():
                if isinstance(outcome, Failure):
                    self.reasons[row, index] = outcome.reason
                else:
                    self.order.commit([self.order.save(index, [tiling.region], [outcome])])
