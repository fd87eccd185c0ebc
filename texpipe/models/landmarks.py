"""Kernel ridge regression for many rows: only some landmarks carry weights (the Nyström method).

With C the kernel between the rows and the landmarks, and K that among the landmarks, the weights solve
(CᵀWC + λK) β = CᵀWY. Both sums add up over pieces of the rows, so workers form them. A tenth of the units
is summed apart: it chooses λ and gives held-out scores, and then joins the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from texpipe.evaluation.samples import Integers
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.gaussian import Centres, KernelMachine, Weighting, compared, widths_of
from texpipe.models.interface import (
    BLOCK_ROWS,
    FeatureTable,
    HeldOut,
    Learned,
    Scored,
    Spread,
    pieces,
    score_all,
)
from texpipe.models.ridge_choice import UNTESTED, best_ridge

LANDMARKS = 4096
TASK_ROWS = 16384  # a task's sums take 134 MB however few its rows are
_MOST_SCORED = 20_000  # of the held-out rows
_JITTER = 1e-3  # on K's diagonal, for landmarks that are copies of each other


@dataclass
class _Sums:
    squares: Floats  # CᵀWC; only its upper triangle is filled
    products: Floats  # CᵀWY
    energy: float  # the trace of YᵀWY

    @classmethod
    def zero(cls, landmarks: int, outputs: int) -> _Sums:
        return cls(np.zeros((landmarks, landmarks), order="F"), np.zeros((landmarks, outputs)), 0.0)

    def add(self, other: _Sums) -> None:
        self.squares += other.squares
        self.products += other.products
        self.energy += other.energy

    def error(self, weights: Floats) -> float:
        from scipy.linalg import blas

        return self.energy + float(
            np.sum(weights * (blas.dsymm(1, self.squares, weights) - 2 * self.products))
        )


def learn_from_landmarks(
    table: FeatureTable, examples: Examples, ridge: float | None, spread: Spread
) -> Learned:
    from scipy.linalg import lapack

    everything, rng = np.arange(len(table)), np.random.default_rng(0)
    kept, testable = next(iter(examples.folds(10)), (everything, everything[:0]))
    # A race in which the rows of rare classes run faster, so that each class gets its share of landmarks.
    rows = np.sort(kept[np.argsort(rng.exponential(size=len(kept)) / examples.weights[kept])[:LANDMARKS]])
    centres = Centres.of(table.take(rows))
    distances = replace(centres).distances()  # a copy, which takes what it prepares with it
    widths = widths_of(distances)
    penalty = compared(distances, widths).kernel
    del distances
    np.fill_diagonal(penalty, 1 + _JITTER)

    parts = pieces(kept, TASK_ROWS), pieces(np.setdiff1d(everything, kept), TASK_ROWS)
    jobs = [
        (table.take(part), examples.wanted(part), examples.weights[part], centres, widths)
        for part in (*parts[0], *parts[1])
    ]
    fitting, apart = (_Sums.zero(len(rows), len(examples.offset)) for _ in parts)
    for number, sums in spread(_sums, jobs):
        (fitting if number < len(parts[0]) else apart).add(sums)
        del sums

    def attempt(ridge: float) -> tuple[float, Floats] | None:
        system = np.multiply(penalty.T, ridge, dtype=float, order="F")
        system += fitting.squares
        _, weights, singular = lapack.dposv(system, fitting.products, overwrite_a=True)
        return None if singular else (apart.error(weights), weights)

    def machine(weights: Floats) -> KernelMachine:
        return KernelMachine(centres, rows, Weighting(widths, weights, examples.offset))

    ridge, weights = best_ridge(attempt, ridge or (None if len(testable) else UNTESTED))
    if not len(testable):
        return Learned(machine(weights), None, {"ridge": ridge})
    tested = pieces(testable[:: -(-len(testable) // _MOST_SCORED)], BLOCK_ROWS)
    found = dict(spread(score_all, [(machine(weights), table.take(part)) for part in tested]))
    held_out = HeldOut(np.concatenate(tested), Scored.joined([found[number] for number in sorted(found)]))
    fitting.add(apart)
    return Learned(machine(best_ridge(attempt, ridge)[1]), held_out, {"ridge": ridge})


def _sums(table: FeatureTable, wanted: Floats, weights: Floats, centres: Centres, widths: Floats) -> _Sums:
    from scipy.linalg import blas

    sums = _Sums.zero(len(centres.features[0]), wanted.shape[1])
    blocks: list[Integers] = pieces(np.arange(len(table)), BLOCK_ROWS)
    for block in blocks:
        roots = np.sqrt(weights[block, None])
        # In float64, because the system squares the kernel's condition number.
        kernel = compared(centres.distances(table.take(block).read()), widths).kernel * roots
        sums.squares = blas.dsyrk(1, kernel.T, 1, sums.squares, overwrite_c=True)
        sums.products += kernel.T @ (roots * wanted[block])
    sums.energy = float(weights @ np.vecdot(wanted, wanted))
    return sums
