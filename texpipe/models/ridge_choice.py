"""Choosing a ridge by its error on held-out rows."""

from collections.abc import Callable

from texpipe.errors import InputError

RIDGES = [10.0**power for power in range(-4, 3)]
UNTESTED = 1e-3  # where no row can be held out
_FIRST = RIDGES.index(1e-2)
_GAIN = 1e-3  # the share by which a step must lower the error. Less is not worth another factorisation


def best_ridge[T](attempt: Callable[[float], tuple[float, T] | None], given: float | None) -> tuple[float, T]:
    """Walk along `RIDGES` while the error falls, which takes three attempts where a grid takes seven.

    `attempt(ridge)` gives the error and a result, or None if the system is too ill-conditioned to solve.
    """
    ridges, at = (RIDGES, _FIRST) if given is None else ([given], 0)
    while (best := attempt(ridges[at])) is None:
        if (at := at + 1) == len(ridges):
            raise InputError(f"ridge={ridges[-1]:g} is too small for these training rows; raise it")
    for step in -1, 1:
        start = at
        while 0 <= at + step < len(ridges):
            if (tried := attempt(ridges[at + step])) is None or tried[0] >= best[0] * (1 - _GAIN):
                break
            at, best = at + step, tried
        if at != start:
            break
    return ridges[at], best[1]
