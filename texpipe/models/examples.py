"""What a classifier is told of its training rows, beside their features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers, Samples, Targets, renumbered
from texpipe.evaluation.statistics import Floats
from texpipe.evaluation.units import Chosen, dealt, pairs, straddling, strata_of, whole_groups


@dataclass(frozen=True, eq=False)
class Examples:
    targets: Targets
    n_classes: int  # 0 in a regression
    units: Integers  # numbered from 0. The rows of a unit are held out together
    testable: Chosen  # rows whose class, but none of whose twins, is left when their unit is held out

    @classmethod
    def of(cls, samples: Samples) -> Examples:
        """Units are groups, except in a class that has only one; and else sets of twins."""
        twins, units = renumbered(samples.twins), whole_groups(samples)
        lone = np.bincount(pairs(units, samples.labels)[1])[samples.labels] < 2
        units = renumbered(np.where(lone, -1 - twins, units))
        testable = strata_of(units, samples.labels)[1][units] & ~straddling(twins, units)
        return cls(samples.targets, len(samples.classes) if samples.values is None else 0, units, testable)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Integers) -> Examples:
        """Some rows. One that is taken several times, for its degraded copies, stays in one unit."""
        units = renumbered(self.units[rows])
        return replace(self, targets=self.targets[rows], units=units, testable=self.testable[rows])

    def folds(self, k: int) -> list[tuple[Integers, Integers]]:
        """The training rows and the testable held-out rows of up to `k` folds of whole units."""
        folds = dealt(self.units, self.targets if self.n_classes else np.zeros(len(self), int), k, 0)
        tests = [np.flatnonzero((folds == fold) & self.testable) for fold in range(k)]
        return [(np.flatnonzero(folds != fold), test) for fold, test in enumerate(tests) if len(test)]

    @cached_property
    def weights(self) -> Floats:
        """They average one, and every class has the same total."""
        if not self.n_classes:
            return np.ones(len(self))
        shares = 1 / np.bincount(self.targets)[self.targets]
        return np.asarray(shares / shares.mean())

    @cached_property
    def offset(self) -> NDArray[np.float64]:
        """The scores of a row that is like no example: none for any class, or the mean value."""
        return np.zeros(self.n_classes) if self.n_classes else self.targets.mean(keepdims=True)

    def wanted(self, rows: Integers | slice = slice(None)) -> Floats:
        """The ideal scores less the offset: one-hot, or a column of values."""
        if not self.n_classes:
            return np.asarray(self.targets[rows, None] - self.offset)
        return np.asarray(self.targets[rows, None] == np.arange(self.n_classes), float)
