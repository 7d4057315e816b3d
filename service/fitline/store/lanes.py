"""Threads for the database's blocking calls."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from fitline.errors import StoreUnavailableError

_T = TypeVar("_T")
CALL_SECONDS = 25.0
_GATHERING_SECONDS = 0.05


class Lane:
    """Calls of one kind, which never queue behind those of another."""

    def __init__(self, name: str, n_threads: int):
        self._threads = ThreadPoolExecutor(n_threads, f"store-{name}")
        self._last_failure: StoreUnavailableError | None = None

    async def call(self, call: Callable[[], _T], seconds: float = CALL_SECONDS) -> _T:
        known_failure = self._last_failure

        def attempt() -> _T:
            # Calls that queued behind a failure share it, instead of each waiting for its own.
            if (failure := self._last_failure) and failure is not known_failure:
                raise type(failure)(failure.detail, failure.cause)
            try:
                return call()
            except StoreUnavailableError as error:
                self._last_failure = error
                raise

        try:
            async with asyncio.timeout(seconds):
                return await asyncio.get_running_loop().run_in_executor(self._threads, attempt)
        except TimeoutError:
            raise StoreUnavailableError(
                "The database is not answering in time. Try again shortly.",
                f"silent for {seconds:g} s",
            ) from None

    async def each(self, steps: Iterator[_T]) -> AsyncIterator[_T]:
        """Every step is a call, with a time limit of its own."""
        while (found := await self.call(lambda: next(steps, None))) is not None:
            yield found

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


class Batches(Generic[_T]):
    """What arrives while one call is under way shares the next, and its outcome."""

    def __init__(self, lane: Lane, call: Callable[[list[_T]], None]):
        self._lane, self._call = lane, call
        self._items: list[_T] = []
        self._latest: asyncio.Future[None] | None = None

    async def join(self, item: _T) -> None:
        if not (self._latest and self._items):
            self._latest = shared(self._run(self._latest))
        self._items.append(item)
        await asyncio.shield(self._latest)

    async def _run(self, before: asyncio.Future[None] | None) -> None:
        if before and not before.done():  # briefly, or a silent database would make a long queue
            await asyncio.wait([before], timeout=_GATHERING_SECONDS)
        items, self._items = self._items, []
        await self._lane.call(partial(self._call, items))


def shared(trip: Awaitable[_T]) -> asyncio.Future[_T]:
    future = asyncio.ensure_future(trip)
    # Everyone may have stopped waiting, and asyncio would then log the failure, ID and all.
    future.add_done_callback(lambda _: future.cancelled() or future.exception())
    return future
