"""Models in bounded memory, and when the database last vouched for each of their names."""

import math
import time
from collections import OrderedDict
from dataclasses import replace

from fitline.store.entries import Entry, Record

_TRUST_SECONDS = 0.6  # before asking again whether a model was deleted, or an alias has moved


class Cache:
    def __init__(self, capacity: int):
        self.capacity, self.used = capacity, 0
        self.changed_at = -math.inf  # this process trusts nothing that it learnt before then
        self._entries: OrderedDict[str, Entry] = OrderedDict()  # least recently used first
        self._names: dict[str, tuple[str, float]] = {}  # the ID, and when it was asked for

    def trusted(self, name: str) -> Entry | None:
        model_id, asked_at = self._names.get(name, ("", -math.inf))
        if asked_at > self.changed_at and time.monotonic() - asked_at < _TRUST_SECONDS:
            return self._live(model_id)
        return None

    def last_known(self, name: str) -> Entry | None:
        return self._live(self._names[name][0]) if name in self._names else None

    def get(self, model_id: str) -> Entry | None:
        return self._entries.get(model_id)

    def learn(self, name: str, record: Record, asked_at: float) -> None:
        if name not in self._names or asked_at >= self._names[name][1]:
            self._names[name] = record.id, asked_at
            if entry := self._entries.get(record.id):  # an alias suspends its expiry
                self._entries[record.id] = replace(entry, record=record)

    def doubt_names(self) -> None:
        self.changed_at = time.monotonic()

    def has_room_for(self, entry: Entry) -> bool:
        return self.used + entry.model.nbytes <= self.capacity

    def put(self, entry: Entry) -> None:
        """The least used models make way for it."""
        if entry.model.nbytes > self.capacity or entry.record.id in self._entries:
            return
        while not self.has_room_for(entry):
            self.forget(next(iter(self._entries)))
        self._entries[entry.record.id] = entry
        self.used += entry.model.nbytes

    def forget(self, name: str) -> None:
        self._names.pop(name, None)
        if entry := self._entries.pop(name, None):
            self.used -= entry.model.nbytes

    def _live(self, model_id: str) -> Entry | None:
        entry = self._entries.get(model_id)
        if entry is None or entry.record.has_expired():
            return None
        self._entries.move_to_end(model_id)
        return entry
