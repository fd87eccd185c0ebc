"""The features of co-occurrence matrices, however those were counted."""

import math

import numpy as np

from texpipe.kernels.jit import kernel
from texpipe.kernels.lanes import Array, callee

FEATURES = (
    *("joint_max", "joint_avg", "joint_var", "joint_entr", "diff_avg", "diff_var", "diff_entr"),
    *("sum_avg", "sum_var", "sum_entr", "energy", "contrast", "dissimilarity"),
    *("inv_diff", "inv_diff_norm", "inv_diff_mom", "inv_diff_mom_norm", "inv_var"),
    *("corr", "auto_corr", "clust_tend", "clust_shade", "clust_prom", "info_corr1", "info_corr2"),
)
_N_FEATURES = len(FEATURES)

# The entropy of counts c that sum to n is (n log n - Σ c log c) / n, and most counts are small.
_C_LOG_C = np.arange(4096) * np.log2(np.maximum(np.arange(4096), 1))
_NO_INFORMATION = 1e-12  # bits. Less is rounding, which a square root would magnify


@kernel()
def matrix_features(matrices: Array, count: int, symmetric: bool, out: Array) -> bool:
    """The `FEATURES` of the first `count` levels of each matrix of whole counts; false if all are empty.

    `out` has a row for each matrix, or one row for their mean. An empty matrix is left out of the mean, and
    takes it as its own row. `symmetric` adds each matrix to its transpose first.
    """
    if out.shape[1] != _N_FEATURES or len(out) not in (1, len(matrices)):
        raise ValueError("expected one row of features, or one for each matrix")
    if min(matrices.shape[1], matrices.shape[2]) < count:
        raise ValueError("the matrices must hold every level")
    rows, filled = np.empty((len(matrices), _N_FEATURES)), np.empty(len(matrices), np.bool_)
    cells, margins = np.empty((count * count + 1, 2), np.int64), np.empty((4, 2 * count), np.int64)
    mean, n_filled = np.zeros(_N_FEATURES), 0
    for m in range(len(matrices)):
        size = _occupied(matrices[m], count, symmetric, cells)
        filled[m] = size > 0
        if size:
            n_filled += 1
            _features(cells[:size], count, symmetric, margins, rows[m])
            for f in range(_N_FEATURES):
                mean[f] += rows[m, f]
    for m in range(len(out)):
        for f in range(_N_FEATURES):
            out[m, f] = rows[m, f] if len(out) > 1 and filled[m] else mean[f] / n_filled
    return n_filled > 0


@callee
def _occupied(matrix: Array, count: int, symmetric: bool, cells: Array) -> int:
    """List the place and count of each cell that is not zero; if `symmetric`, folded onto one triangle.

    Every cell is written and only these are kept, as a branch on a small region's cells is unpredictable.
    """
    size, one = np.uint64(0), np.uint64(1)
    for i in range(np.uint64(count)):
        if symmetric:
            cells[size, 0], cells[size, 1] = i << 16 | i, matrix[i, i]
            size += np.uint64(cells[size, 1] != 0)
        for j in range(i + one if symmetric else np.uint64(0), np.uint64(count)):
            pairs = np.int64(matrix[i, j] + matrix[j, i] if symmetric else matrix[i, j])
            cells[size, 0], cells[size, 1] = i << 16 | j, pairs
            size += np.uint64(pairs != 0)
    return np.int64(size)  # type: ignore[return-value]


@callee
def _features(cells: Array, count: int, symmetric: bool, margins: Array, out: Array) -> None:
    """All but three features follow from the counts by row, by column, by |i - j| and by i + j."""
    for kind in range(4):
        for k in range(2 * count):
            margins[kind, k] = 0
    by_row, by_column, by_difference, by_sum = margins[0], margins[1], margins[2], margins[3]
    n, largest, squares, logs = 0, 0.0, 0.0, 0.0
    for cell in range(len(cells)):
        i, j, pairs = cells[cell, 0] >> 16, cells[cell, 0] & 0xFFFF, cells[cell, 1]
        by_row[np.uint64(i)] += pairs
        by_column[np.uint64(j)] += pairs
        by_difference[np.uint64(abs(i - j))] += pairs
        by_sum[np.uint64(i + j)] += pairs
        share = pairs * (0.5 if symmetric and i != j else 1.0)  # a folded cell stands for two halves
        n, largest, squares, logs = (
            n + pairs,
            max(largest, share),
            squares + share * pairs,
            logs + _log(pairs),
        )
    joint_entropy = (_log(n) - logs + (n - by_difference[0] if symmetric else 0)) / n
    if symmetric:
        for k in range(count):
            by_row[k] += by_column[k]

    mean, variance, _, _, entropy = _summary(by_row[:count], 2 * n if symmetric else n)
    mean_j, variance_j, entropy_j = mean, variance, entropy
    if not symmetric:
        mean_j, variance_j, _, _, entropy_j = _summary(by_column[:count], n)
    difference, difference_variance, _, _, difference_entropy = _summary(by_difference[:count], n)
    total, total_variance, shade, prominence, total_entropy = _summary(by_sum, n)
    covariance = (total_variance - variance - variance_j) / 2
    information = entropy + entropy_j - joint_entropy
    information = information if information > _NO_INFORMATION else 0.0

    # IBSI numbers the levels from 1.
    out[0], out[1], out[2], out[3] = largest / n, mean + 1, variance, joint_entropy
    out[4], out[5], out[6] = difference, difference_variance, difference_entropy
    out[7], out[8], out[9] = total + 2, total_variance, total_entropy
    out[10], out[11], out[12] = squares / n / n, difference_variance + difference * difference, difference
    out[13], out[14], out[15], out[16], out[17] = _inverse_differences(by_difference[:count], n)
    out[18] = covariance / math.sqrt(variance * variance_j) if variance * variance_j > 0 else 1.0
    out[19] = covariance + (mean + 1) * (mean_j + 1)
    out[20], out[21], out[22] = total_variance, shade, prominence
    out[23] = -information / max(entropy, entropy_j) if information else 0.0
    out[24] = math.sqrt(1 - math.exp(-2 * information))


@callee
def _log(count: int) -> float:
    return _C_LOG_C[np.uint64(count)] if count < len(_C_LOG_C) else count * math.log2(count)


@kernel(_nrt=False, no_cpython_wrapper=True)
def _summary(counts: Array, n: int) -> tuple[float, float, float, float, float]:
    """The mean, the central moments 2 to 4 and the entropy of k, which occurs `counts[k]` of n times."""
    total = 0
    for k in range(counts.size):
        total += k * counts[k]
    mean, second, third, fourth, logs = total / n, 0.0, 0.0, 0.0, 0.0
    for k in range(counts.size):
        offset = k - mean
        term = counts[k] * offset * offset
        second += term
        third += term * offset
        fourth += term * offset * offset
        logs += _log(counts[k])
    return mean, second / n, third / n, fourth / n, (_log(n) - logs) / n


@kernel(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc"})
def _inverse_differences(counts: Array, n: int) -> tuple[float, float, float, float, float]:
    plain = normalised = moment = normalised_moment = variance = 0.0
    levels = float(counts.size)
    for k in range(counts.size):
        pairs, square = float(counts[k]), float(k) * k
        plain += pairs / (1.0 + k)
        normalised += pairs * levels / (levels + k)
        moment += pairs / (1 + square)
        normalised_moment += pairs * levels * levels / (levels * levels + square)
        variance += pairs / square if k else 0.0
    return plain / n, normalised / n, moment / n, normalised_moment / n, variance / n
