"""Images too large for a worker: their tiles across the cluster, a pass at a time."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.descriptors.passes import cores, haloed, settle
from texpipe.descriptors.tile import Sums, TotalNeeded
from texpipe.errors import ImageError
from texpipe.images.streams import CHANGED
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import Failure, failure
from texpipe.pipeline.regions import Region, changed
from texpipe.pixels import Box
from texpipe.recipes import road
from texpipe.recipes.recipe import Recipe

Share = Sums | TotalNeeded | Failure  # a tile's final counts, or its part of a total that is not known yet
Shares = dict[int, tuple[Share, float]]  # by recipe, each with the seconds that it took


@dataclass
class Tiling:
    """One large image on its way through the passes. Recipes are numbered by the caller."""

    region: Region
    shape: tuple[int, int]
    pending: dict[int, Recipe] = field(default_factory=dict)
    totals: dict[int, dict[str, Sums]] = field(default_factory=lambda: defaultdict(dict))
    seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    outcomes: dict[int, road.Timed | Failure] = field(default_factory=dict)

    def want(self, index: int, recipe: Recipe) -> None:
        try:
            road.in_tiles(recipe).check_size(*self.shape)
            self.pending[index] = recipe
        except ImageError as error:
            self.outcomes[index] = failure(error)

    def absorb(self, index: int, timed: Sequence[tuple[Share, float]]) -> None:
        """Take in one pass, in the order of the tiles."""
        self.seconds[index] += sum(seconds for _, seconds in timed)
        sound = [share for share, _ in timed if not isinstance(share, Failure)]
        if len(sound) < len(timed):
            self.outcomes[index] = next(share for share, _ in timed if isinstance(share, Failure))
        elif (counts := settle(sound, self.totals[index])) is None:
            return
        else:
            try:
                method = road.in_tiles(self.pending[index])
                self.outcomes[index] = road.Timed(method.features(method.merged(counts)), self.seconds[index])
            except Exception as error:
                self.outcomes[index] = failure(error)
        del self.pending[index]


def describe_large(dispatcher: Dispatcher, files: Files, tilings: Sequence[Tiling]) -> None:
    """Fill in the `outcomes` of some large images."""
    while tiles := [(tiling, core) for tiling in tilings if tiling.pending for core in cores(tiling.shape)]:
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
                tiling.absorb(index, [tile[index] for tile in own])
    stale = changed(files, (tiling.region for tiling in tilings))
    for tiling in tilings:
        if tiling.region.path in stale:
            tiling.outcomes = dict.fromkeys(tiling.outcomes, Failure(CHANGED))


def _count_tiles(files: Files, tiles: Sequence[tuple[Tiling, Box]]) -> list[Shares]:
    results = []
    for tiling, core in tiles:
        try:
            results.append(_count_tile(files, tiling, core))
        except Exception as error:
            results.append(dict.fromkeys(tiling.pending, (failure(error), 0.0)))
    return results


def _count_tile(files: Files, tiling: Tiling, core: Box) -> Shares:
    methods = {index: road.in_tiles(recipe) for index, recipe in tiling.pending.items()}
    alignment = math.lcm(*(method.alignment for method in methods.values()))
    outer, inner = haloed(core, tiling.shape, max(method.tile_halo for method in methods.values()), alignment)
    with files.open(*tiling.region[:3]) as picture:
        image = picture.read(outer, colour=any(method.keeps_channels for method in methods.values()))
    shares: Shares = {}
    for index, method in methods.items():
        start = time.perf_counter()
        share: Share
        try:
            pixels, valid, _ = road.shown(tiling.pending[index], image)
            share = method.tile_counts(pixels, valid, inner, tiling.totals[index])
        except TotalNeeded as needed:
            share = needed.with_traceback(None)
        except Exception as error:
            share = failure(error)
        shares[index] = share, time.perf_counter() - start
    return shares
