"""What a worker does with a batch of regions: hash them, or describe them and write segments."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.streams import CHANGED
from texpipe.pipeline.reading import Failure, Large, View, changed, check_access, failure, regions_of, views
from texpipe.pipeline.recipes import Recipe
from texpipe.store.segments import DIGEST, Features, region_keys, write_segment
from texpipe.store.state import Bundle
from texpipe.store.store import Store

IDENTITY = pa.schema(
    {
        "content": DIGEST,
        "unmasked": DIGEST,
        "version": pa.string(),
        "height": pa.int32(),
        "width": pa.int32(),
        "reason": pa.string(),
    }
)


@dataclass
class Described:
    """Positions count the batch's regions, and recipes are given by their index."""

    segments: list[Bundle] = field(default_factory=list)
    failures: list[tuple[int, int, str]] = field(default_factory=list)  # position, recipe, reason
    large: list[tuple[int, Large]] = field(default_factory=list)


def identify(options: DatasetOptions, images: pa.Table) -> pa.Table:
    """The content hash of each image, and its size if patches will be cut from it."""
    files = Files(options)
    rows: list[tuple[object, ...]] = []
    for path, mask in zip(images["path"].to_pylist(), images["mask"].to_pylist(), strict=True):
        try:
            identity = files.identify(path, mask)
            if options.patch is None:
                rows.append((*identity, None, None, None))
            else:
                with files.open(path, mask, identity.content) as picture:
                    rows.append((*identity, *picture.shape, None))
        except Exception as error:
            rows.append((*[None] * (len(IDENTITY) - 1), failure(error).reason))
    if any(row[-1] for row in rows):
        check_access(files)
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=IDENTITY)


def describe(
    store: Store,
    options: DatasetOptions,
    recipes: Sequence[Recipe],
    table: pa.Table,
    needed: NDArray[np.bool_],
) -> Described:
    """Compute `recipes[j]` for each region i of `table` where `needed[i, j]`."""
    described = Described()
    done: dict[int, list[tuple[int, Features, float]]] = defaultdict(list)
    colour = any(recipe.descriptor.keeps_channels for recipe in recipes)
    files, regions = Files(options), regions_of(table)
    pictures = views(files, regions, colour=colour)
    keys = region_keys(table).to_pylist()
    for position, (view, key, wanted) in enumerate(zip(pictures, keys, needed.tolist(), strict=True)):
        indices = [index for index, want in enumerate(wanted) if want]
        if isinstance(view, Large):
            described.large.append((position, view))
        elif isinstance(view, Failure):
            described.failures += [(position, index, view.reason) for index in indices]
        else:
            for index, outcome, seconds in _apply(recipes, indices, view, key):
                if isinstance(outcome, Failure):
                    described.failures.append((position, index, outcome.reason))
                else:
                    done[index].append((position, outcome, seconds))
    stale = changed(files, regions)
    for index, rows in done.items():
        described.failures += [(row[0], index, CHANGED) for row in rows if regions[row[0]].path in stale]
        if not (sound := [row for row in rows if regions[row[0]].path not in stale]):
            continue
        positions, vectors, times = zip(*sound, strict=True)
        # The median leaves out the first image, which may have waited for a kernel to compile.
        typical = statistics.median_low(times)
        segment = save(
            store, options, recipes[index], table.take(list(positions)), np.stack(vectors), typical
        )
        described.segments.append(segment)
    if described.failures:
        check_access(files)
    return described


def save(
    store: Store,
    options: DatasetOptions,
    recipe: Recipe,
    regions: pa.Table,
    features: Features,
    seconds: float,
) -> Bundle:
    meta = {"recipe": recipe.terms(options), "seconds_per_image": seconds}
    return write_segment(store, recipe.key(options), regions, features, meta)


def _apply(
    recipes: Sequence[Recipe], indices: list[int], view: View, key: bytes
) -> Iterator[tuple[int, Features | Failure, float]]:
    shown, shown_as = view.pixels, None
    for index in indices:  # recipes come ordered, so that those which see the same pixels are adjacent
        recipe = recipes[index]
        try:
            if shown_as != (wanted := (recipe.descriptor.keeps_channels, recipe.noise, recipe.seed)):
                shown, shown_as = view.shown(*wanted, key), wanted
            start = time.perf_counter()
            features = recipe.descriptor.describe(shown, view.mask)
        except Exception as error:
            yield index, failure(error), 0.0
        else:
            yield index, features, time.perf_counter() - start
