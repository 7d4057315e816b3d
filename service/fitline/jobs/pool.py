"""Warm job processes, with a bounded queue and a time limit."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import Any, TypeVar, cast

from fitline.errors import BusyError, FitlineError, JobFailedError, TimedOutError
from fitline.jobs import messages
from fitline.jobs.work import SHORT_SECONDS, THREAD_SECONDS

_T = TypeVar("_T")
LookUp = Callable[[Any], Awaitable[object]]  # answers what a job asks in mid-run
# Page faults are a fifth of a large job. So its process asks for huge pages, and keeps up to
# 128 MiB of what it frees, where glibc would hand that back between two steps of one fit.
_MALLOC = {"hugetlb": 1, "mmap_threshold": 2**25, "trim_threshold": 2**27}
_ENVIRONMENT = {
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()),
    "POLARS_THP": "1",
}


class Pool:
    """Long jobs never take the last process, so short ones do not wait behind them."""

    def __init__(self, size: int, max_queue: int, seconds: float, arguments: tuple[str, str]):
        self._size, self._seconds, self._arguments = size, seconds, arguments
        long_slots = max(size - 1, 1)
        self._long_slots = asyncio.Semaphore(long_slots)
        self._room = {True: long_slots + max_queue, False: size + max_queue}
        self.takes_short_jobs = size > long_slots  # whatever long ones there are
        self._has_started = False
        self._processes: set[Process] = set()
        # Last in, first out: the process that has already loaded a library gets the next job.
        self._idle: asyncio.LifoQueue[asyncio.Future[Process]] = asyncio.LifoQueue()

    def start(self) -> None:
        """Or leave it to the first job."""
        for _ in range(0 if self._has_started else self._size):
            self._idle.put_nowait(asyncio.ensure_future(self._spawn()))
        self._has_started = True

    async def close(self) -> None:
        while not self._idle.empty():
            with suppress(OSError):
                await self._idle.get_nowait()
        await asyncio.gather(*map(self._end, list(self._processes)))

    async def run(
        self, job: Callable[[], _T], look_up: LookUp | None = None, seconds: float = 0.0
    ) -> _T:
        """Cancelling this call kills the process that runs the job, and starts another.

        A job of a few milliseconds takes no place in the queue: the connections bound those.
        """
        self.start()
        is_long, places = seconds > SHORT_SECONDS, int(seconds > THREAD_SECONDS)
        if self._room[is_long] < places:
            raise BusyError("The queue of jobs is full (FITLINE_MAX_QUEUE). Try again shortly.")
        self._room[is_long] -= places
        try:
            async with self._long_slots if is_long else nullcontext():
                result = await self._run_on_idle_process(job, look_up)
        finally:
            self._room[is_long] += places
        if isinstance(result, Exception):
            raise result
        return cast(_T, result)

    async def _run_on_idle_process(
        self, job: Callable[[], object], look_up: LookUp | None
    ) -> object:
        slot = await self._idle.get()
        is_sound = False
        try:
            if slot.done() and (slot.exception() or slot.result().returncode is not None):
                slot = asyncio.ensure_future(self._replace(slot))  # it died while idle
            process = await asyncio.shield(slot)
            async with asyncio.timeout(self._seconds):
                answer = await _converse(process, job, look_up)
            is_sound = True
            return answer
        except TimeoutError:
            raise timed_out(self._seconds) from None
        except (OSError, EOFError, RuntimeError):
            raise JobFailedError(
                "The process that ran this job died, perhaps for lack of memory. Nothing was "
                "stored, and no other request is affected. Try again, or send less."
            ) from None
        finally:
            self._idle.put_nowait(slot if is_sound else asyncio.ensure_future(self._replace(slot)))

    async def _spawn(self) -> Process:
        # -P keeps the working directory off the import path.
        command = sys.executable, "-P", "-m", "fitline.jobs.worker", *self._arguments
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            env={**_ENVIRONMENT, **os.environ},
            limit=2**17,
            start_new_session=True,
        )
        self._processes.add(process)
        return process

    async def _replace(self, slot: asyncio.Future[Process]) -> Process:
        with suppress(OSError):
            await self._end(await slot)
        return await self._spawn()

    async def _end(self, process: Process) -> None:
        with suppress(ProcessLookupError):
            process.kill()
        if process.stdout:
            await process.stdout.read()  # the pipes close only once they are empty
        await process.wait()
        self._processes.discard(process)


def timed_out(seconds: float) -> TimedOutError:
    return TimedOutError(
        f"The job ran past its limit of {seconds:g} s, and was stopped. Ask for less, or raise "
        "FITLINE_JOB_SECONDS."
    )


async def _converse(process: Process, message: object, look_up: LookUp | None) -> object:
    assert process.stdin
    assert process.stdout
    while True:
        for piece in messages.encode(message):
            process.stdin.write(piece)
            await process.stdin.drain()
        parts = await messages.read(process.stdout)
        try:
            reply = messages.decode(parts, memoryview, only_if_quick=True)
        except messages.NotQuickError:
            reply = await asyncio.to_thread(messages.decode, parts, memoryview)
        if not look_up or not isinstance(reply, messages.Lookup):
            return reply
        try:
            message = await look_up(reply.question)
        except FitlineError as error:
            message = error
