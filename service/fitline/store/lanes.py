"""Threads for the database's blocking calls."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fitline.errors import StoreUnavailableError

_T = TypeVar("_T")
CALL_SECONDS = 25.0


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
