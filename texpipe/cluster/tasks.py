"""Running many jobs on a cluster, a bounded number at a time, through the deaths of workers."""

import queue
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from texpipe.cluster.connect import Cluster
from texpipe.errors import TexpipeError
from texpipe.version import __version__

if TYPE_CHECKING:
    from distributed import Future


COMPILING = "texpipe-compiling"
POLL_SECONDS = 0.2
HOPELESS = 100  # suspects without a single success: the fault is not in the images
CRASHES_ALONE = 3  # how often a job must kill a worker by itself before it is blamed


class Crash(NamedTuple):
    """The result of a job that cannot be split, and that kills its worker whenever it runs."""

    reason: str = "it crashed its worker process, or took more than the worker's memory"


def submit(cluster: Cluster, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Run `function(*arguments)` on a worker. Futures among the arguments must come first."""
    import cloudpickle
    from distributed import Future

    # Dask sends a task that a worker cannot unpickle again and again, for ever. So this function is nested,
    # to be sent by value, and it unpickles the real one itself.
    def on_worker(version: str, sealed: bytes, *results: Any) -> Any:
        import pickle

        from distributed import get_worker

        worker = get_worker()
        try:
            import texpipe.version as own

            if own.__version__ != version:  # it joined after the checks
                raise ImportError(f"it has texpipe {own.__version__}, and the driver {version}")
            from texpipe.kernels.jit import on_compile

            function, arguments = pickle.loads(sealed)
        except (ImportError, AttributeError) as error:
            raise ImportError(f"worker {worker.address} cannot take part: {error}") from None
        stop = on_compile(lambda name: worker.log_event(COMPILING, name))
        try:
            return function(*results, *arguments)
        finally:
            stop()

    futures = [argument for argument in arguments if isinstance(argument, Future)]
    sealed = cloudpickle.dumps((function, arguments[len(futures) :]))
    key = f"{function.__name__}-{uuid.uuid4().hex}"
    return cluster.client.submit(on_worker, __version__, sealed, *futures, key=key)


def run_jobs[J, R](
    cluster: Cluster,
    start: Callable[[J], Future[R]],
    jobs: Iterable[J],
    tick: Callable[[], None],
    split: Callable[[J], list[J]] = lambda job: [job],
) -> Iterator[tuple[J, R | Crash]]:
    """Each job with its result, as they finish. `jobs` is read lazily, so it can adapt to the results.

    A job whose worker died is `split` and run again. Single suspects run last and alone, so that an innocent
    job is never blamed for sharing a worker with a guilty one.
    """
    suspects: list[J] = []
    parts: deque[J] = deque()
    fresh = iter(jobs)
    any_success = False
    for job, result in _pump(cluster, start, lambda: parts.popleft() if parts else next(fresh, None), tick):
        if not isinstance(result, Crash):
            any_success = True
            yield job, result
        elif len(pieces := split(job)) > 1:
            parts.extend(pieces)
        else:
            suspects.append(job)
            if len(suspects) == HOPELESS and not any_success:
                raise TexpipeError(
                    "every task kills its worker; check the workers' memory limit and their logs"
                )
    for suspect in suspects:
        for _ in range(CRASHES_ALONE):
            [(_, result)] = _pump(cluster, start, _once(suspect), tick)
            if not isinstance(result, Crash):
                break
        yield suspect, result


def survived[R](result: R | Crash, work: str) -> R:
    """For work that has no image to blame."""
    if isinstance(result, Crash):
        raise TexpipeError(f"{work} failed: {result.reason}")
    return result


def _once[J](job: J) -> Callable[[], J | None]:
    jobs = iter([job])
    return lambda: next(jobs, None)


def _pump[J, R](
    cluster: Cluster,
    start: Callable[[J], Future[R]],
    take: Callable[[], J | None],
    tick: Callable[[], None],
) -> Iterator[tuple[J, R | Crash]]:
    running: dict[Future[R], J] = {}
    finished: queue.SimpleQueue[Future[R]] = queue.SimpleQueue()
    with cluster.watching():
        try:
            while True:
                while (not running or len(running) < 2 * cluster.size) and (job := take()) is not None:
                    future = start(job)
                    running[future] = job
                    future.add_done_callback(finished.put)
                if not running:
                    return
                tick()
                cluster.keep_alive()
                try:
                    future = finished.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                result = _result(cluster, future, tick)
                future.release()
                yield running.pop(future), result
        finally:
            for future in running:
                future.release()  # the scheduler drops tasks that no client wants


def _result[R](cluster: Cluster, future: Future[R], tick: Callable[[], None]) -> R | Crash:
    from distributed import KilledWorker

    while True:
        try:
            return future.result(timeout=1)
        except KilledWorker:
            return Crash()
        except ImportError as error:
            raise TexpipeError(f"{error}; install the same packages on the driver and every worker") from None
        except TimeoutError:  # its worker died after finishing, so it is being computed again
            if future.status == "error" and isinstance(future.exception(), TimeoutError):
                raise
            tick()
            cluster.keep_alive()
