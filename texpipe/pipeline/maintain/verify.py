"""`texpipe verify`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from texpipe.cluster.connect import Cluster
from texpipe.cluster.tasks import survived
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.locations import absolute
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.monitor import Monitor
from texpipe.store.extractions import Record, commit_record
from texpipe.store.integrity import Damage, check_bundles, check_log, mend_log
from texpipe.store.snapshots import options_of
from texpipe.store.state import Json, State
from texpipe.store.store import Store

DRIVER_BYTES = 64 << 20  # this much is hashed before a cluster could start


@dataclass(frozen=True)
class Verification:
    store: str
    objects: int
    damaged: tuple[Damage, ...]
    repaired: bool = False
    recomputed: int = 0
    unreachable: tuple[str, ...] = ()  # why some datasets could not be extracted again

    @property
    def ok(self) -> bool:
        return self.repaired or not self.damaged

    def as_json(self) -> Json:
        damaged = [{"object": damage.path, "problem": damage.problem} for damage in self.damaged]
        return vars(self) | {"ok": self.ok, "damaged": damaged}


def verify(store: str, cluster: Cluster, monitor: Monitor, *, repair: bool = False) -> Verification:
    """Hash every committed object. To repair: restore the log, drop what is damaged, and extract again."""
    opened = Store(absolute(store))
    damaged = monitor.stage("verify log", lambda: check_log(opened))
    if damaged and not repair:  # without a sound log there is no knowing what else should be there
        return Verification(opened.location, 0, tuple(damaged))
    mend_log(opened, damaged)
    broken = monitor.stage("verify objects", lambda: _check_objects(opened, Dispatcher(cluster, monitor)))
    damaged += broken
    n_objects = sum(len(bundle.objects) for bundle in opened.state.bundles.values())
    if not (damaged and repair):
        return Verification(opened.location, n_objects, tuple(damaged))
    datasets, records = _extractions(opened.state), opened.state.of_kind("extractions")
    opened.log.commit(remove=sorted({damage.path.rpartition("/")[0] for damage in broken}))
    for lost in records:
        if opened.state.named("extractions", lost.name) is None:  # the log still knows its recipes
            commit_record(opened, lost.name, Record(lost.meta["recipes"]), None)
    recomputed, unreachable = 0, []
    for options, specs in datasets:
        try:
            recomputed += run_extraction(options, specs, store, cluster, monitor).computed
        except InputError as error:
            unreachable.append(str(error))
    return Verification(opened.location, n_objects, tuple(damaged), True, recomputed, tuple(unreachable))


def _check_objects(store: Store, dispatcher: Dispatcher) -> list[Damage]:
    bundles = list(store.state.bundles.values())
    if sum(bundle.size for bundle in bundles) < DRIVER_BYTES:
        return check_bundles(store, bundles)
    dispatcher.checks.append(partial(Store.open, store.location))
    batches = dispatcher.in_batches(
        check_bundles, lambda rows: (store, [bundles[i] for i in rows]), np.arange(len(bundles))
    )
    return sorted(damage for _, found in batches for damage in survived(found, "verifying"))


def _extractions(state: State) -> list[tuple[DatasetOptions, list[str]]]:
    return [
        (replace(options_of(manifest), name=manifest.name), list(record.meta["recipes"]))
        for manifest in state.of_kind("manifests")
        if (record := state.named("extractions", manifest.name))
    ]
