"""Whether something other than texture, such as an image's size, gives its label away."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers

SKILL = 0.5  # of the way from chance to a perfect balanced accuracy
ONE_CLASS = 0.8  # the recall and the precision at which a single class is given away
SIGNIFICANCE = 1e-4


class Shortcut(NamedTuple):
    balanced_accuracy: float  # in percent, as is `chance`
    chance: float
    classes: Integers  # that it gives away
    general: bool  # whether it also serves the classes as a whole


def shortcut(columns: list[NDArray[Any]], labels: Integers, *, ordered: bool) -> Shortcut | None:
    """The best rule that looks a label up by these values alone, if it is good beyond doubt.

    Rows must be independent. Each is judged by the others in its cell, with every class weighed alike.
    """
    from scipy.special import bdtrc

    kept = np.bincount(labels)[labels] > 1
    classes, labels, sizes = np.unique(labels[kept], return_inverse=True, return_counts=True)
    if len(classes) < 2:
        return None
    tried = [_left_out(cells, labels, sizes) for cells in _cells([c[kept] for c in columns], sizes, ordered)]
    hits = np.array([np.bincount(labels, answers == labels) for answers in tried])
    answered = np.array([np.bincount(answers[answers >= 0], minlength=len(sizes)) for answers in tried])
    balanced, chance = float((hits / sizes).mean(axis=1).max()), 1 / len(sizes)
    # A small class makes the mean of recalls as uncertain as fewer rows would.
    effective = round(len(sizes) ** 2 / (1 / sizes).sum())
    general = balanced >= chance + SKILL * (1 - chance)
    general = general and bdtrc(round(balanced * effective) - 1, effective, chance) < SIGNIFICANCE
    luck = bdtrc(hits - 1, answered, sizes / len(labels)) * len(sizes)
    alone = ((hits >= ONE_CLASS * np.maximum(sizes, answered)) & (luck < SIGNIFICANCE)).any(axis=0)
    if not (general or alone.any()):
        return None
    return Shortcut(100 * balanced, 100 * chance, classes[alone], bool(general))


def _cells(columns: list[NDArray[Any]], sizes: Integers, ordered: bool) -> Iterator[Integers]:
    """Ways to sort the rows into cells: by exact value, and by ranges that hold equally many rows."""
    ranks = [np.searchsorted(np.sort(column), column) for column in columns]
    rows = int(sizes.sum())
    for steps in {rows, len(sizes), 2 * len(sizes), math.isqrt(rows), rows // 4 + 1} if ordered else {rows}:
        cells = sum(rank * steps // rows * rows**place for place, rank in enumerate(ranks))
        yield np.unique(cells, return_inverse=True)[1]


def _left_out(cells: Integers, labels: Integers, sizes: Integers) -> Integers:
    """For each row, the class with the largest share of itself in the row's cell, or -1 if it is alone."""
    codes, own, counts = np.unique(cells * len(sizes) + labels, return_inverse=True, return_counts=True)
    cell, label = np.divmod(codes, len(sizes))
    share = counts / sizes[label]
    order = np.lexsort((-share, cell))
    first = np.searchsorted(cell, cell)
    place = first + (order[first] == np.arange(len(codes)))  # of the best other class
    rival = order[np.minimum(place, len(codes) - 1)]
    contested = (place < len(codes)) & (cell[rival] == cell)
    wins = (counts - 1) / (sizes[label] - 1) > np.where(contested, share[rival], 0)
    answers: Integers = np.where(wins, label, np.where(contested, label[rival], -1))[own]
    return answers
