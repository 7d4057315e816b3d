"""Where the jobs of a pass run: on this machine's threads, or on Dask's workers."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from fitline.errors import InvalidInputError, JobFailedError
from fitline.progress import Step
from fitline.solver.cores import count_cores, on_one_core

if TYPE_CHECKING:
    from distributed import Client

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_MOST_THREADS = 8  # each holds a piece in memory
_PATIENCE = 5  # seconds, for a scheduler to answer and for a first worker
_CHECK_EVERY = 30  # seconds, that a cluster still has workers


class Runner:
    def __init__(
        self, run: Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]], step: Step
    ):
        self._run, self._step, self._n_passes = run, step, 0

    def map(
        self, work: Callable[[_Job], _Result], jobs: Sequence[_Job], name: str = ""
    ) -> Iterator[_Result]:
        """The results come in order, so that no digit of their sum depends on who was quickest."""
        self._n_passes += not name
        name = name or f"Pass {self._n_passes} over {len(jobs):,} piece(s)"
        self._step(name, 0, len(jobs))
        for done, result in enumerate(self._run(partial(on_one_core, work), jobs), 1):
            self._step(name, done, len(jobs))
            yield result


@contextmanager
def running_on(cluster: object, step: Step) -> Iterator[Runner]:
    """`cluster` is None, the address of a Dask scheduler, or a client of one."""
    if cluster is None:
        # One more than the cores, which would idle while a thread waits for Python's lock.
        threads = ThreadPoolExecutor(min(count_cores() + 1, _MOST_THREADS))
        try:
            yield Runner(threads.map, step)
        finally:
            threads.shutdown(cancel_futures=True)
        return
    with _client_of(cluster) as client:
        _require_workers(client)
        yield Runner(partial(_on_workers, client), step)


@contextmanager
def _client_of(cluster: object) -> Iterator["Client"]:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidInputError(
            'A cluster needs Dask. Install it with: pip install ".[cluster]"', "/cluster"
        ) from None
    if isinstance(cluster, Client):
        yield cluster
        return
    if not isinstance(cluster, str) or not cluster:
        raise InvalidInputError(
            "cluster should be a scheduler's address, such as tcp://host:8786, or a Dask client.",
            "/cluster",
        )
    try:
        client = Client(cluster, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InvalidInputError(
            f"No Dask scheduler answers at {cluster}. Check the address, such as tcp://host:8786, "
            "and that `dask scheduler` is running there.",
            "/cluster",
        ) from None
    try:
        yield client
    finally:
        client.close()


def _require_workers(client: "Client") -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise JobFailedError("The cluster has no workers. Start one with `dask worker`.") from None


def _on_workers(client: "Client", work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
    """Dask runs a lost worker's jobs again. Those that are dropped here, it cancels."""
    from distributed import KilledWorker

    futures = deque(client.map(_call, [partial(work, job) for job in jobs], pure=False))
    try:
        while futures:
            try:
                result = futures[0].result(timeout=_CHECK_EVERY)
            except TimeoutError:
                _require_workers(client)
                continue
            futures.popleft()
            yield result
    except KilledWorker:
        raise JobFailedError(
            "One piece ended several workers in turn. Give them more memory, and see their logs."
        ) from None
    except (CancelledError, OSError):
        raise JobFailedError("The connection to the cluster was lost. Fit again.") from None
    finally:
        futures.clear()


def _call(work: Callable[[], Any]) -> Any:
    """Dask would take apart a job that is a tuple, so each is sent inside its function."""
    return work()
