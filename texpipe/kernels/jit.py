"""The one decorator that compiles and caches kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile a function with numba; `options` are those of `numba.njit`."""
    return cast("Callable[[F], F]", numba.njit(cache=True, nogil=True, error_model="numpy", **options))
