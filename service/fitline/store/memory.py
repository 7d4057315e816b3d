"""Entries in bounded memory: a store of its own, or the cache in front of a database."""

import heapq
from collections import OrderedDict

from fitline.errors import StoreFullError
from fitline.store.entries import Entry, Position, Record, not_found


class SizedEntries:
    """Entries by ID, least recently used first, with the memory that they take."""

    def __init__(self, capacity: int):
        self.capacity, self.used = capacity, 0
        self._kept: OrderedDict[str, tuple[Entry, int]] = OrderedDict()

    def get(self, model_id: str) -> Entry | None:
        found = self._kept.get(model_id)
        if found is None or found[0].record.has_expired():
            self.discard(model_id)
            return None
        self._kept.move_to_end(model_id)
        return found[0]

    def put(self, entry: Entry) -> None:
        self.discard(entry.record.id)
        size = entry.model.nbytes
        self._kept[entry.record.id] = entry, size
        self.used += size

    def discard(self, model_id: str) -> None:
        self.used -= self._kept.pop(model_id, (None, 0))[1]

    def has_room_for(self, entry: Entry) -> bool:
        return self.used + entry.model.nbytes <= self.capacity

    def least_used(self) -> str:
        return next(iter(self._kept))

    def records(self) -> list[Record]:
        return [entry.record for entry, _ in self._kept.values()]


class MemoryStore:
    """Keeps nothing on disk. When full it refuses, and drops nothing."""

    is_durable = False

    def __init__(self, capacity: int):
        self._kept = SizedEntries(capacity)
        self._expiries: list[tuple[int, Record]] = []

    async def add(self, entry: Entry, document: bytes | None) -> None:
        while self._expiries and self._expiries[0][1].has_expired():
            self._kept.discard(heapq.heappop(self._expiries)[1].id)
        if not self._kept.has_room_for(entry):
            raise StoreFullError(
                f"The model needs {entry.model.nbytes:,} bytes, and {self._kept.used:,} of "
                f"{self._kept.capacity:,} are taken. Delete models, or raise FITLINE_MEMORY_BYTES."
            )
        self._kept.put(entry)
        if entry.record.expires_at is not None:
            heapq.heappush(self._expiries, (entry.record.expires_at, entry.record))

    async def get(self, model_id: str) -> Entry:
        if entry := self._kept.get(model_id):
            return entry
        raise not_found(model_id)

    async def delete(self, model_id: str) -> None:
        await self.get(model_id)
        self._kept.discard(model_id)

    async def page(self, after: Position | None, size: int) -> list[Record]:
        later = (r for r in self._kept.records() if r[:2] > (after or ()) and not r.has_expired())
        return heapq.nsmallest(size, later)

    async def check(self) -> None:
        """Memory always answers."""

    def close(self) -> None:
        """There is nothing to release."""
