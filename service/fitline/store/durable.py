"""A store that commits each model to a database, and serves it from a bounded cache."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import orjson

from fitline.errors import FitlineError, StoreUnavailableError, UnreadableModelError
from fitline.limits import NO_LIMITS
from fitline.model.documents.read import from_document
from fitline.store.database import Database
from fitline.store.entries import Entry, Position, Record, is_id, not_found
from fitline.store.memory import SizedEntries

_T = TypeVar("_T")
_TRUST_SECONDS = 0.6  # how long a cached model is served before asking whether it was deleted
_CONFIRM_SECONDS = 0.3  # how long a prediction waits for that answer
_READY_SECONDS = 2.0
_CALL_SECONDS = 25.0
_PURGE_SECONDS = 10.0


class DurableStore:
    is_durable = True

    def __init__(self, database: Database, capacity: int):
        self._database, self._cache = database, SizedEntries(capacity)
        self._trusted_until: dict[str, float] = {}
        self._trips: dict[str, asyncio.Future[Entry]] = {}
        self._deletions = 0
        self._next_purge = 0.0
        self._last_failure: StoreUnavailableError | None = None
        # Apart, so that a queue of large writes delays neither reads nor predictions.
        self._writers = ThreadPoolExecutor(3, "store-write")
        self._readers = ThreadPoolExecutor(3, "store-read")
        self._checkers = ThreadPoolExecutor(2, "store-check")

    async def add(self, entry: Entry, document: bytes | None) -> None:
        assert document is not None
        started = time.monotonic()
        if started > self._next_purge:
            self._next_purge = started + _PURGE_SECONDS
            await self._call(self._writers, self._database.delete_expired)
        await self._call(self._writers, lambda: self._database.insert(entry.record, document))
        self._remember(entry, started)

    async def get(self, model_id: str) -> Entry:
        entry = self._cache.get(model_id)
        if entry and time.monotonic() < self._trusted_until[model_id]:
            return entry
        if not is_id(model_id):
            raise not_found(model_id)
        # Requests that arrive together for one model share one trip to the database.
        if model_id not in self._trips:
            trip = asyncio.ensure_future(self._confirm(entry) if entry else self._load(model_id))
            trip.add_done_callback(lambda _: self._trips.pop(model_id, None))
            self._trips[model_id] = trip
        return await asyncio.shield(self._trips[model_id])

    async def delete(self, model_id: str) -> None:
        found = is_id(model_id) and await self._call(
            self._writers, lambda: self._database.delete(model_id)
        )
        self._forget(model_id)
        self._trips.pop(model_id, None)
        self._deletions += 1
        if not found:
            raise not_found(model_id)

    async def page(self, after: Position | None, size: int) -> list[Record]:
        return await self._call(self._readers, lambda: self._database.page(after, size))

    async def check(self) -> None:
        await self._call(self._checkers, lambda: self._database.has(""), _READY_SECONDS)

    def close(self) -> None:
        for threads in (self._writers, self._readers, self._checkers):
            threads.shutdown(wait=False, cancel_futures=True)
        self._database.close()

    async def _confirm(self, entry: Entry) -> Entry:
        """Another process may have deleted the model. A silent database leaves it standing."""
        model_id, asked_at = entry.record.id, time.monotonic()
        exists = True
        with suppress(FitlineError):
            exists = await self._call(
                self._checkers, lambda: self._database.has(model_id), _CONFIRM_SECONDS
            )
        if not exists:
            self._forget(model_id)
            raise not_found(model_id)
        if model_id in self._trusted_until:
            self._trusted_until[model_id] = asked_at + _TRUST_SECONDS
        return entry

    async def _load(self, model_id: str) -> Entry:
        self._forget(model_id)  # it may have expired in the cache
        started, deletions = time.monotonic(), self._deletions
        found = await self._call(self._readers, lambda: self._database.read(model_id))
        if found is None:
            raise not_found(model_id)
        entry = await asyncio.get_running_loop().run_in_executor(self._readers, _rebuild, *found)
        # A deletion meanwhile may have been of this model: then confirm it before its next use.
        self._remember(entry, started if deletions == self._deletions else -_TRUST_SECONDS)
        return entry

    async def _call(
        self, threads: ThreadPoolExecutor, call: Callable[[], _T], seconds: float = _CALL_SECONDS
    ) -> _T:
        known_failure = self._last_failure

        def attempt() -> _T:
            # Calls that queued behind a failure share it, instead of each waiting for its own.
            if (failure := self._last_failure) and failure is not known_failure:
                raise StoreUnavailableError(failure.detail, failure.cause)
            try:
                return call()
            except StoreUnavailableError as error:
                self._last_failure = error
                raise

        try:
            async with asyncio.timeout(seconds):
                return await asyncio.get_running_loop().run_in_executor(threads, attempt)
        except TimeoutError:
            raise StoreUnavailableError(
                "The database is not answering in time. Try again shortly.",
                f"silent for {seconds} s",
            ) from None

    def _remember(self, entry: Entry, existed_at: float) -> None:
        if entry.model.nbytes > self._cache.capacity:
            return
        while not self._cache.has_room_for(entry):
            self._forget(self._cache.least_used())
        self._cache.put(entry)
        self._trusted_until[entry.record.id] = existed_at + _TRUST_SECONDS

    def _forget(self, model_id: str) -> None:
        self._cache.discard(model_id)
        self._trusted_until.pop(model_id, None)


def _rebuild(record: Record, document: bytes) -> Entry:
    try:
        return Entry(record, from_document(orjson.loads(document), NO_LIMITS))
    except orjson.JSONDecodeError:
        cause = "Its document is damaged, and is not JSON. Restore it from a backup, or refit it."
    except FitlineError as error:
        cause = error.detail
    raise UnreadableModelError(f"This stored model cannot be opened; no other is affected. {cause}")
