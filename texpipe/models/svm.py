"""scikit-learn's support vector machines on the Gaussian kernel: each class against the rest."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from texpipe.errors import InputError
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples
from texpipe.models.gaussian import Reals
from texpipe.models.kernel_method import KernelMethod, Solution

_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Svm(KernelMethod):
    name = "svm"
    exact_rows = 10_000

    c: float = 10.0  # the cost of a training row inside the margin

    def __post_init__(self) -> None:
        if self.c <= 0:
            raise InputError(f"c={self.c:g}: expected a positive number, as in c=10")

    def solve(self, kernel: Reals, examples: Examples, *, hold_out: bool) -> Solution:
        if not find_spec("sklearn"):
            raise InputError('training svm needs scikit-learn; in the clone, run: pip install ".[sklearn]"')
        held_out = np.zeros((len(examples), len(examples.offset)))
        folds = examples.folds(_FOLDS) if hold_out else []
        for train, test in folds:
            weights, bias = self._machines(kernel[np.ix_(train, train)], examples.take(train))
            held_out[test] = kernel[np.ix_(test, train)] @ weights + bias
        return Solution(*self._machines(kernel, examples), held_out if folds else None, {})

    def _machines(self, given: Reals, examples: Examples) -> tuple[Floats, Floats]:
        """Weights and biases, scaled so that the margins lie at the ideal scores 0 and 1."""
        from sklearn.svm import SVC, SVR

        kernel, wanted = given.astype(float), examples.wanted()
        weights, bias = np.zeros_like(wanted), examples.offset.copy()
        for column, own in enumerate(wanted.T):
            if own.min() == own.max():
                bias[column] += own[0]
                continue
            if examples.n_classes:
                scale, shift = 0.5, 0.5
                machine = SVC(C=self.c, kernel="precomputed").fit(kernel, own, examples.weights)
            else:
                scale, shift = own.std(), 0.0
                machine = SVR(C=self.c, kernel="precomputed").fit(kernel, own / scale)
            weights[machine.support_, column] = scale * machine.dual_coef_[0]
            bias[column] += scale * machine.intercept_[0] + shift
        return weights, bias
