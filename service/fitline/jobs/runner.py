"""Run each task in the cheapest place that can afford it.

A task starts where its body's size suggests. Once it knows its real work it claims that from
its budget, and if the claim is too large it is started again in a roomier place.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from fitline.jobs.pool import Pool
from fitline.limits import Limits
from fitline.model.budget import Budget, OverBudgetError

_T = TypeVar("_T")
Task = Callable[[Budget], _T]

_LOOP_SECONDS = 0.005
_THREAD_SECONDS = 0.1
IN_A_PROCESS = 0.11  # the least claim that goes to a job process, whatever the task holds
_SHORT_SECONDS = 0.5


class ClientLeftError(Exception):
    """Nobody is waiting for the answer any more."""


class Runner:
    def __init__(self, pool: Pool, limits: Limits):
        self._pool, self._limits = pool, limits
        self._loop_budget = Budget(limits, _LOOP_SECONDS)
        self._thread = ThreadPoolExecutor(2, "task")

    async def run(
        self,
        task: Task[_T],
        client_left: Callable[[], Awaitable[object]],
        *,
        seconds: float = 0.0,
        holds_model: bool = False,
    ) -> _T:
        """A brief task that `holds_model` gets a thread, which spares copying the model."""
        while True:
            try:
                if seconds <= _LOOP_SECONDS:
                    return task(self._loop_budget)
                if holds_model and seconds <= _THREAD_SECONDS:
                    budget = Budget(self._limits, _THREAD_SECONDS)
                    return await asyncio.get_running_loop().run_in_executor(
                        self._thread, task, budget
                    )
                is_long = seconds > _SHORT_SECONDS
                job = partial(task, Budget(self._limits, math.inf if is_long else _SHORT_SECONDS))
                return await _unless(client_left(), self._pool.run(job, is_long=is_long))
            except OverBudgetError as claim:
                seconds = claim.seconds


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
