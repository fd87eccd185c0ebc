"""`texpipe verify`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from texpipe.cluster.connect import Cluster
from texpipe.cluster.tasks import survived
from texpipe.errors import InputError, StoreError
from texpipe.locations import absolute
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.store.extractions import Record, count_rows, load_record, write_record
from texpipe.store.integrity import Damage, check_bundles, check_log, mend_log, repair_note
from texpipe.store.located import locate
from texpipe.store.migration import migrate, raise_marker
from texpipe.store.names import known_datasets, name_for
from texpipe.store.parts import with_parts
from texpipe.store.snapshots import open_snapshot, options_of
from texpipe.store.state import Bundle, Json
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
    if damaged:
        raise_marker(opened, monitor.note)
        mend_log(opened, damaged)
    owners, broken = monitor.stage(
        "verify objects", lambda: _check_objects(opened, Dispatcher(cluster, monitor))
    )
    pending = opened.state.of_kind("repairs")
    damaged = damaged + broken or [Damage(note.folder, "an unfinished repair") for note in pending]
    n_objects = sum(len(bundle.objects) for bundle, _ in owners.values())
    if not (damaged and repair):
        return Verification(opened.location, n_objects, tuple(damaged))
    raise_marker(opened, monitor.note)
    _begin_repair(opened, {owners[damage.path.rpartition("/")[0]][1] for damage in broken})
    migrate(opened, monitor.note)
    recomputed, unreachable = 0, []
    for note in opened.state.of_kind("repairs"):
        options, specs = options_of(note), note.meta["specs"]
        if name_for(opened, options, note.name) != note.name:
            options = replace(options, name=note.name)
        try:
            if specs:
                recomputed += run_extraction(options, specs, store, cluster, monitor).computed
            else:
                open_and_scan([options], store, Dispatcher(cluster, monitor))
        except InputError as error:
            opened.log.refresh()
            if not _is_whole(opened, note.name):
                unreachable.append(str(error))
                continue
        opened.log.refresh()
        if note.folder in opened.state.bundles:
            opened.log.commit(remove=[note.folder])
    return Verification(opened.location, n_objects, tuple(damaged), True, recomputed, tuple(unreachable))


def _check_objects(
    store: Store, dispatcher: Dispatcher
) -> tuple[dict[str, tuple[Bundle, str]], list[Damage]]:
    """Each bundle by its folder, with that of the logged bundle that it belongs to; and the damage."""
    owners = {}
    for logged in store.state.bundles.values():
        with suppress(StoreError):  # a damaged list of parts is found like any other object
            for bundle in with_parts(store, [logged]):
                owners[bundle.folder] = bundle, logged.folder
    bundles = [bundle for bundle, _ in owners.values()]
    if sum(bundle.size for bundle in bundles) < DRIVER_BYTES:
        return owners, check_bundles(store, bundles)
    dispatcher.checks.append(partial(Store.open, store.location))
    batches = dispatcher.in_batches(
        check_bundles, lambda rows: (store, [bundles[i] for i in rows]), np.arange(len(bundles))
    )
    return owners, sorted(damage for _, found in batches for damage in survived(found, "verifying"))


def _begin_repair(store: Store, broken: set[str]) -> None:
    """One entry drops the damage and notes what is to be done, so that a kill leaves a repair to finish."""
    state, added = store.state, []
    for name, known in known_datasets(store).items():
        record = state.named("extractions", name)
        recipes = record.meta["recipes"] if record else {}
        about = {key: known.meta[key] for key in ("options", "images")}
        added.append(repair_note(name, about | {"specs": list(recipes)}))
    for record in state.of_kind("extractions"):
        if record.folder in broken:  # the log still knows its recipes
            added.append(write_record(store, record.name, Record(record.meta["recipes"])))
    store.log.commit(added, [*sorted(broken), *(note.folder for note in state.of_kind("repairs", ""))])


def _is_whole(store: Store, name: str) -> bool:
    if (manifest := store.state.named("manifests", name)) is None:
        return False
    snapshot, record = open_snapshot(store, manifest), load_record(store, name)
    return not any(
        count_rows(locate(snapshot, each["key"]), record, spec).to_do for spec, each in record.recipes.items()
    )
