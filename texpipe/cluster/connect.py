"""Reaching a Dask cluster: local, running elsewhere, or started on Slurm or Kubernetes."""

import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from texpipe.cluster.local import LocalWorkers
from texpipe.cluster.options import ClusterOptions
from texpipe.cluster.roll_call import RollCall, ask, begin
from texpipe.cluster.settings import LOCAL_SETTINGS, SHORT_LOGS, scheduler_settings
from texpipe.errors import InputError, TexpipeError, TransientError

if TYPE_CHECKING:
    from distributed import Client

    from texpipe.cluster.slurm import SlurmJobs

CONNECT_SECONDS = 5
POLL_SECONDS = 0.2
MAX_LOCAL_WORKERS = 1024


class SchedulerLost(TransientError):
    def __str__(self) -> str:
        return (
            "the connection to the Dask scheduler was lost; what was finished is kept, so run again to resume"
        )


class Cluster:
    """Connects on first use, so a run that finds nothing to do never waits for Dask."""

    def __init__(self, options: ClusterOptions, closing: ExitStack, client: Client | None) -> None:
        self.options = options
        self.timeouts = options.timeouts
        self._closing = closing
        self._client = client
        self._lost = False
        self._local: LocalWorkers | None = None
        self._jobs: SlurmJobs | None = None
        self._roll = RollCall(self.timeouts)
        self._deserted: float | None = None  # since when there has been no worker
        if options.workers is not None and options.workers < 1:
            raise InputError(f"workers={options.workers}: expected at least 1")
        if client is None and options.scheduler is None and options.kind == "local":
            self._local = LocalWorkers(self._local_count, options.memory_bytes, self.timeouts)
            closing.callback(self._local.stop)

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._connect()
        elif self._lost and self.options.scheduler:  # a stage is being retried
            with suppress(TransientError):
                self._client, self._lost = self._connect(), False
            self._check_connection()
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
        """Call this while waiting. It replaces what has died, and raises when the wait is in vain."""
        self._check_connection()
        if self._local:
            self._local.keep_alive()
        elif self._client is not None:
            with self._answering():
                if not self._roll.take(self._client):
                    return
            if self._jobs:
                self._jobs.keep_alive(self._roll.names)
            self._check_attendance(bool(self._roll.names))

    def wait_for[T](self, request: Callable[[], Awaitable[T]], tick: Callable[[], None]) -> T:
        """Make a call to Dask that takes as long as a worker or a transfer does, keeping watch meanwhile."""
        answer = begin(self.client, request)
        try:
            while True:
                with suppress(TimeoutError):
                    answer.exception(POLL_SECONDS)
                    break
                tick()
                self.keep_alive()
            return answer.result()
        finally:
            answer.cancel()

    def made_progress(self) -> None:
        self._deserted = None
        if self._jobs:
            self._jobs.made_progress()

    def wait_for_a_worker(self, tick: Callable[[], None]) -> None:
        while not self._threads():
            self._check_attendance(False)
            self.keep_alive()
            tick()
            time.sleep(0.01 if self._local else 0.25)
        self._deserted = None

    def _check_attendance(self, any_worker: bool) -> None:
        now = time.monotonic()
        self._deserted = None if any_worker else self._deserted or now
        if self._deserted and now > self._deserted + self.timeouts.queue:
            self._deserted = None  # for a stage that is retried
            raise TransientError(
                f"no worker joined the Dask scheduler within {self.timeouts.queue:g} s; "
                "to wait longer, set cluster.queue_timeout in the catalog"
            )

    def _check_connection(self) -> None:
        if self._is_cut_off:
            raise SchedulerLost

    @contextmanager
    def _answering(self) -> Iterator[None]:
        with self.watching():
            try:
                yield
            except TimeoutError:
                raise SchedulerLost from None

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
        client = self.client
        with self._answering():
            self._check_connection()  # or Dask would wait out its timeout for a scheduler that is gone
            # A scheduler in this process is slow only when the process is.
            seconds = self.timeouts.queue if self._local else self.timeouts.stall
            threads: dict[str, int] = ask(client, seconds, "ncores")
            return sum(threads.values())

    def _close(self, client: Client) -> None:
        with self.watching(), suppress(TimeoutError):
            client.close(timeout=CONNECT_SECONDS)

    def _connect(self) -> Client:
        import dask
        from distributed import Client

        self._closing.enter_context(dask.config.set(SHORT_LOGS))  # it is read whenever a worker joins
        # Dask logs a traceback for each fault that texpipe recovers from, or reports in its own words.
        for logger in map(
            logging.getLogger, ["distributed", "distributed.client", "asyncio", "tornado.application"]
        ):
            self._closing.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if self.options.scheduler is not None:
            joined = _join(self.options.scheduler, self.options)
            self._closing.callback(self._close, joined)
            return joined
        cluster = self._local_scheduler(self._local) if self._local else self._launch()
        self._closing.enter_context(cluster)
        client: Client = self._closing.enter_context(Client(cluster, set_as_default=False))
        if self._local:
            self._closing.callback(self._local.stop)  # first: the scheduler would wait for busy workers
        if self._jobs:
            self._closing.callback(self._jobs.stop)
            self._jobs.start()
        return client

    def _launch(self) -> Any:
        kind = self.options.kind
        try:
            if kind == "slurm":
                from texpipe.cluster.slurm import SlurmJobs

                self._jobs = SlurmJobs(self.options)
                return self._jobs.cluster
            from texpipe.cluster.kubernetes import start_pods

            return start_pods(self.options)
        except TexpipeError:
            raise
        except ModuleNotFoundError as error:
            raise InputError(f"a {kind} cluster needs texpipe's [{kind}] extra: {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"the {kind} cluster's settings: {error}") from None
        except Exception as error:  # Kubernetes's clients have many of their own
            raise TexpipeError(f"the {kind} cluster did not start: {error}") from None

    def _local_scheduler(self, workers: LocalWorkers) -> Any:
        import dask

        from texpipe.cluster.private import start_scheduler

        with dask.config.set(LOCAL_SETTINGS | scheduler_settings(self.timeouts)):
            cluster = start_scheduler(workers.key)
        workers.attach(cluster.scheduler_address)
        return cluster


@contextmanager
def open_cluster(options: ClusterOptions, client: Client | None = None) -> Iterator[Cluster]:
    """The cluster that `options` describe, or that of an existing `client`, which is left open."""
    with ExitStack() as closing:
        yield Cluster(options, closing, client)


def _security(options: ClusterOptions) -> Any:
    from texpipe.cluster.tls import Certificates

    files = {
        "tls_ca_file": options.tls_ca,
        "tls_client_cert": options.tls_cert,
        "tls_client_key": options.tls_key,
    }
    given = {key: path for key, path in files.items() if path is not None}
    for path in given.values():
        if not os.path.isfile(path):
            raise InputError(f"the TLS file {path} does not exist")
    return Certificates(require_encryption=True, **given) if given else Certificates()  # type: ignore[no-untyped-call]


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
