"""Co-occurrence and first-order features, pair by pair and formula by formula as IBSI defines them."""

import math
from fractions import Fraction

import numpy as np
from scipy import stats

STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}


def inner_percentiles(values, low=1, high=99):
    ordered, last = sorted(values.tolist()), len(values) - 1
    ends = ordered[math.ceil(Fraction(low * last, 100))], ordered[math.floor(Fraction(high * last, 100))]
    return ends if ends[0] < ends[1] else (ordered[0], ordered[-1])


def discretised(image, low, high, levels=None, width=None):
    """Levels from 1, in exact arithmetic, and how many there are."""
    low, high = Fraction(low), Fraction(high)
    count = levels or math.floor((high - low) / Fraction(width)) + 1
    step = Fraction(width or (high - low) / count)

    def level(value):
        return min(max(math.floor((Fraction(value) - low) / step) + 1, 1), count) if step else 1

    return np.reshape([level(value) for value in image.ravel().tolist()], image.shape), count


def matrix(levels, valid, count, distance, angle):
    counts, (down, right) = np.zeros((count, count)), STEPS[angle]
    for row, column in zip(*np.nonzero(valid), strict=True):
        other = row + distance * down, column + distance * right
        if 0 <= other[0] < valid.shape[0] and 0 <= other[1] < valid.shape[1] and valid[other]:
            counts[levels[row, column] - 1, levels[other] - 1] += 1
    return counts


def entropy(p):
    return -sum(each * math.log2(each) for each in np.ravel(p) if each)


def features(counts):
    p, n = counts / counts.sum(), len(counts)
    i, j = np.mgrid[1 : n + 1, 1 : n + 1]
    p_i, p_j = p.sum(axis=1, keepdims=True), p.sum(axis=0, keepdims=True)
    mu_i, mu_j = (i * p).sum(), (j * p).sum()
    var_i, var_j = ((i - mu_i) ** 2 * p).sum(), ((j - mu_j) ** 2 * p).sum()
    k_diff, k_sum = np.arange(n), np.arange(2, 2 * n + 1)
    p_diff = np.array([p[abs(i - j) == k].sum() for k in k_diff])
    p_sum = np.array([p[i + j == k].sum() for k in k_sum])
    hxy, hx = entropy(p), max(entropy(p_i), entropy(p_j))
    hxy1, hxy2 = -(p[p > 0] * np.log2((p_i * p_j)[p > 0])).sum(), entropy(p_i * p_j)
    flat = min(var_i, var_j) < 1e-20
    return {
        "joint_max": p.max(),
        "joint_avg": mu_i,
        "joint_var": var_i,
        "joint_entr": hxy,
        "diff_avg": k_diff @ p_diff,
        "diff_var": (k_diff - k_diff @ p_diff) ** 2 @ p_diff,
        "diff_entr": entropy(p_diff),
        "sum_avg": k_sum @ p_sum,
        "sum_var": (k_sum - k_sum @ p_sum) ** 2 @ p_sum,
        "sum_entr": entropy(p_sum),
        "energy": (p**2).sum(),
        "contrast": ((i - j) ** 2 * p).sum(),
        "dissimilarity": (abs(i - j) * p).sum(),
        "inv_diff": (p / (1 + abs(i - j))).sum(),
        "inv_diff_norm": (p / (1 + abs(i - j) / n)).sum(),
        "inv_diff_mom": (p / (1 + (i - j) ** 2)).sum(),
        "inv_diff_mom_norm": (p / (1 + (i - j) ** 2 / n**2)).sum(),
        "inv_var": (p[i != j] / (i - j)[i != j] ** 2).sum(),
        "corr": 1 if flat else ((i - mu_i) * (j - mu_j) * p).sum() / math.sqrt(var_i * var_j),
        "auto_corr": (i * j * p).sum(),
        "clust_tend": ((i + j - mu_i - mu_j) ** 2 * p).sum(),
        "clust_shade": ((i + j - mu_i - mu_j) ** 3 * p).sum(),
        "clust_prom": ((i + j - mu_i - mu_j) ** 4 * p).sum(),
        "info_corr1": 0 if flat else (hxy - hxy1) / hx,
        "info_corr2": math.sqrt(max(1 - math.exp(-2 * (hxy2 - hxy)), 0)),
    }


def glcm(levels, valid, count, distance, symmetric):
    """The features by angle, and their "mean", which also stands for an angle without pairs."""
    matrices = {angle: matrix(levels, valid, count, distance, angle) for angle in STEPS}
    found = {angle: features(m + m.T if symmetric else m) for angle, m in matrices.items() if m.any()}
    if not found:
        return None
    mean = {name: np.mean([each[name] for each in found.values()]) for name in next(iter(found.values()))}
    return dict.fromkeys([*STEPS, "mean"], mean) | found


def intensity(values, levels):
    values, shares = values.astype(float), np.bincount(levels) / len(levels)
    varies = values.min() < values.max()
    return {
        "mean": values.mean(),
        "std": values.std(),
        "var": values.var(),
        "skew": stats.skew(values) if varies else 0,
        "kurt": stats.kurtosis(values) if varies else 0,
        "rms": np.sqrt(np.mean(values**2)),
        "min": values.min(),
        **{f"p{percent}": np.percentile(values, percent) for percent in (1, 10, 25, 75, 90, 99)},
        "median": np.median(values),
        "max": values.max(),
        "range": np.ptp(values),
        "iqr": stats.iqr(values),
        "entropy": stats.entropy(shares, base=2),
        "uniformity": (shares**2).sum(),
    }
