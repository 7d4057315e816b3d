"""Read each request once, and run its work in the cheapest place that can afford it."""

import asyncio
import math
import pickle
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

from fitline.jobs.messages import ask_server
from fitline.jobs.pool import Pool
from fitline.jobs.work import NeedsModel, Task, Work
from fitline.model.model import Model

_T = TypeVar("_T")
ClientLeft = Callable[[], Awaitable[object]]

_LOOP_SECONDS = 0.005
_THREAD_SECONDS = 0.1
_SHORT_SECONDS = 0.5


class ClientLeftError(Exception):
    """Nobody is waiting for the answer any more."""


class Runner:
    def __init__(self, pool: Pool, find_model: Callable[[str], Awaitable[Model]]):
        self._pool, self._find_model = pool, find_model
        self._thread = ThreadPoolExecutor(2, "task")

    async def answer(self, task: Task[_T], reading_seconds: float, client_left: ClientLeft) -> _T:
        """What costs nothing to read is read here. The rest is read where it then runs."""
        if not reading_seconds:
            work = task()
            if isinstance(work, NeedsModel):
                work = work.plan(await self._find_model(work.model_id))
            return await self.run(work, client_left)
        allowance = math.inf if reading_seconds > _SHORT_SECONDS else _SHORT_SECONDS
        job = partial(_read_and_run, task, allowance)
        answer = await self._in_process(job, reading_seconds, client_left)
        if isinstance(answer, _LongWork):
            return cast(_T, await self._in_process(answer, math.inf, client_left))
        return answer

    async def run(self, work: Work[_T], client_left: ClientLeft) -> _T:
        if work.seconds <= _LOOP_SECONDS:
            return work.run()
        if work.holds_model and work.seconds <= _THREAD_SECONDS:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work.run)
        return await self._in_process(work.run, work.seconds, client_left)

    async def _in_process(
        self, job: Callable[[], _T], seconds: float, client_left: ClientLeft
    ) -> _T:
        running = self._pool.run(job, self._find_model, is_long=seconds > _SHORT_SECONDS)
        return await _unless(client_left(), running)


@dataclass(frozen=True)
class _LongWork:
    """Read by a short job, and handed back, sealed, to queue with the long ones."""

    pickled: bytes

    def __call__(self) -> Any:
        return pickle.loads(self.pickled)()


def _read_and_run(task: Task[_T], allowance: float) -> _T | _LongWork:
    work = task()
    if isinstance(work, NeedsModel):
        work = work.plan(ask_server(work.model_id))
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
