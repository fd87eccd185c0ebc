"""TLS connections that do not fail each other.

When a write meets a closed connection, Python 3.14 leaves that error in OpenSSL's queue for the thread. The
next read there that has to wait, on any connection, then raises it. So a worker's death could cut off the
other workers, and the driver from its own scheduler.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Security

_SCRATCH = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _clearing(method: Callable[..., Any]) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                with suppress(ssl.SSLError):
                    _SCRATCH.set_ciphers(
                        ""
                    )  # Python has no call for it, but empties the queue when this fails
            raise

    return call


class _Socket(ssl.SSLSocket):
    send = _clearing(ssl.SSLSocket.send)
    read = _clearing(ssl.SSLSocket.read)
    do_handshake = _clearing(ssl.SSLSocket.do_handshake)


def isolated(arguments: dict[str, Any]) -> dict[str, Any]:
    """Dask's arguments for a connection or a listener, with sockets that leave no error behind."""
    if context := arguments["ssl_context"]:
        context.sslsocket_class = _Socket
    return arguments


class Certificates(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return isolated(super().get_connection_args(role))  # type: ignore[no-untyped-call]

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return isolated(super().get_listen_args(role))  # type: ignore[no-untyped-call]
