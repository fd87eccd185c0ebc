import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import neighbours as reference
from texpipe import InputError, nearest
from texpipe.evaluation.metrics import bound_factors
from texpipe.evaluation.neighbours import METRICS, Search, merge

metrics = st.sampled_from(sorted(METRICS))
seeds = st.integers(0, 2**32 - 1)


def histograms(rng, n, n_bins, spread=0.2):
    """Clustered and sparse, like real features."""
    centres = np.random.default_rng(0).gamma(0.5, size=(12, n_bins))
    values = centres[rng.integers(12, size=n)] * rng.lognormal(0, spread, (n, n_bins))
    values = np.where(values < 0.02, 0, values) + 1e-3 * (np.arange(n_bins) == 0)
    return (values / values.sum(axis=1, keepdims=True)).astype(np.float32)


@given(seeds, metrics, st.integers(1, 70), st.integers(1, 700), st.integers(1, 40))
def test_neighbours_equal_brute_force(seed, metric, n_bins, n_gallery, k):
    rng = np.random.default_rng(seed)
    queries, gallery, k = rng.random((9, n_bins)), rng.random((n_gallery, n_bins)) + 0.01, min(k, n_gallery)
    indices, distances = nearest(queries, gallery, k, metric)
    expected_indices, expected = reference.nearest(queries, gallery, k, metric)
    np.testing.assert_array_equal(indices, expected_indices)
    np.testing.assert_allclose(distances, expected, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("metric", METRICS)
def test_projected_bounds_lose_no_neighbour(metric):
    rng = np.random.default_rng(1)
    queries, gallery = histograms(rng, 520, 200), histograms(rng, 900, 200)
    indices, distances = nearest(queries, gallery, 3, metric)
    expected_indices, expected = reference.nearest(queries[::5], gallery, 3, metric)
    np.testing.assert_array_equal(indices[::5], expected_indices)
    np.testing.assert_allclose(distances[::5], expected, rtol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [1e-30, 1, 1e14])
@pytest.mark.parametrize("n", [40, 512])
def test_bounds_stay_below_the_distances_of_nearly_equal_rows(metric, scale, n):
    rng = np.random.default_rng(2)
    rows = histograms(rng, n, 208, spread=1e-6) * np.float32(scale)
    rule = METRICS[metric]
    prepared = np.sqrt(rows) if rule.of_roots else rows
    left, right = bound_factors(rule, prepared, prepared)
    bounds = rule.finish(np.maximum(left[:20] @ right.T, 0))
    indices, distances = nearest(rows[:20], rows, n, metric)
    assert (np.take_along_axis(bounds, indices, axis=1) <= distances).all()


def test_bounds_dismiss_most_pairs_of_clustered_histograms():
    rng = np.random.default_rng(3)
    queries, gallery = histograms(rng, 600, 320), histograms(rng, 600, 320)
    left, right = bound_factors(METRICS["chi2"], queries, gallery)
    assert (left @ right.T / 2 <= nearest(queries, gallery)[1]).mean() < 0.1


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_negative_features_are_measured_by_l1_and_l2(metric):
    rng = np.random.default_rng(4)
    queries, gallery = rng.normal(size=(30, 5)), rng.normal(size=(800, 5))
    expected = reference.nearest(queries, gallery, 2, metric)[0]
    np.testing.assert_array_equal(nearest(queries, gallery, 2, metric)[0], expected)


@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_lower_row(metric):
    gallery = np.tile(np.eye(3, dtype=np.float32), (3000, 1))
    indices, distances = nearest([[0, 1, 0]], gallery, 4, metric)
    assert indices.tolist() == [[1, 4, 7, 10]]
    assert not distances.any()


@given(seeds, metrics, st.integers(1, 6), st.integers(1, 5))
def test_splits_share_a_search_however_the_gallery_is_cut(seed, metric, k, n_parts):
    rng = np.random.default_rng(seed)
    queries = histograms(rng, 25, 30)
    gallery = histograms(rng, 60, 30)[rng.integers(60, size=200)]
    wanted, member = rng.random((4, 25)) < 0.5, rng.random((4, 200)) < [[0.01], [0.1], [0.5], [0]]
    searches = [Search(queries, k=k, metric=metric, wanted=wanted) for _ in range(n_parts)]
    for rows in np.array_split(rng.permutation(200), 7):
        searches[rng.integers(n_parts)].add(gallery[rows], rows, member[:, rows])
    found = merge([search.result() for search in searches])
    rows, distances = np.full((4, 25, k), -1), np.full((4, 25, k), np.inf)
    for split, train in enumerate(map(np.flatnonzero, member)):
        if n := min(k, len(train)):
            indices, measured = nearest(queries[wanted[split]], gallery[train], n, metric)
            rows[split, wanted[split], :n], distances[split, wanted[split], :n] = train[indices], measured
    np.testing.assert_array_equal(found.rows, rows)
    np.testing.assert_array_equal(found.distances, distances)


def test_memory_does_not_grow_with_the_number_of_pairs():
    rows = np.random.default_rng(5).random((12_000, 3), np.float32)
    nearest(rows[:2], rows)
    tracemalloc.start()
    indices, _ = nearest(rows, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(indices[:, 0], np.arange(len(rows)))
    assert peak < 40e6


def test_counts_strided_and_read_only_arrays_are_accepted():
    counts = np.random.default_rng(6).integers(0, 255, (40, 60), np.uint8)
    counts.flags.writeable = False
    queries, gallery = counts[:10, ::2], np.asfortranarray(counts[10:, ::2])
    np.testing.assert_array_equal(
        nearest(queries, gallery)[0], reference.nearest(queries, gallery, 1, "chi2")[0]
    )


def test_no_queries_give_no_rows():
    assert nearest(np.empty((0, 4)), np.ones((3, 4)), 2)[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("queries", "gallery", "options", "message"),
    [
        ([[1, np.nan]], [[1, 1]], {}, r"queries\[0, 1\] is nan: features must be finite"),
        ([[1, 1]], [[1, 1], [np.inf, 1]], {"metric": "l2"}, r"gallery\[1, 0\] is inf"),
        ([[1, 1]], [[1, -2]], {}, r"gallery\[0, 1\] is -2: chi2 needs features that are not negative"),
        ([[1e30, 1]], [[1, 1]], {}, "rescale"),
        ([1, 1], [[1, 1]], {}, r"queries has shape \(2,\)"),
        ([[1, 1], [1]], [[1, 1]], {}, "rows of equal length"),
        ([["a"]], [[1]], {}, "real numbers"),
        ([[1, 1]], [[1, 1, 1]], {}, "2 bins and the gallery has 3"),
        ([[1, 1]], [[1, 1]], {"k": 10**12}, "the gallery has only 1 rows"),
        ([[1, 1]], [[1, 1]], {"k": 0}, "at least 1"),
        ([[1, 1]], [[1, 1]], {"k": 1.5}, "whole number"),
        ([[1, 1]], [[1, 1]], {"metric": "chi"}, "did you mean 'chi2'"),
    ],
)
def test_bad_input_is_explained(queries, gallery, options, message):
    with pytest.raises(InputError, match=message):
        nearest(queries, gallery, **options)
