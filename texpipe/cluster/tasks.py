"""Running many jobs on a cluster, a bounded number at a time, through the deaths of workers."""

import queue
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from texpipe.cluster.connect import POLL_SECONDS, Cluster
from texpipe.errors import TexpipeError
from texpipe.stalls import Overdue, Stalls
from texpipe.version import __version__

if TYPE_CHECKING:
    from distributed import Future


COMPILING = "texpipe-compiling"
STALLED = "texpipe-stalled"
HOPELESS = 100  # suspects without a single success: the fault is not in the images
HOPELESS_OVERDUE = 8
CRASHES_ALONE = 3  # how often a job must kill a worker by itself before it is blamed


class Crash(NamedTuple):
    """The result of a job that cannot be split, and that kills its worker or is overdue whenever it runs."""

    reason: str = "it crashed its worker process, froze it, or took more than the worker's memory"
    overdue: bool = False


class Limits(NamedTuple):
    """What a worker needs to keep one job within its time."""

    run: str  # tells this run's reports from those of others on the same scheduler
    stalls: Stalls
    seconds: float  # between two reads


def submit(cluster: Cluster, limits: Limits, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Run `function(*arguments)` on a worker. Futures among the arguments must come first."""
    import cloudpickle
    from distributed import Future

    # Dask sends a task that a worker cannot unpickle again and again, for ever. So this function is nested,
    # to be sent by value, and it unpickles the real one itself.
    def on_worker(version: str, sealed: bytes, *results: Any) -> Any:
        import os
        import pickle

        from distributed import get_worker

        worker = get_worker()
        try:
            import texpipe.version as own

            if own.__version__ != version:  # it joined after the checks
                raise ImportError(f"it has texpipe {own.__version__}, and the driver {version}")
            from texpipe.kernels.jit import on_compile
            from texpipe.stalls import watched

            (run, stalls, seconds), function, arguments = pickle.loads(sealed)
        except (ImportError, AttributeError) as error:
            raise ImportError(f"worker {worker.address} cannot take part: {error}") from None
        stop = on_compile(lambda name: worker.log_event(COMPILING, name))
        try:
            return watched(
                lambda: function(*results, *arguments),
                stalls,
                seconds,
                lambda name, count: worker.log_event(STALLED, [run, os.fsencode(name), count]),
            )
        finally:
            stop()

    futures = [argument for argument in arguments if isinstance(argument, Future)]
    sealed = cloudpickle.dumps((limits, function, arguments[len(futures) :]))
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
    suspects: list[tuple[J, int]] = []  # each with the tries that it has left
    parts: deque[J] = deque()
    fresh = iter(jobs)
    any_success = False
    for job, result in _pump(cluster, start, lambda: parts.popleft() if parts else next(fresh, None), tick):
        if not isinstance(result, Crash):
            any_success = True
            yield job, result
        elif len(pieces := split(job)) > 1:
            # Each round of halving would cost the whole time limit again.
            parts.extend(_singles(job, split) if result.overdue else pieces)
        else:
            suspects.append((job, 1 if result.overdue else CRASHES_ALONE))
            if not any_success and result.overdue and len(suspects) >= HOPELESS_OVERDUE:
                raise TexpipeError(f"every task is overdue: {result.reason}")
            if not any_success and len(suspects) == HOPELESS:
                raise TexpipeError(
                    "every task kills its worker; check the workers' memory limit and their logs"
                )
    for suspect, tries in suspects:
        for _ in range(tries):
            [(_, result)] = _pump(cluster, start, _once(suspect), tick)
            if not isinstance(result, Crash):
                break
        yield suspect, result


def survived[R](result: R | Crash, work: str) -> R:
    """For work that has no image to blame."""
    if isinstance(result, Crash):
        raise TexpipeError(f"{work} failed: {result.reason}")
    return result


def _singles[J](job: J, split: Callable[[J], list[J]]) -> list[J]:
    pieces = split(job)
    return [single for piece in pieces for single in _singles(piece, split)] if len(pieces) > 1 else pieces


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

    try:
        # If its worker has died since, it is computed again meanwhile.
        result: R = cluster.wait_for(lambda: future, tick)
    except KilledWorker:
        return Crash()
    except Overdue as error:
        return Crash(str(error), overdue=True)
    except ImportError as error:
        raise TexpipeError(f"{error}; install the same packages on the driver and every worker") from None
    cluster.made_progress()
    return result
