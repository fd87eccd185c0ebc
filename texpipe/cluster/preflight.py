"""Checks that every worker must pass before it is given work."""

from collections.abc import Callable
from typing import Any, Literal

from texpipe.cluster.connect import Cluster
from texpipe.errors import TexpipeError
from texpipe.version import __version__


def check_workers(cluster: Cluster, tick: Callable[[], None], *checks: Callable[[], object]) -> None:
    """Fail, naming the worker, if one runs another texpipe version or raises in one of `checks`."""

    def version() -> str:  # nested, so that it is sent by value and runs where texpipe is absent
        try:
            from texpipe.version import __version__
        except ImportError:
            return "no texpipe"
        return f"texpipe {__version__}"

    def on_each(function: Callable[[], object], on_error: Literal["ignore", "return"]) -> Any:
        # A worker that is frozen, or that a check freezes, is dropped meanwhile, which ends the wait for it.
        return cluster.wait_for(lambda: cluster.client.run(function, on_error=on_error), tick)

    for address, found in on_each(version, "ignore").items():
        if found != f"texpipe {__version__}":
            raise TexpipeError(
                f"worker {address} has {found}, and the driver {__version__}; install the same on both"
            )
    for check in checks:
        for address, outcome in on_each(check, "return").items():
            if isinstance(outcome, TexpipeError):
                raise TexpipeError(f"worker {address} cannot take part: {outcome}")
