"""What classifiers that weigh the Gaussian kernel share. They differ in how they find the weights."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from texpipe.errors import InputError
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.gaussian import (
    Centres,
    Distances,
    KernelMachine,
    Reals,
    Weighting,
    compared,
    scored,
    widths_of,
)
from texpipe.models.interface import Arrays, Classifier, FeatureTable, HeldOut, Learned, Spread, here


class Solution(NamedTuple):
    weights: Floats
    bias: Floats
    held_out: Floats | None  # each row's scores without its unit, where it is testable
    chosen: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class KernelMethod(Classifier):
    exact_rows: ClassVar[int]  # the most training rows whose whole kernel it takes

    @abstractmethod
    def solve(self, kernel: Reals, examples: Examples, *, hold_out: bool) -> Solution:
        """Unless asked to `hold_out`, a method need not score its own training rows."""

    def weigh(self, distances: Distances, examples: Examples) -> Weighting:
        """All that testing needs, from the distances between the training rows."""
        widths = widths_of(distances)
        solution = self.solve(compared(distances, widths).kernel, examples, hold_out=False)
        return Weighting(widths, solution.weights, solution.bias)

    def learn(self, table: FeatureTable, examples: Examples, spread: Spread = here) -> Learned:
        if len(table) > self.exact_rows:
            raise InputError(
                f"{self.name} takes at most {self.exact_rows:,} training rows, and there are {len(table):,}; "
                "use --classifier kernel"
            )
        centres, rows = Centres.of(table), np.arange(len(table))
        distances = centres.distances()
        widths = widths_of(distances)
        kernel, squares = compared(distances, widths)
        del distances
        solution, held_out = self.solve(kernel, examples, hold_out=True), None
        if solution.held_out is not None:
            squares[examples.units[:, None] == examples.units] = np.inf
            tested = np.flatnonzero(examples.testable)
            found = scored(solution.held_out[tested], squares[tested], rows, classes=bool(examples.n_classes))
            held_out = HeldOut(tested, found)
        machine = KernelMachine(centres, rows, Weighting(widths, solution.weights, solution.bias))
        return Learned(machine, held_out, solution.chosen)

    def restore(self, arrays: Arrays) -> KernelMachine:
        return KernelMachine.restore(arrays)
