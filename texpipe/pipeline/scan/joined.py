"""The regions of one dataset, or of a training and a test dataset, numbered end to end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets.files import Files
from texpipe.noise import Noise
from texpipe.pipeline.failures import Failure
from texpipe.pipeline.regions import glimpses, regions_of
from texpipe.pipeline.scan.run import Scan
from texpipe.pixels import Pixels

Chosen = NDArray[np.bool_]


@dataclass(frozen=True)
class JoinedScans:
    scans: Sequence[Scan]

    def __len__(self) -> int:
        return self._starts[-1]

    def parts(self) -> Iterator[tuple[Scan, slice]]:
        """Each scan with the rows that are its own."""
        return zip(self.scans, starmap(slice, pairwise(self._starts)), strict=True)

    @cached_property
    def ids(self) -> pa.Array:
        if len(self.scans) == 1:
            return self.scans[0].snapshot.region_ids
        snapshots = [scan.snapshot for scan in self.scans]
        return pa.concat_arrays([pc.binary_join_element_wise(s.name, s.region_ids, "/") for s in snapshots])

    def column(self, name: str) -> pa.Array:
        return pa.concat_arrays([scan.snapshot.regions[name].combine_chunks() for scan in self.scans])

    def lists(self) -> list[tuple[str | None, Chosen, Chosen]]:
        """The problem, training rows and test rows of each split that was given."""
        if len(self.scans) > 1:
            training = np.arange(len(self)) < self._starts[1]
            return [(None, training, ~training)]
        images = self.scans[0].snapshot.layout[0]
        return [
            (each.problem, np.isin(images, each.train), np.isin(images, each.test))
            for each in self.scans[0].lists
        ]

    def picture(self, row: int, noise: Noise | None = None, seed: int = 0) -> Pixels | None:
        """A row as descriptors of grey images see it, or None if it cannot be shown."""
        scan, own = next((scan, own) for scan, own in self.parts() if row < own.stop)
        snapshot, row = scan.snapshot, row - own.start
        [image] = glimpses(Files(snapshot.options), regions_of(snapshot.regions.slice(row, 1)), colour=False)
        if isinstance(image, Failure):
            return None
        pixels, key = image.pixels, snapshot.keys[row].as_py()
        if noise is not None:
            pixels = noise.apply(pixels, content=key, seed=seed, valid=image.valid, depth=scan.depth)
        return pixels if image.valid is None else np.where(image.valid, pixels, 0)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *np.cumsum([len(scan.snapshot.keys) for scan in self.scans]).tolist()]
