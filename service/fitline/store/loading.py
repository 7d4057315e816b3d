"""From a stored document back to a model, in whichever process can afford it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import orjson

from fitline.errors import FitlineError, UnreadableModelError
from fitline.limits import NO_LIMITS
from fitline.model.any_model import AnyModel, from_document
from fitline.store.entries import Entry, Record

Elsewhere = Callable[[Callable[[], Any]], Awaitable[Any]]  # runs work away from the event loop


@dataclass(frozen=True)
class Unopened:
    pieces: list[bytes]

    @property
    def nbytes(self) -> int:
        return sum(map(len, self.pieces))

    def open(self) -> AnyModel:
        try:
            return from_document(orjson.loads(b"".join(self.pieces)), NO_LIMITS)
        except orjson.JSONDecodeError:
            cause = (
                "Its document is damaged, and is not JSON. Restore it from a backup, or refit it."
            )
        except FitlineError as error:
            cause = error.detail
        raise UnreadableModelError(
            f"This stored model cannot be opened; no other is affected. {cause}"
        )

    def entry(self, record: Record, is_whole: bool) -> Entry:
        model = self.open()
        brief = model.brief
        return Entry(record, brief, is_whole and brief is model)
