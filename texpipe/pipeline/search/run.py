"""`texpipe search`: an image's nearest neighbours in a store."""

from collections.abc import Iterable
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.evaluation.neighbours import Neighbours, check_metric, merge
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.export.stored import StoredFeatures, index_of
from texpipe.pipeline.extract.fit import load_model
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search.nearest import search_part
from texpipe.pipeline.search.standardised import Standardised, gains_of, scaled
from texpipe.recipes import road
from texpipe.recipes.recipe import Outdated, Recipe
from texpipe.store.segments import Features
from texpipe.store.store import Store

DRIVER_BLOCKS = 2  # searched before a cluster could start


def describe_query(image: str, features: StoredFeatures, mask: str | None = None) -> Features:
    """The image as the stored rows were read and described."""
    terms = features.recipe
    try:
        model = load_model(features.store, terms["model"]) if "model" in terms else None
        recipe = Recipe.from_json(terms, model)
    except Outdated as error:
        raise InputError(f"the store holds {error}; run texpipe extract to update it") from None
    with road.opened(image, mask, [recipe]) as query:
        return road.row_of(recipe, query)


def search(
    query: Features, features: StoredFeatures, k: int, metric: str | None, cluster: Cluster, monitor: Monitor
) -> pa.Table:
    """The index rows of the k nearest, or of all if there are fewer, with their `distance`."""
    method = descriptor(features.recipe["spec"])
    metric = metric or method.metric
    check_metric(metric)
    gains = gains_of(method, metric, (part for _, part in features.parts()), len(features))
    queries = scaled(query[None], gains)
    dispatcher = Dispatcher(cluster, monitor)
    k, blocks = min(k, len(features)), features.located.blocks(features.part_rows)
    jobs = (
        (queries, np.ones((1, 1), bool), Standardised(part, gains), rows, np.ones((1, len(rows)), bool))
        for rows, part in blocks
    )
    if (n_jobs := -(-len(features) // features.part_rows)) <= DRIVER_BLOCKS:
        done: Iterable[Neighbours] = (search_part(*job, k, metric) for job in jobs)
    else:
        dispatcher.checks.append(partial(Store.open, features.store.location))
        results = dispatcher.each(
            "the search", lambda job: dispatcher.submit(search_part, *job, k, metric), jobs, n_jobs
        )
        done = (part for _, part in results)
    found = reduce(lambda best, more: merge([best, more]), done)
    regions, ranks = np.unique(found.rows[0, 0], return_inverse=True)
    index = pa.concat_tables(
        index_of(piece).take(own) for _, piece, own in features.located.snapshot.holding(regions)
    )
    return index.take(ranks).add_column(2, "distance", pa.array(found.distances[0, 0]))
