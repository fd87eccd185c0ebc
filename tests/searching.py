"""One query, as `texpipe search` runs it."""

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.search.run import Searcher


def search(query, features, k, metric, cluster, monitor):
    return Searcher.of(features, k, metric, Dispatcher(cluster, monitor)).nearest(query[None])[0]
