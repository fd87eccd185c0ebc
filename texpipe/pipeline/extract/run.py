"""`texpipe extract`: bring a store up to date with a dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.extract.record import extract_all
from texpipe.pipeline.failures import LISTED_FAILURES, failed_only, failure_table
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.recipes.recipe import Recipe
from texpipe.store.state import Json

STATUSES = ["computed", "reused", "failed"]


@dataclass(frozen=True)
class Extraction:
    """The counts are of images. One with any failed descriptor or patch counts as failed."""

    dataset: str
    store: str
    specs: tuple[str, ...]
    regions: int
    empty: int  # patches in which no pixel counts, which are skipped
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
        about = {
            key: getattr(self, key) for key in (*STATUSES, "regions", "empty", "dataset", "store", "specs")
        }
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
        "read images", lambda: open_and_scan([dataset], store, dispatcher, unfitted(chosen))
    )
    recipes = [
        monitor.stage(f"fit {each.name}", partial(fit, each, scanned, scanned.training, opened, dispatcher))
        if isinstance(each, Fitted)
        else Recipe(each)
        for each in chosen
    ]
    computed = monitor.stage("describe images", lambda: extract_all(scanned, recipes, opened, dispatcher))

    snapshot = scanned.snapshot
    image_of, reasons = snapshot.layout[0], failed_only(lacking := computed.reasons())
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
        empty=len(lacking) - len(reasons),
        images=images.append_column("reason", pa.array(reason, pa.string())),
        failures=failure_table(snapshot.region_ids, reasons),
    )


def unfitted(descriptors: Iterable[Describer]) -> list[Recipe]:
    return list(dict.fromkeys(Recipe(each) for each in descriptors if not isinstance(each, Fitted)))
