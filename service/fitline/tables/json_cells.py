"""What the cells of one JSON column mean. Text has one reading here: a plain number or ISO 8601."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import numpy as np

from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, excerpt
from fitline.tables.columns import Categories, Column, ColumnType, Numbers, Times
from fitline.tables.table import Place

_T = TypeVar("_T")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_YEAR_AND_MONTH = re.compile(r"\d{4}-\d\d")
_MISSING = frozenset({"", "n/a", "na"})
_IF_NOT_NUMBERS = (
    " A column may instead hold only times, like 2024-01-31T12:00:00Z, or be listed in "
    "`categorical`."
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NOT_A_TIME = np.iinfo(np.int64).min


class _BadCellError(Exception):
    """Its text completes "x[3] …"."""


def read_cells(
    cells: Sequence[Any], expected: ColumnType | None, place: Callable[[int], Place]
) -> Column:
    if expected == "category":
        return Categories.of(_each(cells, _level, place))
    if expected == "time" or (expected is None and _starts_with_time(cells)):
        return _times(cells, place)
    if set(map(type, cells)) <= {float, int, type(None)}:
        with suppress(OverflowError):
            values = np.array(cells, np.float64)
            if np.count_nonzero(~np.isfinite(values)) == cells.count(None):
                return Numbers(values)
    advice = "" if expected else _IF_NOT_NUMBERS
    return Numbers(np.array(_each(cells, lambda cell: _number(cell, advice), place), np.float64))


def is_encodable(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which no answer could carry back."""
    return text.isascii() or text.encode(errors="replace").decode() == text


def describe(cell: Any) -> str:
    if isinstance(cell, str):
        return f"the text {excerpt(cell)}"
    if cell is None or isinstance(cell, bool):
        return {None: "null", True: "true", False: "false"}[cell]
    if isinstance(cell, int | float):
        return "a number"
    return "an object" if isinstance(cell, dict) else "a list"


def _each(
    cells: Sequence[Any], read: Callable[[Any], _T], place: Callable[[int], Place]
) -> list[_T]:
    values: list[_T] = []
    faults: list[Fault] = []
    for row, cell in enumerate(cells):
        try:
            values.append(read(cell))
        except _BadCellError as error:
            pointer, words = place(row)
            faults.append(Fault(pointer, f"{words} {error}"))
            if len(faults) == MAX_FAULTS:
                break
    if faults:
        raise InvalidInputError(faults[0].detail, faults=faults)
    return values


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _MISSING)


def _number(cell: Any, advice: str = "") -> float:
    if _is_missing(cell):
        return math.nan
    if isinstance(cell, str):
        if not _NUMBER.fullmatch(cell.strip()):
            raise _BadCellError(
                f"is {describe(cell)}, not a number. Write numbers like 1234.5.{advice}"
            )
    elif type(cell) not in (int, float):
        raise _BadCellError(f"is {describe(cell)}, not a number.")
    with suppress(OverflowError):
        if math.isfinite(value := float(cell)):
            return value
    raise _BadCellError(
        "is not finite: it is NaN, Infinity or beyond 1.8e308. For a missing value, send null."
    )


def _level(cell: Any) -> str | None:
    if cell is None or (isinstance(cell, str) and is_encodable(cell)):
        return cell
    if isinstance(cell, bool):
        return describe(cell)
    if isinstance(cell, int | float):
        value = _number(cell)
        if abs(value) >= 2**53:
            raise _BadCellError("is too long a number to tell levels apart. Send it as text.")
        return str(int(value)) if value.is_integer() else repr(value)
    raise _BadCellError(f"is {describe(cell)}. A category must be valid text or a number.")


def _starts_with_time(cells: Sequence[Any]) -> bool:
    with suppress(_BadCellError):
        return _moment(next((cell for cell in cells if not _is_missing(cell)), None)) is not None
    return False


def _moment(cell: Any) -> datetime | None:
    if _is_missing(cell):
        return None
    if isinstance(cell, str) and not _NUMBER.fullmatch(text := cell.strip().upper()):
        with suppress(ValueError):
            return datetime.fromisoformat(text + "-01" if _YEAR_AND_MONTH.fullmatch(text) else text)
    raise _BadCellError(
        f"is {describe(cell)}, in a column of times. Write it like 2024-01-31 or "
        "2024-01-31T12:00:00+01:00."
    )


def _times(cells: Sequence[Any], place: Callable[[int], Place]) -> Times:
    moments = _each(cells, _moment, place)
    example_rows = {m.tzinfo is None: row for row, m in enumerate(moments) if m is not None}
    if len(example_rows) == 2:
        bare, with_offset = place(example_rows[True]), place(example_rows[False])
        raise InvalidInputError(
            f"{with_offset.words} has a UTC offset and {bare.words} has none. "
            "Give an offset to every time, or to none.",
            bare.pointer,
        )
    epoch = _EPOCH.replace(tzinfo=None) if True in example_rows else _EPOCH
    ticks = [_NOT_A_TIME if m is None else (m - epoch) // _MICROSECOND for m in moments]
    return Times(np.array(ticks, np.int64).view("datetime64[us]"))
