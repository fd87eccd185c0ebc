"""`texpipe search`: an image's nearest neighbours in a store."""

import os
from functools import partial

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import descriptor
from texpipe.errors import ImageError, InputError
from texpipe.evaluation.neighbours import check_metric, merge
from texpipe.locations import absolute
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.export.stored import StoredFeatures
from texpipe.pipeline.extract.fit import load_model
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.recipes import DECODING_REVISION
from texpipe.pipeline.search.nearest import search_part
from texpipe.store.segments import Features
from texpipe.store.store import Store


def describe_query(image: str, features: StoredFeatures, mask: str | None = None) -> Features:
    """The image as the stored rows were read and described."""
    recipe = features.recipe
    method = descriptor(recipe["spec"])
    if (recipe["revision"], recipe["decoding"]) != (method.revision, DECODING_REVISION):
        raise InputError(
            f"the store holds another revision of {method.name}; run texpipe extract to update it"
        )
    if isinstance(method, Fitted):
        method = method.with_model(load_model(features.selection.store, recipe["model"]))
    folder, name = os.path.split(absolute(image))
    nodata = None if recipe["nodata"] is None else float(recipe["nodata"])
    files = Files(DatasetOptions(location=folder, page=recipe["page"], band=recipe["band"], nodata=nodata))
    try:
        with files.open(name, mask and absolute(mask)) as picture:
            return method.describe(*picture.read(colour=method.keeps_channels))
    except ImageError as error:
        raise ImageError(f"{image}: {error}") from None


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
