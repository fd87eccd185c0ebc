"""Images too large for a worker: haloed tiles across the cluster, one pass for each global statistic."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.datasets.streams import CHANGED
from texpipe.descriptors.base import Descriptor
from texpipe.descriptors.tile import Sums, TotalNeeded
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.reading import Failure, Large, Region, View, changed, failure
from texpipe.pipeline.recipes import Recipe
from texpipe.pixels import Box
from texpipe.store.segments import Features

TILE = 2048
SHIFT = 128  # off the grid of a file's own tiles, a haloed tile touches one row and column fewer of them

Share = tuple[str | None, Sums]  # a tile's part of the named statistic, or of the final counts
Shares = dict[int, tuple[Share | Failure, float]]  # by descriptor, each with the seconds that it took


@dataclass
class Tiling:
    """One large image on its way through the passes. Descriptors are numbered by the caller."""

    region: Region
    shape: Large
    pending: dict[int, Descriptor] = field(default_factory=dict)
    totals: dict[int, dict[str, Sums]] = field(default_factory=dict)
    outcomes: dict[int, Features | Failure] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)

    def want(self, index: int, recipe: Recipe) -> None:
        descriptor = recipe.descriptor
        if recipe.noise is not None:
            self.outcomes[index] = Failure("the image is too large to add noise to as a whole; use --patch")
        elif min(self.shape) < descriptor.min_size:
            self.outcomes[index] = Failure(
                f"{descriptor.name} needs sides of at least {descriptor.min_size} pixels"
            )
        else:
            self.pending[index] = descriptor

    def cores(self) -> Iterator[Box]:
        for (top, bottom), (left, right) in product(*map(_spans, self.shape)):
            yield Box(top, left, bottom, right)

    def absorb(self, index: int, shares: Sequence[Share | Failure]) -> None:
        """Take in one pass. The shares come in the order of the tiles, so that sums are reproducible."""
        failures = [share for share in shares if isinstance(share, Failure)]
        sound = [share for share in shares if not isinstance(share, Failure)]
        if failures:
            self.outcomes[index] = failures[0]
        elif (name := sound[0][0]) is not None:
            self.totals.setdefault(index, {})[name] = np.sum([part for _, part in sound], axis=0)
            return
        else:
            try:
                self.outcomes[index] = self.pending[index].features(
                    np.sum([part for _, part in sound], axis=0)
                )
            except Exception as error:
                self.outcomes[index] = failure(error)
        del self.pending[index]


def describe_large(dispatcher: Dispatcher, files: Files, tilings: Sequence[Tiling]) -> None:
    """Fill in the `outcomes` of some large images."""
    while tiles := [(tiling, core) for tiling in tilings if tiling.pending for core in tiling.cores()]:
        found: dict[int, Shares] = {}
        for batch, result in dispatcher.in_batches(
            _count_tiles, lambda batch: (files, [tiles[i] for i in batch]), np.arange(len(tiles)), limit=8
        ):
            if isinstance(result, Crash):
                result = [dict.fromkeys(tiles[batch[0]][0].pending, (Failure(result.reason), 0.0))]
            found.update(zip(batch.tolist(), result, strict=True))
        for tiling in tilings:
            own = [found[i] for i, (owner, _) in enumerate(tiles) if owner is tiling]
            for index in list(tiling.pending):
                tiling.seconds[index] = tiling.seconds.get(index, 0.0) + sum(tile[index][1] for tile in own)
                tiling.absorb(index, [tile[index][0] for tile in own])
    stale = changed(files, (tiling.region for tiling in tilings))
    for tiling in tilings:
        if tiling.region.path in stale:
            tiling.outcomes = dict.fromkeys(tiling.outcomes, Failure(CHANGED))


def _spans(length: int) -> list[tuple[int, int]]:
    # A thin remainder joins the last tile, which could otherwise be smaller than a descriptor's support.
    return list(pairwise([0, *range(TILE + SHIFT, length - TILE // 2, TILE), length]))


def _count_tiles(files: Files, tiles: Sequence[tuple[Tiling, Box]]) -> list[Shares]:
    results = []
    for tiling, core in tiles:
        try:
            results.append(_count_tile(files, tiling, core))
        except Exception as error:
            results.append(dict.fromkeys(tiling.pending, (failure(error), 0.0)))
    return results


def _count_tile(files: Files, tiling: Tiling, core: Box) -> Shares:
    descriptors = tiling.pending.values()
    step = math.lcm(*(descriptor.alignment for descriptor in descriptors))
    halo = max(descriptor.tile_halo for descriptor in descriptors)
    top, left = (max(edge - halo, 0) // step * step for edge in core[:2])
    box = Box(
        top, left, min(core.bottom + halo, tiling.shape.height), min(core.right + halo, tiling.shape.width)
    )
    with files.open(*tiling.region[:3]) as picture:
        view = View(*picture.read(box, colour=any(each.keeps_channels for each in descriptors)), picture)
    inner = Box(core.top - top, core.left - left, core.bottom - top, core.right - left)
    shares: Shares = {}
    for index, descriptor in tiling.pending.items():
        start = time.perf_counter()
        share: Share | Failure
        try:
            pixels = view.shown(descriptor.keeps_channels)
            share = None, descriptor.tile_counts(pixels, view.mask, inner, tiling.totals.get(index, {}))
        except TotalNeeded as needed:
            share = needed.name, needed.part
        except Exception as error:
            share = failure(error)
        shares[index] = share, time.perf_counter() - start
    return shares
