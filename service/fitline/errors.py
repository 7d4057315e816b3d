"""Every refusal: a stable code, the cause with its remedy, and the places at fault."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

MAX_FAULTS = 20
_EXCERPT_LENGTH = 40


class Fault(NamedTuple):
    """One bad place in a request, found by a JSON pointer such as /x/3/1."""

    pointer: str
    detail: str


class FitlineError(Exception):
    code: ClassVar[str]

    def __init__(self, detail: str, pointer: str | None = None, faults: Iterable[Fault] = ()):
        super().__init__(detail)
        self.detail = detail
        at_pointer = [] if pointer is None else [Fault(pointer, detail)]
        self.faults = list(islice(faults, MAX_FAULTS)) or at_pointer


class MalformedJsonError(FitlineError):
    code = "malformed_json"


class UnauthorizedError(FitlineError):
    code = "unauthorized"


class ForbiddenError(FitlineError):
    code = "forbidden"


class ModelNotFoundError(FitlineError):
    code = "model_not_found"


class AliasNotFoundError(FitlineError):
    code = "alias_not_found"


class TableNotFoundError(FitlineError):
    code = "table_not_found"


class InUseError(FitlineError):
    code = "in_use"


class TooLargeError(FitlineError):
    code = "too_large"


class InvalidInputError(FitlineError):
    code = "invalid_input"


class SingularError(FitlineError):
    code = "singular"


class UnreadableTableError(FitlineError):
    code = "unreadable_table"


class UnreadableModelError(FitlineError):
    code = "unreadable_model"


class BusyError(FitlineError):
    code = "busy"


class TimedOutError(FitlineError):
    code = "timed_out"


class JobFailedError(FitlineError):
    code = "job_failed"


class StoreUnavailableError(FitlineError):
    code = "store_unavailable"

    def __init__(self, detail: str, cause: str = ""):
        super().__init__(detail)
        self.cause = cause  # for the operator, and not for the caller


class StoreMisconfiguredError(StoreUnavailableError):
    code = "store_misconfigured"


class StoreFullError(FitlineError):
    code = "store_full"


def shorten(text: str) -> str:
    """A user's text, cut short and made safe to encode."""
    cut = text if len(text) <= _EXCERPT_LENGTH else text[:_EXCERPT_LENGTH] + "…"
    return cut.encode(errors="replace").decode()


def excerpt(text: str) -> str:
    """A user's text as a message quotes it."""
    return f"'{shorten(text)}'"


def listing(texts: Sequence[str]) -> str:
    """Names or levels as a message lists them: quoted, and never more than a screenful."""
    shown = ", ".join(excerpt(text) for text in texts[:MAX_FAULTS])
    return shown if len(texts) <= MAX_FAULTS else f"{shown} and {len(texts) - MAX_FAULTS:,} more"


def pointer_to(*path: str | int) -> str:
    """A JSON pointer (RFC 6901)."""
    steps = (shorten(str(step)).replace("~", "~0").replace("/", "~1") for step in path)
    return "".join(f"/{step}" for step in steps)
