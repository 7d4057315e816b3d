"""What a store holds, and the interface of a store."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fitline.errors import ModelNotFoundError, excerpt
from fitline.model.model import Model

ID_PATTERN = "[0-9a-f]{32}"
_ID = re.compile(ID_PATTERN)


class Record(NamedTuple):
    """A model's line in the listing. Times are microseconds from 1970."""

    created_at: int
    id: str
    expires_at: int | None
    kind: str
    name: str | None
    n_used: int

    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()


Position = tuple[int, str]  # the created_at and id of the last record seen


@dataclass(frozen=True, slots=True)
class Entry:
    record: Record
    model: Model


class Store(Protocol):
    is_durable: bool  # so `add` needs the model's document

    async def add(self, entry: Entry, document: bytes | None) -> None: ...

    async def get(self, model_id: str) -> Entry: ...

    async def delete(self, model_id: str) -> None: ...

    async def page(self, after: Position | None, size: int) -> list[Record]:
        """Oldest first."""

    async def check(self) -> None:
        """Raise StoreUnavailableError unless the store answers."""

    def close(self) -> None: ...


def now() -> int:
    return time.time_ns() // 1000


def new_entry(model: Model, ttl_seconds: float | None) -> Entry:
    created_at = now()
    expires_at = None if ttl_seconds is None else created_at + round(ttl_seconds * 1e6)
    kind, name, n_used = model.report["model"], model.report.get("name"), model.report["n_used"]
    record = Record(created_at, secrets.token_hex(16), expires_at, kind, name, int(n_used))
    return Entry(record, model)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def not_found(model_id: str) -> ModelNotFoundError:
    return ModelNotFoundError(
        f"There is no model {excerpt(model_id)}: it was deleted, has expired or never existed. "
        "GET /models lists those that do."
    )
