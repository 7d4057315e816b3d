"""Read each request once, and run its work in the cheapest place that can afford it."""

import asyncio
import math
import pickle
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar, cast

from fitline.jobs.lending import Lender
from fitline.jobs.messages import ask_server
from fitline.jobs.pool import Pool, timed_out
from fitline.jobs.work import (
    LOOP_SECONDS,
    SHORT_SECONDS,
    THREAD_SECONDS,
    Found,
    NeedsModel,
    Task,
    Work,
)

_T = TypeVar("_T")


class ClientLeftError(Exception):
    """Nobody is waiting for the answer any more."""


class Caller(Protocol):
    """Whoever waits for the answer."""

    async def find(self, name: str) -> Found: ...

    async def left(self) -> None:
        """Returns once nobody waits any more."""


class Runner:
    def __init__(self, pool: Pool, seconds: float):
        self._pool, self._seconds = pool, seconds
        self._thread = ThreadPoolExecutor(2, "task")
        self._n_in_threads = self._n_brief_in_processes = 0

    async def answer(self, task: Task[_T], reading_seconds: float, caller: Caller) -> _T:
        """What costs little to read is read here. The rest is read where it then runs."""
        # Threads would only take turns with each other, where processes work side by side.
        is_busy = self._n_in_threads or self._n_brief_in_processes
        overflows = reading_seconds and is_busy and self._pool.takes_short_jobs
        if reading_seconds <= LOOP_SECONDS and not overflows:
            work = await self._in_thread(task) if reading_seconds else task()
            if isinstance(work, NeedsModel):
                work = work.plan(await caller.find(work.name))
            return await self.run(work, caller)
        allowance = math.inf if reading_seconds > SHORT_SECONDS else SHORT_SECONDS
        job = partial(_read_and_run, task, allowance)
        lender = Lender(caller.find, self._in_thread)
        answer = await self._in_process(job, reading_seconds, caller, lender)
        if isinstance(answer, _LongWork):
            return cast(_T, await self._in_process(answer, math.inf, caller, lender))
        return answer

    async def run(self, work: Work[_T], caller: Caller) -> _T:
        if work.seconds <= LOOP_SECONDS:
            return work.run()
        if work.suits_thread and work.seconds <= THREAD_SECONDS:
            return await self._in_thread(work.run)
        return await self._in_process(work.run, work.seconds, caller)

    async def _in_thread(self, job: Callable[[], _T]) -> _T:
        self._n_in_threads += 1
        try:
            async with asyncio.timeout(self._seconds):
                return await asyncio.get_running_loop().run_in_executor(self._thread, job)
        except TimeoutError:
            raise timed_out(self._seconds) from None
        finally:
            self._n_in_threads -= 1

    async def _in_process(
        self, job: Callable[[], _T], seconds: float, caller: Caller, lender: Lender | None = None
    ) -> _T:
        running = self._pool.run(job, lender, seconds)
        if seconds > LOOP_SECONDS:
            return await _unless(caller.left(), running)
        # To stop it would end its process, which costs far more than to let it finish.
        self._n_brief_in_processes += 1
        try:
            return await running
        finally:
            self._n_brief_in_processes -= 1


@dataclass(frozen=True)
class _LongWork:
    """Read by a short job, and handed back, sealed, to queue with the long ones."""

    pickled: bytes

    def __call__(self) -> Any:
        return pickle.loads(self.pickled)()


def _read_and_run(task: Task[_T], allowance: float) -> _T | _LongWork:
    work = task()
    if isinstance(work, NeedsModel):
        work = work.plan(ask_server(work.name))
    return work.run() if work.seconds <= allowance else _LongWork(pickle.dumps(work.run, 5))


async def _unless(client_left: Awaitable[object], work: Awaitable[_T]) -> _T:
    leaving, working = asyncio.ensure_future(client_left), asyncio.ensure_future(work)
    try:
        await asyncio.wait([leaving, working], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise ClientLeftError
    finally:
        leaving.cancel()
        working.cancel()
