"""How often AMBP chooses each threshold and window over a dataset, counted on the cluster."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.patterns.ambp import Ambp
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import Failure, failure, failure_table
from texpipe.pipeline.regions import COLUMNS, glimpses, regions_of
from texpipe.pipeline.scan.run import open_and_scan

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Choices:
    """Percentages of an image's pixels, averaged over the images."""

    threshold: dict[str, float]
    window: dict[str, float]
    images: int
    failures: pa.Table


def count_choices(dataset: DatasetOptions, spec: str, store: str, dispatcher: Dispatcher) -> Choices:
    ambp = cast(Ambp, descriptor(spec))
    _, [scan] = open_and_scan([dataset], store, dispatcher)
    snapshot = scan.snapshot
    regions, files = snapshot.regions.select(COLUMNS), Files(snapshot.options)
    outcomes: dict[int, Counts | Failure] = {}
    for batch, result in dispatcher.in_batches(
        _count, lambda rows: (ambp, files, regions.take(rows)), np.arange(len(regions))
    ):
        found = [Failure(result.reason)] * len(batch) if isinstance(result, Crash) else result
        outcomes.update(zip(batch.tolist(), found, strict=True))
    reasons = {row: each.reason for row, each in outcomes.items() if isinstance(each, Failure)}
    shares = [
        100 * each / each.sum() for _, each in sorted(outcomes.items()) if not isinstance(each, Failure)
    ]
    if not shares:
        raise InputError(f"no image could be described; {snapshot.region_ids[0]}: {reasons[0]}")
    mean = np.mean(shares, axis=0)
    return Choices(
        threshold=dict(zip(("centre", "median"), mean.sum(axis=0).tolist(), strict=True)),
        window={f"{2 * i + 3}x{2 * i + 3}": share for i, share in enumerate(mean.sum(axis=1).tolist())},
        images=len(shares),
        failures=failure_table(snapshot.region_ids, reasons),
    )


def _count(ambp: Ambp, files: Files, table: pa.Table) -> list[Counts | Failure]:
    outcomes: list[Counts | Failure] = []
    for image in glimpses(files, regions_of(table), colour=False):
        try:
            counts = image if isinstance(image, Failure) else ambp.choices(image.pixels, image.valid)
        except Exception as error:
            counts = failure(error)
        outcomes.append(counts if isinstance(counts, Failure) or counts.any() else Failure("no valid pixel"))
    return outcomes
