"""Exact χ² search beside scikit-learn's kernel and argmin."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import additive_chi2_kernel
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, best_seconds, corpus
from texpipe import descriptor, nearest, read_image
from texpipe.evaluation.metrics import Matrix
from texpipe.evaluation.neighbours import Search

N_QUERIES, N_GALLERY = 2400, 4320
_PEER_SHARE = 24  # the peer's time is in proportion to its queries, so it gets one in so many


def measure() -> Iterator[Row]:
    noise = np.random.default_rng(0).random((N_QUERIES + N_GALLERY, 972), np.float32)
    yield _beside_kernel(
        "uniform noise, where nothing can be pruned", noise[:N_QUERIES], noise[N_QUERIES:], 10
    )
    if (outex := corpus("Outex_TC_00012")) is None:
        return
    # The test images of the two problems: the same surfaces under two lights.
    queries, gallery = (
        descriptor("jslqp").describe_many(read_image(outex / "images" / name) for name in names)
        for names in (
            (outex / "001" / "test.txt").read_text().split()[1::2][:N_QUERIES],
            (outex / "000" / "test.txt").read_text().split()[1::2],
        )
    )
    yield _beside_kernel("`jslqp` features of Outex", queries, gallery, 150)
    yield _beside_separate_searches(gallery)
    for metric, name in ("l1", "manhattan"), ("l2", "euclidean"):  # by that name it multiplies matrices
        yield _beside_argmin(metric, name, queries, gallery)


def _beside_kernel(what: str, queries: Matrix, gallery: Matrix, target: float) -> Row:
    some = queries[::_PEER_SHARE].copy()
    return Row(
        f"`nearest`, {len(queries):,} x {len(gallery):,}, {what}",
        f"scikit-learn additive_chi2_kernel + argmin, scaled up from {len(some)} queries",
        best_seconds(lambda: nearest(queries, gallery), rounds=3),
        best_seconds(lambda: additive_chi2_kernel(some, gallery).argmax(axis=1), rounds=2) * _PEER_SHARE,
        target,
    )


@threadpool_limits.wrap(1)
def _beside_argmin(metric: str, name: str, queries: Matrix, gallery: Matrix) -> Row:
    return Row(
        f"`nearest` by {metric}, {len(queries):,} x {len(gallery):,}, `jslqp` features of Outex",
        "scikit-learn pairwise_distances_argmin",
        best_seconds(lambda: nearest(queries, gallery, metric=metric), rounds=3),
        best_seconds(lambda: pairwise_distances_argmin(queries, gallery, metric=name), rounds=1),
    )


def _beside_separate_searches(features: Matrix) -> Row:
    member = np.random.default_rng(0).random((100, len(features))) < 0.5

    def together() -> None:
        search = Search(features, k=1, metric="chi2", wanted=~member)
        search.add(features, np.arange(len(features)), member)
        search.result()

    return Row(
        f"100 random halves of {len(features):,} `jslqp` features in one search",
        "`nearest` for each split",
        best_seconds(together, rounds=3),
        best_seconds(lambda: [nearest(features[~train], features[train]) for train in member], rounds=1),
    )
