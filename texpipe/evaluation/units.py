"""Units: sets of rows that are not independent, and so are held out together."""

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers, Samples, renumbered

Chosen = NDArray[np.bool_]

# If more rows than this have a twin in another group, such groups become one. A few strays must not do that.
_MOST_STRAYS = 0.1


def whole_groups(samples: Samples) -> Integers:
    """For each row, its group, or failing that its set of twins."""
    twins = renumbered(samples.twins)
    if samples.groups is None:
        return twins
    units = renumbered(np.where(samples.groups < 0, -1 - twins, samples.groups))
    if straddling(twins, units).mean() <= _MOST_STRAYS:
        return units
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(units), bool), (units, twins + len(units))), shape=(2 * len(units),) * 2)
    merged = renumbered(connected_components(links, directed=False)[1][units])
    return merged if merged.any() else units


def straddling(sets: Integers, values: Integers) -> Chosen:
    """Which rows are in a set that has more than one of the values. Sets are numbered below their rows."""
    some = np.empty(len(sets), values.dtype)
    some[sets] = values
    mixed: Chosen = np.bincount(sets, values != some[sets])[sets] > 0
    return mixed


def pairs(units: Integers, labels: Integers) -> tuple[Integers, Integers]:
    """Each (unit, class) that occurs, sorted by unit."""
    n_classes = int(labels.max(initial=0)) + 1
    return np.divmod(np.unique(units.astype(np.int64) * n_classes + labels), n_classes)


def strata_of(units: Integers, labels: Integers) -> tuple[Integers, Chosen]:
    """For each unit, the rarest class in it, and whether that class is in another unit too."""
    unit, label = pairs(units, labels)
    n_units = np.bincount(label)
    order = np.lexsort((n_units[label], unit))
    strata = label[order][np.flatnonzero(np.diff(unit, prepend=-1))]
    return strata, n_units[strata] > 1


def dealt(units: Integers, labels: Integers, k: int, seed: int) -> Integers:
    """Each row's fold, or -1 if its unit is the only one of some class, and so must always train."""
    strata, testable = strata_of(units, labels)
    # Dealt like cards, class by class and largest first, every fold gets its share of every class.
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), -np.bincount(units), strata))
    folds = np.full(len(strata), -1)
    folds[order[testable[order]]] = np.arange(testable.sum()) % k
    return folds[units]
