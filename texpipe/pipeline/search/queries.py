"""Searching with every image of a dataset. Workers describe the queries, and nothing is stored."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.pipeline.failures import Failure, check_access, failure
from texpipe.pipeline.outputs import check_table, table_writer
from texpipe.pipeline.scan.listing import list_dataset
from texpipe.pipeline.search.nearest import QUERY_BYTES
from texpipe.pipeline.search.run import QUERY_COLUMNS, Searcher, holds_objects, query_row, recipe_of
from texpipe.recipes import road
from texpipe.recipes.recipe import Recipe
from texpipe.spool import regrouped

SHOWN_QUERIES = 100  # on the terminal, in JSON and on the contact sheet


@dataclass
class Found:
    files: Files  # of the queries
    queries: int = 0
    failures: list[dict[str, str]] = field(default_factory=list)
    # Of the first few queries: each one's row of the manifest, its neighbours, and their regions.
    shown: list[tuple[dict[str, str], pa.Table, pa.Table]] = field(default_factory=list)


def check_target(target: Path, *, overwrite: bool) -> None:
    check_table(target, lambda columns: columns[:3] == QUERY_COLUMNS, overwrite=overwrite)


def search_all(dataset: DatasetOptions, searcher: Searcher, target: Path | None) -> Found:
    """`target` gets a row for each query and rank, in the dataset's order."""
    if dataset.unit != "images":
        raise InputError(f"queries are whole images, and {dataset.location} is cut into {dataset.unit}")
    recipe, dispatcher = recipe_of(searcher.features), searcher.dispatcher
    stored = {key: getattr(recipe.decoding, key) for key in ("page", "band", "nodata")}
    listed = list_dataset(dataset.falling_back_on(stored), dispatcher)
    for line in listed.manifest.reading.lines():
        dispatcher.monitor.note(line)
    found = Found(Files(listed.options))
    dispatcher.checks.append(found.files.check)
    size = max(1, QUERY_BYTES // max(4 * searcher.features.n_bins, 256 * searcher.k))
    with ExitStack() as stack:
        write = None
        for images in regrouped(listed.manifest.rows, size):
            if (table := _searched(images, recipe, searcher, found)) is not None and target:
                write = write or stack.enter_context(table_writer(target, table.schema))
                write(table)
    if not found.queries:
        raise InputError("no query can be described; {id}: {reason}".format(**found.failures[0]))
    return found


def _searched(images: pa.Table, recipe: Recipe, searcher: Searcher, found: Found) -> pa.Table | None:
    outcomes: dict[int, road.Row | Failure] = {}
    among_objects = holds_objects(searcher.features)
    for batch, result in searcher.dispatcher.in_batches(
        _describe,
        lambda rows: (found.files, recipe, images.select(["path", "mask"]).take(rows), among_objects),
        range(len(images)),
    ):
        outcomes |= zip(
            batch.tolist(), [Failure(result.reason)] if isinstance(result, Crash) else result, strict=True
        )
    rows = {number: each for number, each in sorted(outcomes.items()) if not isinstance(each, Failure)}
    found.failures += [
        {"id": images["id"][number].as_py(), "reason": each.reason}
        for number, each in sorted(outcomes.items())
        if isinstance(each, Failure)
    ]
    if not rows:
        return None
    images, k = images.take(list(rows)), searcher.k
    table, regions = searcher.nearest(np.array(list(rows.values())))
    repeated = images.take(np.arange(len(table)) // k)
    own = repeated["id"], repeated["label"], pa.array(np.arange(len(table)) % k + 1)
    table = pa.table([*own, *table.columns], [*QUERY_COLUMNS, *table.column_names])
    for number, image in enumerate(images[: SHOWN_QUERIES - len(found.shown)].to_pylist()):
        found.shown.append((image, table.slice(number * k, k), regions.slice(number * k, k)))
    found.queries += len(images)
    return table


def _describe(
    files: Files, recipe: Recipe, images: pa.Table, among_objects: bool
) -> list[road.Row | Failure]:
    rows: list[road.Row | Failure] = []
    for path, mask in files.ahead.in_turn(list(zip(*images.to_pydict().values(), strict=True))):
        try:
            with files.open(path, mask) as picture:
                rows.append(query_row(recipe, picture, among_objects=among_objects))
        except Exception as error:
            rows.append(failure(error))
    if any(isinstance(row, Failure) for row in rows):
        check_access(files)
    return rows
