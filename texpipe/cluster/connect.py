"""Reaching a Dask cluster: local, running elsewhere, or started on Slurm or Kubernetes."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from texpipe.cluster.local import LocalWorkers
from texpipe.cluster.options import ClusterOptions
from texpipe.cluster.settings import LOCAL_SETTINGS
from texpipe.errors import InputError, TexpipeError, TransientError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 120  # not for Slurm or Kubernetes, whose queues take as long as they take
MAX_LOCAL_WORKERS = 1024
PRIVATE_DASHBOARD = "127.0.0.1:0"  # Dask's own default listens on every interface


class SchedulerLost(TransientError):
    def __str__(self) -> str:
        return (
            "the connection to the Dask scheduler was lost; what was finished is kept, so run again to resume"
        )


class Cluster:
    """Connects on first use, so a run that finds nothing to do never waits for Dask."""

    def __init__(self, options: ClusterOptions, closing: ExitStack, client: Client | None) -> None:
        self.options = options
        self._closing = closing
        self._client = client
        self._lost = False
        self._local: LocalWorkers | None = None
        if options.workers is not None and options.workers < 1:
            raise InputError(f"workers={options.workers}: expected at least 1")
        if client is None and options.scheduler is None and options.kind == "local":
            self._local = LocalWorkers(self._local_count, _bytes(options.memory_limit))
            closing.callback(self._local.stop)

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._connect()
        elif self._lost and self.options.scheduler:  # a stage is being retried
            with suppress(TransientError):
                self._client, self._lost = self._connect(), False
            self.keep_alive()
        return self._client

    @contextmanager
    def watching(self) -> Iterator[None]:
        """For every call to Dask, which has a different exception for each moment of losing its scheduler."""
        try:
            yield
        except SchedulerLost:
            self._lost = True
            raise
        except TexpipeError:
            raise
        except Exception as error:
            from distributed.comm.core import CommClosedError

            # These two can arrive before the client has noticed, or after it has found a new scheduler.
            if not isinstance(error, CommClosedError | CancelledError) and not self._is_cut_off:
                raise
            self._lost = True
            raise SchedulerLost from None

    @property
    def size(self) -> int:
        """How many tasks can run at once."""
        return self._local_count if self._local else max(1, self._threads())

    def keep_alive(self) -> None:
        if self._local:
            self._local.keep_alive()
        if self._is_cut_off:
            raise SchedulerLost

    def wait_for_a_worker(self, tick: Callable[[], None]) -> None:
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        while not self._threads():
            if self.options.kind == "local" and time.monotonic() > deadline:
                raise TransientError(f"no worker joined the Dask scheduler within {FIRST_WORKER_SECONDS} s")
            self.keep_alive()
            tick()
            time.sleep(0.01 if self._local else 0.25)

    @property
    def is_local(self) -> bool:
        return self._local is not None

    @property
    def _is_cut_off(self) -> bool:
        if self._client is None:
            return False
        stream = self._client.scheduler_comm
        return self._client.status != "running" or stream is None or bool(stream.comm.closed())

    @property
    def _local_count(self) -> int:
        if self.options.workers is None:
            from dask.system import CPU_COUNT  # honours container and affinity limits

            return int(CPU_COUNT)
        if self.options.workers > MAX_LOCAL_WORKERS:
            raise InputError(
                f"workers={self.options.workers}: at most {MAX_LOCAL_WORKERS} run on one machine"
            )
        return self.options.workers

    def _threads(self) -> int:
        with self.watching():
            client = self.client
            self.keep_alive()  # or Dask would wait out its timeout for a scheduler that is known to be gone
            return sum(client.nthreads().values())

    def _close(self, client: Client) -> None:
        with self.watching():
            client.close()

    def _connect(self) -> Client:
        from distributed import Client

        # Dask logs a traceback for each fault that texpipe recovers from, or reports in its own words.
        for logger in map(logging.getLogger, ["distributed", "distributed.client", "asyncio"]):
            self._closing.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if self.options.scheduler is not None:
            joined = _join(self.options.scheduler, self.options)
            self._closing.callback(self._close, joined)
            return joined
        cluster = self._local_scheduler(self._local) if self._local else _launch(self.options)
        self._closing.enter_context(cluster)
        client: Client = self._closing.enter_context(Client(cluster, set_as_default=False))
        if self._local:
            self._closing.callback(self._local.stop)  # first: the scheduler would wait for busy workers
        return client

    def _local_scheduler(self, workers: LocalWorkers) -> Any:
        import dask

        from texpipe.cluster.private import start_scheduler

        with dask.config.set(LOCAL_SETTINGS):
            cluster = start_scheduler(workers.key)
        workers.attach(cluster.scheduler_address)
        return cluster


@contextmanager
def open_cluster(options: ClusterOptions, client: Client | None = None) -> Iterator[Cluster]:
    """The cluster that `options` describe, or that of an existing `client`, which is left open."""
    with ExitStack() as closing:
        yield Cluster(options, closing, client)


def _bytes(limit: str | None) -> int:
    if limit is None:
        return 0
    from dask.utils import parse_bytes

    try:
        size = parse_bytes(limit)
    except ValueError:
        size = 0
    if size < 400e6:
        raise InputError(f"memory limit {limit!r}: expected a size of at least 400MB, as in 1GB")
    return size


def _security(options: ClusterOptions) -> Any:
    from distributed import Security

    files = {
        "tls_ca_file": options.tls_ca,
        "tls_client_cert": options.tls_cert,
        "tls_client_key": options.tls_key,
    }
    given = {key: path for key, path in files.items() if path is not None}
    for path in given.values():
        if not os.path.isfile(path):
            raise InputError(f"the TLS file {path} does not exist")
    return Security(require_encryption=True, **given) if given else Security()


def _join(address: str, options: ClusterOptions) -> Client:
    from distributed import Client
    from distributed.comm.addressing import resolve_address

    security = _security(options)
    try:
        # Checked first: a Client that fails on these hangs for ten seconds when it is collected.
        if resolve_address(address).startswith("tls") and not security.tls_ca_file:
            raise ValueError("TLS needs tls_ca, tls_cert and tls_key in the catalog's cluster section")
        return Client(address, timeout=CONNECT_SECONDS, security=security, set_as_default=False)
    except OSError as error:
        cause = error.__cause__ or error
        raise TransientError(f"no Dask scheduler answers at {address}: {cause}") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot use the scheduler address {address!r}: {error}") from None


def _launch(options: ClusterOptions) -> Any:
    try:
        if options.kind == "slurm":
            from dask_jobqueue import SLURMCluster

            # One single-threaded process for each job, and TLS, since the scheduler faces the network.
            defaults = {"cores": 1, "memory": options.memory_limit or "2GB", "security": True}
            defaults["scheduler_options"] = {"dashboard_address": PRIVATE_DASHBOARD}
            defaults["shared_temp_directory"] = os.getcwd()  # the jobs read their certificates from here
            return SLURMCluster(n_workers=options.workers or 1, **defaults | dict(options.settings))
        from dask_kubernetes.operator import KubeCluster

        return KubeCluster(n_workers=options.workers or 1, **options.settings)
    except ModuleNotFoundError as error:
        raise InputError(
            f"a {options.kind} cluster needs texpipe's [{options.kind}] extra: {error}"
        ) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the {options.kind} cluster's settings: {error}") from None
    except (OSError, RuntimeError) as error:
        raise TexpipeError(f"the {options.kind} cluster did not start: {error}") from None
