"""What a store holds. Times are microseconds from 1970."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import NamedTuple

from fitline.errors import ModelNotFoundError, excerpt
from fitline.model.any_model import AnyModel

ID_PATTERN = "[0-9a-f]{32}"
NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"  # of an ID or an alias
_ID, _NAME = re.compile(ID_PATTERN), re.compile(NAME_PATTERN)
Bytes = bytes | memoryview
Position = tuple[int, str]  # the created_at and id of the last record seen


class Record(NamedTuple):
    """A model's line in the listing."""

    created_at: int
    id: str
    expires_at: int | None
    kind: str
    name: str | None
    n_used: int

    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()


@dataclass(frozen=True, slots=True)
class Entry:
    record: Record
    model: AnyModel
    is_whole: bool = True  # False if its results for each row were left in the database

    def __post_init__(self) -> None:
        _ = self.model.nbytes  # measured where the model is made, and not on the event loop


class Documents(NamedTuple):
    whole: Bytes
    brief: Bytes | None = None  # without the results for each row, if there are any


class Alias(NamedTuple):
    name: str
    model_id: str
    previous: str | None
    updated_at: int


class Retry(NamedTuple):
    """Digests of an Idempotency-Key, and of the request that it came with."""

    key: str
    request: str


def now() -> int:
    return time.time_ns() // 1000


def new_record(model: AnyModel, ttl_seconds: float | None) -> Record:
    created_at = now()
    expires_at = None if ttl_seconds is None else created_at + round(ttl_seconds * 1e6)
    kind, name, n_used = model.report["model"], model.report.get("name"), model.report["n_used"]
    return Record(created_at, secrets.token_hex(16), expires_at, kind, name, int(n_used))


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def require_name(text: str) -> None:
    """What can be neither an ID nor an alias never reaches the database."""
    if not _NAME.fullmatch(text):
        raise not_found(text)


def not_found(name: str) -> ModelNotFoundError:
    return ModelNotFoundError(
        f"There is no model {excerpt(name)}: it was deleted, has expired or never existed. "
        "GET /models lists those that do, and GET /aliases their aliases."
    )
