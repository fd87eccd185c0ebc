"""Nearest neighbours by measuring every pair in float64."""

import numpy as np


def distances(query, gallery, metric):
    x, y = np.asarray(query, np.float64), np.asarray(gallery, np.float64)
    if metric == "chi2":
        return 0.5 * ((x - y) ** 2 / np.where(x + y > 0, x + y, 1)).sum(axis=1)
    if metric == "l1":
        return np.abs(x - y).sum(axis=1)
    if metric == "l2":
        return np.sqrt(((x - y) ** 2).sum(axis=1))
    if metric == "hellinger":
        return np.sqrt(0.5 * ((np.sqrt(x) - np.sqrt(y)) ** 2).sum(axis=1))
    assert metric == "intersection"
    return (x - np.minimum(x, y)).sum(axis=1)


def nearest(queries, gallery, k, metric):
    matrix = np.array([distances(query, gallery, metric) for query in queries])
    indices = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(matrix, indices, axis=1)
