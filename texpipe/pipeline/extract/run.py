"""`texpipe extract`: bring a store up to date with a dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.extract.record import extract_all
from texpipe.pipeline.failures import LISTED_FAILURES, failed_only
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.recipes.recipe import Recipe
from texpipe.store.snapshots import Parted
from texpipe.store.state import Json

STATUSES = ["computed", "reused", "failed"]


@dataclass(frozen=True)
class Extraction:
    """The counts are of images. One with any failed descriptor or patch counts as failed."""

    snapshot: Parted
    specs: tuple[str, ...]
    empty: int  # patches in which no pixel counts, which are skipped
    worked_on: Marks  # images
    reasons: dict[int, str]  # of the failed images
    failures: pa.Table  # id and reason of each failed region

    @property
    def dataset(self) -> str:
        return self.snapshot.name

    @property
    def store(self) -> str:
        return self.snapshot.store.location

    @property
    def regions(self) -> int:
        return len(self.snapshot.keys)

    @property
    def without_objects(self) -> int:
        return len(self.snapshot.without_objects())

    @property
    def computed(self) -> int:
        return len(self.worked_on) - int(self.worked_on.has(np.fromiter(self.reasons, np.int64)).sum())

    @property
    def reused(self) -> int:
        return self.snapshot.n_images - self.computed - self.failed

    @property
    def failed(self) -> int:
        return len(self.reasons)

    @property
    def images(self) -> pa.Table:
        """The id, label, status and reason of every image."""
        images = pa.concat_tables(piece.images for _, piece in self.snapshot.pieces(["id", "label"]))
        status = np.where(
            self.worked_on.has(np.arange(len(images))), *map(STATUSES.index, ["computed", "reused"])
        )
        reason = np.full(len(images), None)
        status[list(self.reasons)] = STATUSES.index("failed")
        reason[list(self.reasons)] = list(self.reasons.values())
        images = images.append_column("status", pa.array(STATUSES).take(status))
        return images.append_column("reason", pa.array(reason, pa.string()))

    def as_json(self) -> Json:
        about = {
            key: getattr(self, key)
            for key in (*STATUSES, "regions", "empty", "without_objects", "dataset", "store", "specs")
        }
        return about | {"failures": self.failures.slice(0, LISTED_FAILURES).to_pylist()}


def run_extraction(
    dataset: DatasetOptions,
    descriptors: Sequence[str],
    store: str,
    cluster: Cluster,
    monitor: Monitor,
    *,
    prune: bool = False,
) -> Extraction:
    chosen = list(dict.fromkeys(map(descriptor, descriptors)))
    if not chosen:
        raise InputError("no descriptor was given")
    dispatcher = Dispatcher(cluster, monitor)
    opened, [scanned] = monitor.stage(
        "read images", lambda: open_and_scan([dataset], store, dispatcher, unfitted(chosen), prune=prune)
    )
    recipes = [
        monitor.stage(f"fit {each.name}", partial(fit, each, scanned, scanned.training, opened, dispatcher))
        if isinstance(each, Fitted)
        else Recipe(each)
        for each in chosen
    ]
    computed = monitor.stage("describe images", lambda: extract_all(scanned, recipes, opened, dispatcher))

    reasons = dict(sorted(failed_only(lacking := computed.reasons()).items()))
    failed, worked_on = scanned.parted.about(np.fromiter(reasons, np.int64)), computed.attempted
    worked_on |= scanned.described
    return Extraction(
        scanned.parted,
        specs=tuple(each.spec for each in chosen),
        empty=len(lacking) - len(reasons),
        worked_on=worked_on,
        reasons=dict(zip(failed["image"].to_pylist(), reasons.values(), strict=True)),
        failures=pa.table({"id": failed["id"], "reason": pa.array(reasons.values(), pa.string())}),
    )


def unfitted(descriptors: Iterable[Describer]) -> list[Recipe]:
    return list(dict.fromkeys(Recipe(each) for each in descriptors if not isinstance(each, Fitted)))
