"""Checks that every worker must pass before it is given work."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from texpipe.errors import TexpipeError
from texpipe.version import __version__

if TYPE_CHECKING:
    from distributed import Client


def check_workers(client: Client, *checks: Callable[[], object]) -> None:
    """Fail, naming the worker, if one runs another texpipe version or raises in one of `checks`."""

    def version() -> str:  # nested, so that it is sent by value and runs where texpipe is absent
        try:
            from texpipe.version import __version__
        except ImportError:
            return "no texpipe"
        return f"texpipe {__version__}"

    for address, found in client.run(version, on_error="ignore").items():
        if found != f"texpipe {__version__}":
            raise TexpipeError(
                f"worker {address} has {found}, and the driver {__version__}; install the same on both"
            )
    for check in checks:
        for address, outcome in client.run(check, on_error="return").items():
            if isinstance(outcome, TexpipeError):
                raise TexpipeError(f"worker {address} cannot take part: {outcome}")
