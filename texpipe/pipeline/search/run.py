"""`texpipe search`: the nearest neighbours in a store of an image, or of a block of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap

import numpy as np
import pyarrow as pa

from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.evaluation.neighbours import Neighbours, check_metric, merge
from texpipe.images.opening import open_file
from texpipe.images.picture import Picture
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.export.stored import StoredFeatures, index_of
from texpipe.pipeline.regions import COLUMNS
from texpipe.pipeline.search.nearest import search_part
from texpipe.pipeline.search.standardised import Standardised, gains_of, scaled
from texpipe.recipes import road
from texpipe.recipes.recipe import Outdated, Recipe
from texpipe.store.segments import Features
from texpipe.store.store import Store

QUERY_COLUMNS = ["query", "query_label", "rank"]
DRIVER_BLOCKS = 2  # searched before a cluster could start


def recipe_of(features: StoredFeatures) -> Recipe:
    try:
        return features.followed()
    except Outdated as error:
        raise InputError(f"the store holds {error}; run texpipe extract to update it") from None


def describe_query(image: str, features: StoredFeatures, mask: str | None = None) -> Features:
    """The image as the stored rows were read and described."""
    recipe = recipe_of(features)
    with open_file(image, mask, recipe.decoding) as picture:
        return query_row(recipe, picture, among_objects=holds_objects(features))


def holds_objects(features: StoredFeatures) -> bool:
    return features.located.snapshot.options.regions is not None


def query_row(recipe: Recipe, picture: Picture, *, among_objects: bool) -> road.Row:
    """Among objects, a masked query is one too, so that a stored cell finds itself."""
    if among_objects and picture.mask:
        return road.row_of_masked_object(recipe, picture)
    return road.row_of(recipe, road.whole(picture, colour=recipe.descriptor.keeps_channels))


@dataclass
class Searcher:
    features: StoredFeatures
    k: int  # or all rows, if there are fewer
    metric: str
    gains: Features | None
    dispatcher: Dispatcher

    @classmethod
    def of(cls, features: StoredFeatures, k: int, metric: str | None, dispatcher: Dispatcher) -> Searcher:
        method = descriptor(features.recipe["spec"])
        check_metric(metric := metric or method.metric)
        gains = gains_of(method, metric, (part for _, part in features.parts()), len(features))
        dispatcher.checks.append(partial(Store.open, features.store.location))
        return cls(features, min(k, len(features)), metric, gains, dispatcher)

    def nearest(self, queries: Features) -> tuple[pa.Table, pa.Table]:
        """For each query in turn, `k` rows of the index with their `distance`; and those regions."""
        features, dispatcher = self.features, self.dispatcher
        asked = scaled(queries, self.gains), np.ones((1, len(queries)), bool)
        jobs = (
            (*asked, Standardised(part, self.gains), rows, np.ones((1, len(rows)), bool), self.k, self.metric)
            for rows, part in features.located.blocks(features.part_rows)
        )
        if (n_jobs := -(-len(features) // features.part_rows)) <= DRIVER_BLOCKS and len(queries) == 1:
            done: Iterable[Neighbours] = starmap(search_part, jobs)
        else:
            results = dispatcher.each(
                "the search", lambda job: dispatcher.submit(search_part, *job), jobs, n_jobs
            )
            done = (part for _, part in results)
        found = reduce(lambda best, more: merge([best, more]), done)
        regions, ranks = np.unique(found.rows.ravel(), return_inverse=True)
        held = [
            (index_of(piece, taken=QUERY_COLUMNS).take(own), piece.regions.select(COLUMNS).take(own))
            for _, piece, own in features.located.snapshot.holding(regions)
        ]
        index, places = (pa.concat_tables(tables).take(ranks) for tables in zip(*held, strict=True))
        return index.add_column(2, "distance", pa.array(found.distances.ravel())), places
