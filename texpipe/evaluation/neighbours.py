"""Exact k nearest neighbours, in bounded memory."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.errors import InputError
from texpipe.evaluation.metrics import METRICS, FloatArray, bound_factors, check_metric

__all__ = ["METRICS", "Neighbours", "Search", "check_metric", "merge", "nearest"]

_BLOCK_ROWS = 8192
_BLOCK_VALUES = 2**23
_QUERIES_AT_ONCE = 256


class Neighbours(NamedTuple):
    """Both are (n_splits, n_queries, k), nearest first; where there is no neighbour, -1 and inf."""

    rows: NDArray[np.int64]
    distances: NDArray[np.float64]


def nearest(
    queries: ArrayLike, gallery: ArrayLike, k: int = 1, metric: str = "chi2"
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The indices of the `k` rows of `gallery` nearest to each row of `queries`, and their distances.

    Both results are (n_queries, k), nearest first, with ties going to the lower index. `metric` is chi2,
    l1, l2, hellinger or intersection. Distances are summed in float32 if that holds both inputs exactly,
    and otherwise in float64.
    """
    check_metric(metric)
    _check_k(k)
    queries, gallery = _matrix(queries, "queries"), _matrix(gallery, "gallery")
    if k > len(gallery):
        raise InputError(f"k={k}: the gallery has only {len(gallery)} rows")
    METRICS[metric].check(queries, "queries", np.arange(len(queries)))
    indices, distances = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
    for block in _blocks(*queries.shape):
        part = queries[block].astype(np.result_type(queries, gallery, np.float32), copy=False)
        search = Search(part, k=k, metric=metric, wanted=np.ones((1, len(part)), bool))
        search.add(gallery, np.arange(len(gallery)), np.ones((1, len(gallery)), bool))
        (indices[block],), (distances[block],) = search.result()
    return indices, distances


class Search:
    """The running k nearest rows for a block of queries, in several splits that share each distance.

    `wanted` is (n_splits, n_queries): which splits test each query. The result does not depend on how the
    gallery is cut or ordered.
    """

    def __init__(self, queries: ArrayLike, *, k: int, metric: str, wanted: NDArray[np.bool_]) -> None:
        check_metric(metric)
        _check_k(k)
        queries = _matrix(queries, "queries")
        self._metric = METRICS[metric]
        self._metric.check(queries, "queries", np.arange(len(queries)))
        if wanted.ndim != 2 or wanted.shape[1] != len(queries):
            raise InputError(f"wanted has shape {wanted.shape}: expected (n_splits, {len(queries)})")
        self._n_bins = queries.shape[1]
        self._dtype = np.float32 if np.can_cast(queries.dtype, np.float32) else np.float64
        self._tested = np.asarray(wanted.any(axis=0))
        self._wanted = np.ascontiguousarray(wanted[:, self._tested].T)
        self._queries = self._padded(queries if self._tested.all() else queries[self._tested])
        self._sums = np.full((*self._wanted.shape, k), np.inf, self._dtype)
        self._rows = np.full(self._sums.shape, -1, np.int64)

    def add(self, gallery: ArrayLike, rows: NDArray[np.int64], member: NDArray[np.bool_]) -> None:
        """Offer new gallery rows, numbered `rows`. `member` is (n_splits, n_gallery): where each trains."""
        gallery = _matrix(gallery, "gallery")
        if gallery.shape[1] != self._n_bins:
            raise InputError(
                f"the queries have {self._n_bins} bins and the gallery has {gallery.shape[1]}: "
                "describe both with the same descriptor"
            )
        expected = (self._wanted.shape[1], len(gallery))
        if member.shape != expected or rows.shape != expected[1:]:
            raise InputError(
                f"rows and member have shapes {rows.shape} and {member.shape}: "
                f"expected {expected[1:]} and {expected}"
            )
        useful = np.flatnonzero(member[self._wanted.any(axis=0)].any(axis=0))
        for block in _blocks(len(useful), self._n_bins):
            chosen = block if len(useful) == len(gallery) else useful[block]
            features, numbers = gallery[chosen], rows[chosen].astype(np.int64)
            self._metric.check(features, "gallery", numbers)
            self._add_block(self._padded(features), numbers, np.ascontiguousarray(member[:, chosen].T))

    def result(self) -> Neighbours:
        n_splits, k = self._rows.shape[1:]
        shape = (n_splits, len(self._tested), k)
        found = Neighbours(np.full(shape, -1, np.int64), np.full(shape, np.inf))
        rows, sums = _first(self._rows, self._sums, k)
        found.rows[:, self._tested] = rows.swapaxes(0, 1)
        found.distances[:, self._tested] = self._metric.finish(sums).swapaxes(0, 1)
        return found

    def _padded(self, features: FloatArray) -> FloatArray:
        from texpipe.kernels.distances import LANES

        padded = np.zeros((len(features), -(-self._n_bins // LANES) * LANES), self._dtype)
        padded[:, : self._n_bins] = features
        return np.sqrt(padded, out=padded) if self._metric.of_roots else padded

    def _add_block(self, gallery: FloatArray, rows: NDArray[np.int64], member: NDArray[np.bool_]) -> None:
        from texpipe.kernels.distances import TERMS
        from texpipe.kernels.neighbours import scan

        term = TERMS.index(self._metric.term)
        left, right = bound_factors(self._metric, self._queries, gallery)
        present = member.any(axis=0)
        # Enough rows to hold a few times k members of a typical split.
        n_likely = int(3 * self._rows.shape[2] / member[:, present].mean())
        for start in range(0, len(left), _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            bounds = left[part] @ right.T
            worst = np.where(self._wanted[part] & present, self._sums[part, :, 0], -np.inf)
            pairs = term, self._queries[part], gallery, rows, member, bounds
            heaps = worst, self._sums[part], self._rows[part]
            # The likeliest rows go first, and the distances that they set then dismiss most of the others.
            likely = _low_quantile(bounds, n_likely)
            scan(*pairs, np.full_like(likely, -np.inf), likely, *heaps)
            scan(*pairs, likely, worst.max(axis=1).astype(np.float32), *heaps)


def merge(parts: Sequence[Neighbours]) -> Neighbours:
    """The result of one search from those of the same queries in disjoint parts of the gallery."""
    rows = np.concatenate([part.rows for part in parts], axis=-1)
    distances = np.concatenate([part.distances for part in parts], axis=-1)
    return Neighbours(*_first(rows, distances, parts[0].rows.shape[-1]))


def _first(rows: NDArray[np.int64], distances: FloatArray, k: int) -> tuple[NDArray[np.int64], FloatArray]:
    if rows.shape[-1] == 1:
        return rows, distances
    order = np.lexsort((rows, distances))[..., :k]
    return np.take_along_axis(rows, order, -1), np.take_along_axis(distances, order, -1)


def _low_quantile(bounds: FloatArray, n: int) -> FloatArray:
    """For each row, a value that at least `n` of its entries (or all) do not exceed, and not many more."""
    width = max(256, 2 * n)
    if bounds.shape[1] >= 2 * width:
        whole = bounds.shape[1] // width * width
        bounds = bounds[:, :whole].reshape(len(bounds), -1, width).min(axis=1)
    rank = min(n, bounds.shape[1]) - 1
    return np.partition(bounds, rank, axis=1)[:, rank].copy()


def _blocks(n_rows: int, n_bins: int) -> list[slice]:
    size = max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // n_bins))
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _matrix(values: Any, what: str) -> FloatArray:
    try:
        matrix = np.asarray(values)
    except ValueError:
        raise InputError(f"{what}: expected rows of equal length, one for each image") from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{what} has type {matrix.dtype}: expected an array of real numbers")
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(
            f"{what} has shape {matrix.shape}: expected (n_images, n_bins); for one image, pass [vector]"
        )
    return matrix


def _check_k(k: int) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"k={k!r}: expected a whole number of neighbours, at least 1")
