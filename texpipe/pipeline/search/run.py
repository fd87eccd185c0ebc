"""`texpipe search`: an image's nearest neighbours in a store."""

from functools import partial

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.evaluation.neighbours import check_metric, merge
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.export.stored import StoredFeatures
from texpipe.pipeline.extract.fit import load_model
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search.nearest import search_part
from texpipe.recipes import road
from texpipe.recipes.recipe import Outdated, Recipe
from texpipe.store.segments import Features
from texpipe.store.store import Store


def describe_query(image: str, features: StoredFeatures, mask: str | None = None) -> Features:
    """The image as the stored rows were read and described."""
    terms = features.recipe
    try:
        model = load_model(features.selection.store, terms["model"]) if "model" in terms else None
        recipe = Recipe.from_json(terms, model)
    except Outdated as error:
        raise InputError(f"the store holds {error}; run texpipe extract to update it") from None
    with road.opened(image, mask, [recipe]) as query:
        return road.row_of(recipe, query)


def search(
    query: Features, features: StoredFeatures, k: int, metric: str | None, cluster: Cluster, monitor: Monitor
) -> pa.Table:
    """The index rows of the k nearest, or of all if there are fewer, with their `distance`."""
    metric = metric or descriptor(features.recipe["spec"]).metric
    check_metric(metric)
    dispatcher = Dispatcher(cluster, monitor)
    jobs = [
        (
            query[None],
            np.ones((1, 1), bool),
            part,
            start + np.arange(len(part)),
            np.ones((1, len(part)), bool),
        )
        for start, part in features.parts()
    ]
    k = min(k, len(features))
    if len(jobs) == 1:  # done before a cluster could start
        found = search_part(*jobs[0], k, metric)
    else:
        dispatcher.checks.append(partial(Store.open, features.selection.store.location))
        done = dispatcher.each(
            "the search", lambda job: dispatcher.submit(search_part, *job, k, metric), jobs, len(jobs)
        )
        found = merge([part for _, part in done])
    return features.index.take(found.rows[0, 0]).add_column(2, "distance", pa.array(found.distances[0, 0]))
