"""How many bits a dataset uses, which levels of noise are relative to."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.noise.scale import depth_of
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import Failure
from texpipe.pipeline.regions import COLUMNS, glimpses, regions_of
from texpipe.pipeline.scan.run import Scan

SAMPLE = 256  # regions. Those with the lowest hashes, so that neither names nor a few new images matter


def with_depth(scan: Scan, given: int | None, dispatcher: Dispatcher) -> Scan:
    """The scan with the depth that was `given`, or else with the greatest in a sample of its regions."""
    if given is not None:
        return replace(scan, depth=given)
    snapshot = scan.snapshot
    readable = np.flatnonzero(snapshot.keys.is_valid())
    keys = snapshot.keys.take(readable)
    # The patches of one image differ little in their keys, so they are taken evenly.
    step = max(1, len(keys) // SAMPLE) if snapshot.options.unit != "images" else 1
    rows = np.sort(readable[pc.sort_indices(keys).to_numpy()[::step][:SAMPLE]])
    files, regions = Files(snapshot.options), snapshot.regions.select(COLUMNS)
    batches = dispatcher.in_batches(_depths, lambda batch: (files, regions.take(batch)), rows)
    depths = [depth for _, found in batches if not isinstance(found, Crash) for depth in found]
    return replace(scan, depth=max(depths, default=None))


def _depths(files: Files, table: pa.Table) -> list[int]:
    images = (
        each for each in glimpses(files, regions_of(table), colour=True) if not isinstance(each, Failure)
    )
    return [depth for image in images if (depth := depth_of(image.pixels, image.valid))]
