"""`texpipe extract`: bring a store up to date with a dataset."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.base import Descriptor
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, compute
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.recipes import Recipe
from texpipe.pipeline.scan.run import Scan, list_dataset, scan
from texpipe.store.extractions import FAILURE_SCHEMA, Record, commit_record, load_record
from texpipe.store.log import Superseded
from texpipe.store.snapshots import Snapshot
from texpipe.store.state import Json
from texpipe.store.store import Store

LISTED_FAILURES = 100
STATUSES = ["computed", "reused", "failed"]


@dataclass(frozen=True)
class Extraction:
    """The counts are of images. One with any failed descriptor or patch counts as failed."""

    dataset: str
    store: str
    specs: tuple[str, ...]
    regions: int
    images: pa.Table  # id, label, status, reason
    failures: pa.Table  # id and reason of each failed region

    @property
    def computed(self) -> int:
        return self._count("computed")

    @property
    def reused(self) -> int:
        return self._count("reused")

    @property
    def failed(self) -> int:
        return self._count("failed")

    def as_json(self) -> Json:
        about = {key: getattr(self, key) for key in (*STATUSES, "regions", "dataset", "store", "specs")}
        return about | {"failures": self.failures.slice(0, LISTED_FAILURES).to_pylist()}

    def _count(self, status: str) -> int:
        return int(pc.sum(pc.equal(self.images["status"], status)).as_py())


def run_extraction(
    dataset: DatasetOptions, descriptors: Sequence[str], store: str, cluster: Cluster, monitor: Monitor
) -> Extraction:
    chosen = list(dict.fromkeys(map(descriptor, descriptors)))
    if not chosen:
        raise InputError("no descriptor was given")
    dispatcher = Dispatcher(cluster, monitor)
    opened, [scanned] = monitor.stage(
        "scan", lambda: open_and_scan([dataset], store, dispatcher, unfitted(chosen))
    )
    recipes = [
        monitor.stage(
            f"fit {each.name}", partial(fit, each, scanned.snapshot, scanned.training, opened, dispatcher)
        )
        if isinstance(each, Fitted)
        else Recipe(each)
        for each in chosen
    ]
    computed = monitor.stage("extract", lambda: extract_all(scanned, recipes, opened, dispatcher))

    snapshot = scanned.snapshot
    image_of, reasons = snapshot.layout[0], computed.reasons()
    status = np.full(len(snapshot.images), STATUSES.index("reused"))
    reason = np.full(len(snapshot.images), None)
    status[image_of[computed.attempted]] = status[scanned.described] = STATUSES.index("computed")
    status[image_of[list(reasons)]] = STATUSES.index("failed")
    reason[image_of[list(reasons)]] = list(reasons.values())
    images = snapshot.images.select(["id", "label"]).append_column("status", pa.array(STATUSES).take(status))
    return Extraction(
        dataset=snapshot.name,
        store=opened.location,
        specs=tuple(each.spec for each in chosen),
        regions=len(image_of),
        images=images.append_column("reason", pa.array(reason, pa.string())),
        failures=failure_table(snapshot.region_ids, reasons),
    )


def unfitted(descriptors: Iterable[Descriptor]) -> list[Recipe]:
    return list(dict.fromkeys(Recipe(each) for each in descriptors if not isinstance(each, Fitted)))


def open_and_scan(
    datasets: Sequence[DatasetOptions],
    store: str,
    dispatcher: Dispatcher,
    recipes: Sequence[Recipe] = (),
    *,
    redefine: bool = True,
) -> tuple[Store, list[Scan]]:
    listings = [list_dataset(options) for options in datasets]
    opened = Store.open(store, create=True)
    return opened, [scan(listing, opened, dispatcher, recipes, redefine=redefine) for listing in listings]


def extract_all(scanned: Scan, recipes: Sequence[Recipe], store: Store, dispatcher: Dispatcher) -> Computed:
    """Compute recipes for a whole dataset, and record that it has them."""
    snapshot = scanned.snapshot
    computed = compute(scanned, dict.fromkeys(recipes, np.ones(len(snapshot.keys), bool)), store, dispatcher)
    while scanned.stored:
        with suppress(Superseded):  # another run recorded its own recipes meanwhile
            before = load_record(store, snapshot.name)
            if (after := _updated(before, snapshot, computed)) != before:
                commit_record(store, snapshot.name, after, store.state.generation)
            break
    return computed


def failure_table(ids: pa.Array, reasons: dict[int, str]) -> pa.Table:
    rows = sorted(reasons)
    return pa.table(
        {
            "id": ids.take(pa.array(rows, pa.int64())),
            "reason": pa.array([reasons[r] for r in rows], pa.string()),
        }
    )


def _updated(record: Record, snapshot: Snapshot, computed: Computed) -> Record:
    options = snapshot.options
    new = {r.descriptor.spec: {"key": r.key(options), "terms": r.terms(options)} for r in computed.failures}
    old = record.failures.filter(pc.invert(pc.is_in(record.failures["spec"], pa.array(list(new)))))
    tables = [old.filter(pc.is_in(old["key"], snapshot.keys)) if len(old) else old]
    for recipe, reasons in computed.failures.items():
        ids, why = failure_table(snapshot.region_ids, reasons).columns
        keys = snapshot.keys.take(pa.array(sorted(reasons), pa.int64()))
        tables.append(
            pa.table([ids, pa.repeat(recipe.descriptor.spec, len(ids)), why, keys], schema=FAILURE_SCHEMA)
        )
    failures = pa.concat_tables(tables).sort_by([("id", "ascending"), ("spec", "ascending")])
    return Record(record.recipes | new, failures)
