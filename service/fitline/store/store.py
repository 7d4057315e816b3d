"""The store: every change is committed to the database, and models are served from memory."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import TypeVar

from fitline.errors import FitlineError, ModelNotFoundError, StoreFullError
from fitline.model.any_model import AnyModel
from fitline.store import aliases, models, retries
from fitline.store.cache import Cache
from fitline.store.database import Database
from fitline.store.entries import Alias, Documents, Entry, Position, Record, Retry, require_name
from fitline.store.lanes import CALL_SECONDS, Batches, Lane, shared
from fitline.store.loading import Elsewhere, Unopened

_T = TypeVar("_T")
_CONFIRM_SECONDS = 0.3  # how long a model in memory waits for the database to vouch for it
_READY_SECONDS = 2.0
_SWEEP_SECONDS = 2.0
_SLOWEST_WRITE = 2e6  # bytes a second
_SHARES_A_COMMIT = 2**15  # bytes
_SHORT_DOCUMENT = 2**19  # to open a longer one, even in a thread, would hold up the event loop


class Store:
    is_durable = True  # so `add` needs the model's documents

    def __init__(self, store: str, capacity: int, elsewhere: Elsewhere):
        self._database, self._cache, self._elsewhere = Database(store), Cache(capacity), elsewhere
        # Requests that arrive together share one trip to the database.
        self._lookups: dict[str, tuple[asyncio.Future[Record], float]] = {}
        self._loads: dict[str, asyncio.Future[Entry]] = {}
        self._writes, self._reads = Lane("write", 3), Lane("read", 3)
        self._checks, self._sweeps = Lane("check", 3), Lane("sweep", 1)
        self._short_inserts = Batches(self._writes, partial(models.insert_together, self._database))
        self._load_turns, self._whole_turns = asyncio.Semaphore(1), asyncio.Semaphore(1)
        self._needs_scrubbing = True  # the last process may have died before it could

    async def add(
        self,
        entry: Entry,
        documents: Documents,
        alias: str | None = None,
        retry: Retry | None = None,
    ) -> str:
        """Returns the ID of the model: an earlier one's, if a retry has got there first."""
        started, record = time.monotonic(), entry.record
        if alias or retry or documents.brief or len(documents.whole) > _SHARES_A_COMMIT:
            insert = partial(models.insert, self._database, record, documents, alias, retry)
            seconds = CALL_SECONDS + 2 * len(documents.whole) / _SLOWEST_WRITE
            model_id = await self._writes.call(insert, seconds)
        else:
            await self._short_inserts.join((record, documents.whole))
            model_id = record.id
        if model_id == record.id:
            self._cache.put(entry)
            for name in filter(None, [record.id, alias]):
                self._cache.learn(name, record, started)
        if alias:
            self._cache.doubt_names()
        return model_id

    async def get(self, name: str) -> Entry:
        """By ID or by alias."""
        if entry := self._cache.trusted(name):
            return entry
        require_name(name)
        while True:
            record = await self._resolve(name)
            try:
                return self._cache.get(record.id) or await self._load_once(record)
            except ModelNotFoundError:  # deleted just now, so an alias has moved on
                self._cache.doubt_names()

    def whole(self, entry: Entry) -> AbstractAsyncContextManager[AnyModel | Unopened]:
        """With its results for each row."""
        if entry.is_whole:
            return nullcontext(entry.model)
        return self._document(entry.record.id, False, self._whole_turns)

    async def delete(self, name: str) -> None:
        require_name(name)
        self._cache.forget(await self._free(models.delete, name))
        self._needs_scrubbing = True
        await self.sweep()

    async def page(self, after: Position | None, size: int, name: str | None) -> list[Record]:
        return await self._ask(self._reads, models.page, after, size, name)

    async def model_made_by(self, retry: Retry) -> str | None:
        return await self._ask(self._reads, retries.model_made_by, retry)

    async def alias(self, name: str) -> Alias:
        return await self._ask(self._reads, aliases.get, name)

    async def alias_page(self, after: str, size: int) -> list[Alias]:
        return await self._ask(self._reads, aliases.page, after, size)

    async def move_alias(self, name: str, id_or_alias: str) -> Alias:
        await self.get(id_or_alias)  # so that it opens, and the first prediction need not wait
        moved = await self._free(aliases.move, name, id_or_alias)
        await self._relearn(name, moved.model_id)
        return moved

    async def delete_alias(self, name: str) -> None:
        deleted = await self._free(aliases.delete, name)
        self._cache.forget(name)
        await self._relearn(deleted.model_id, deleted.previous)  # they may expire again

    async def check(self) -> None:
        """Refuse unless the database answers, and has room."""

        def probe() -> None:
            models.probe(self._database)
            self._database.require_room(0)

        await self._checks.call(probe, _READY_SECONDS)

    async def sweep(self) -> None:
        """Erase what has expired or was deleted. What fails now is left for the next time."""
        with suppress(FitlineError):
            async for model_id in self._sweeps.each(models.sweep(self._database)):
                self._cache.forget(model_id)
                self._needs_scrubbing = True
            if self._needs_scrubbing:
                self._needs_scrubbing = False
                if not await self._sweeps.call(self._database.backend.scrub):
                    self._needs_scrubbing = True

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await self.sweep()

    def close(self) -> None:
        for lane in (self._writes, self._reads, self._checks, self._sweeps):
            lane.close()
        self._database.close()

    async def _resolve(self, name: str) -> Record:
        """While the database is slow or down, a model in memory stands as it was last known."""
        lookup, asked_at = self._lookups.get(name, (None, 0.0))
        if lookup is None or lookup.done() or asked_at <= self._cache.changed_at:
            asked_at = time.monotonic()
            lookup = shared(self._look_up(name, asked_at))
            self._lookups[name] = lookup, asked_at
            lookup.add_done_callback(lambda _: self._lookups.pop(name, None))
        await asyncio.wait([lookup], timeout=asked_at + _CONFIRM_SECONDS - time.monotonic())
        if (not lookup.done() or lookup.exception()) and (known := self._cache.last_known(name)):
            self._cache.learn(name, known.record, asked_at)
            return known.record
        return await asyncio.shield(lookup)

    async def _relearn(self, *names: str | None) -> None:
        """After a change, or a slow database would leave them as they were before it."""
        for name in filter(None, names):
            with suppress(FitlineError):
                await self._look_up(name, time.monotonic())

    async def _look_up(self, name: str, asked_at: float) -> Record:
        try:
            record = await self._ask(self._checks, aliases.resolve, name)
        except ModelNotFoundError:
            self._cache.forget(name)
            raise
        self._cache.learn(name, record, asked_at)
        return record

    async def _load_once(self, record: Record) -> Entry:
        if record.id not in self._loads:
            self._loads[record.id] = shared(self._load(record))
            self._loads[record.id].add_done_callback(lambda _: self._loads.pop(record.id))
        return await asyncio.shield(self._loads[record.id])

    async def _load(self, record: Record) -> Entry:
        is_brief = await self._ask(self._reads, models.has_brief, record.id)
        async with self._document(record.id, is_brief, self._load_turns) as document:
            run = asyncio.to_thread if document.nbytes <= _SHORT_DOCUMENT else self._elsewhere
            entry: Entry = await run(partial(document.entry, record, not is_brief))
        self._cache.put(entry)
        return entry

    @asynccontextmanager
    async def _document(
        self, model_id: str, is_brief: bool, turns: asyncio.Semaphore
    ) -> AsyncIterator[Unopened]:
        """Long ones take turns in memory."""
        pieces = self._reads.each(models.read(self._database, model_id, is_brief=is_brief))
        first = await anext(pieces, b"")
        async with turns if len(first) > _SHORT_DOCUMENT else nullcontext():
            yield Unopened([first] + [piece async for piece in pieces])

    async def _ask(self, lane: Lane, query: Callable[..., _T], *arguments: object) -> _T:
        return await lane.call(partial(self._database.ask, query, *arguments))

    async def _free(self, change: Callable[..., _T], *arguments: object) -> _T:
        """A change to what a name means. It takes no space, so it works on a full disk."""
        try:
            return await self._writes.call(partial(self._database.free, change, *arguments))
        finally:
            self._cache.doubt_names()


class MemoryStore(Store):
    """Its database is in memory, with no documents. When full it refuses, and drops nothing."""

    is_durable = False

    async def add(
        self,
        entry: Entry,
        documents: Documents,
        alias: str | None = None,
        retry: Retry | None = None,
    ) -> str:
        cache, model_id = self._cache, None
        if not cache.has_room_for(entry):
            await self.sweep()
        if not cache.has_room_for(entry):
            raise StoreFullError(
                f"The model needs {entry.model.nbytes:,} bytes, and {cache.used:,} of "
                f"{cache.capacity:,} are taken. Delete models, or raise FITLINE_MEMORY_BYTES."
            )
        cache.put(entry)
        try:
            model_id = await super().add(entry, documents, alias, retry)
            return model_id
        finally:
            if model_id != entry.record.id:
                cache.forget(entry.record.id)


def open_store(store: str, capacity: int, elsewhere: Elsewhere = asyncio.to_thread) -> Store:
    return (MemoryStore if store == "memory" else Store)(store, capacity, elsewhere)
