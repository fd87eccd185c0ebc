"""A scheduler and workers that answer only to holders of one run's key.

Loopback is open to every user of a machine, and whoever can reach Dask can run code through it.
"""

import ssl
from typing import Any

from distributed import Scheduler, Security, SpecCluster, Worker

from texpipe.cluster.tls import isolated

_HOST = "127.0.0.1"


class SharedKey(Security):
    """TLS 1.3 with a pre-shared key, by which each end proves itself to the other.

    Certificates would do too, but Python loads their keys only from files.
    """

    def __init__(self, key: bytes) -> None:
        super().__init__(require_encryption=True)  # type: ignore[no-untyped-call]
        self._key = key

    def get_connection_args(self, role: str) -> dict[str, Any]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it trusts no certificate, so only the key will do
        context.check_hostname = False
        context.set_psk_client_callback(lambda _hint: ("texpipe", self._key))
        return _arguments(context)

    def get_listen_args(self, role: str) -> dict[str, Any]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # it has no certificate to fall back on
        context.num_tickets = 0
        context.set_psk_server_callback(lambda _identity: self._key)
        return _arguments(context)


class _WithoutHttp:
    """Dask opens an HTTP port even with no dashboard and no routes, and has no setting against it."""

    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        pass


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


def start_scheduler(key: bytes) -> SpecCluster:
    security = SharedKey(key)
    options = {"host": _HOST, "port": 0, "protocol": "tls", "security": security, "dashboard": False}
    return SpecCluster(scheduler={"cls": _Scheduler, "options": options}, security=security)


async def run_worker(address: str, key: bytes) -> None:
    async with _Worker(address, nthreads=1, memory_limit=0, host=_HOST, security=SharedKey(key)) as worker:
        await worker.finished()


def _arguments(context: ssl.SSLContext) -> dict[str, Any]:
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    return isolated({"ssl_context": context, "require_encryption": True})
