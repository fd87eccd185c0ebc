"""Kernel ridge regression, on one-hot labels or on numbers.

The weights are α = A⁻¹Y with A = K + λW⁻¹, where W gives every class the same total weight. Without the
rows g of a unit, the residuals of those rows would be ((A⁻¹)_gg)⁻¹ α_g, so one factorisation holds out
every unit in turn.
"""

from dataclasses import dataclass

import numpy as np

from texpipe.errors import InputError
from texpipe.evaluation.samples import Integers
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.gaussian import Reals
from texpipe.models.interface import FeatureTable, Learned, Spread, here
from texpipe.models.kernel_method import KernelMethod, Solution
from texpipe.models.landmarks import learn_from_landmarks
from texpipe.models.ridge_choice import UNTESTED, best_ridge

_LEAST_DIAGONAL = 1e-5  # the kernel's own rounding errors must not outweigh the ridge of a rare class


@dataclass(frozen=True, kw_only=True)
class KernelRidge(KernelMethod):
    name = "kernel"
    exact_rows = 5000

    ridge: float | None = None  # by default chosen from the training rows

    def __post_init__(self) -> None:
        if self.ridge is not None and self.ridge <= 0:
            raise InputError(f"ridge={self.ridge:g}: expected a positive number, as in ridge=0.01")

    def learn(self, table: FeatureTable, examples: Examples, spread: Spread = here) -> Learned:
        if len(table) > self.exact_rows:
            return learn_from_landmarks(table, examples, self.ridge, spread)
        return super().learn(table, examples, spread)

    def solve(self, kernel: Reals, examples: Examples, *, hold_out: bool) -> Solution:
        from scipy.linalg import lapack

        wanted, testable = examples.wanted(), bool(examples.testable.any())
        blocks = _by_size(examples) if hold_out or self.ridge is None else []
        system = np.empty(kernel.shape, order="F")

        def attempt(ridge: float) -> tuple[float, tuple[Floats, Floats]] | None:
            system[...] = kernel.T
            np.fill_diagonal(system, 1 + np.maximum(ridge / examples.weights, min(ridge, _LEAST_DIAGONAL)))
            factor, singular = lapack.dpotrf(system, lower=True, overwrite_a=True)
            if singular:
                return None
            weights, residuals = lapack.dpotrs(factor, wanted, lower=True)[0], np.zeros_like(wanted)
            if blocks:
                roots = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T  # A⁻¹ = roots @ roots.T
                for units in blocks:
                    own = roots[units, units.min() :]  # the rest of these rows is zero
                    residuals[units] = np.linalg.solve(own @ own.mT, weights[units])
            error = (examples.weights * examples.testable) @ np.vecdot(residuals, residuals)
            return float(error), (weights, residuals)

        ridge, (weights, residuals) = best_ridge(attempt, self.ridge or (None if testable else UNTESTED))
        held_out = wanted - residuals + examples.offset if blocks else None
        return Solution(weights, examples.offset, held_out, {"ridge": ridge})


def _by_size(examples: Examples, most_rows: int = 512) -> list[Integers]:
    """The rows of the units with a testable row, as arrays (n_units, size) that are each solved at once."""
    order = np.argsort(examples.units, kind="stable")
    sizes = np.bincount(examples.units)
    starts, tested = np.cumsum(sizes) - sizes, np.bincount(examples.units, examples.testable) > 0
    blocks = []
    for size in np.unique(sizes[tested]).tolist():
        units = order[starts[tested & (sizes == size), None] + np.arange(size)]
        blocks += np.array_split(units, min(len(units), -(-units.size // most_rows)))
    return blocks
