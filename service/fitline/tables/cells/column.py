"""One column as it was given, before anyone has said what it means."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from fitline.solver.arrays import Indices, Mask
from fitline.solver.caching import cached_property
from fitline.tables.cells.spelling import JSON_NAN, MISSING, NOT_PLAIN, TO_ASCII, to_ascii
from fitline.tables.cells.texts import ListTexts, Texts
from fitline.tables.columns import NO_TIME

_SAMPLE_SIZE = 200
_EPOCH = datetime(1970, 1, 1)
_is_missing = re.compile(MISSING).fullmatch


class BadCellsError(Exception):
    """Cells that cannot be read. The table, which knows their places, words the refusal."""

    def __init__(self, bad: Mask, cause: str, remedy: str):
        super().__init__(cause)
        self.rows = np.flatnonzero(bad)
        self.cause = cause  # completes "'abc' …"
        self.remedy = remedy


@dataclass(frozen=True, eq=False)
class Cells:
    texts: Texts
    values: np.ndarray | None = None  # if all came typed: numbers, datetime64 or timedelta64
    # Among text, the cells that came typed. Their text is ours, so that no decimal mark or date
    # format of the user's applies to it.
    stored_rows: Mask | None = None
    is_category: bool = False  # by its declared type
    are_flags: bool = False  # typed as true and false, which `values` has as 1 and 0
    source: Any = None  # the series that they came as, to be written out again
    local_times: Callable[[], np.ndarray] | None = None  # of times in a zone other than UTC

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Indices) -> "Cells":
        values, stored = (a if a is None else a[rows] for a in (self.values, self.stored_rows))
        return replace(self, texts=self.texts.take(rows), values=values, stored_rows=stored)

    def blank(self, rows: Mask) -> "Cells":
        if self.values is None:
            return replace(self, texts=self.texts.blank(rows))
        nothing = np.nan if self.values.dtype.kind in "iuf" else np.array("NaT", self.values.dtype)
        values = np.where(rows, nothing, self.values)
        return replace(self, texts=ListTexts(values), values=values)

    def present_among(self, rows: Mask) -> Mask:
        """Which of them are not missing. The other cells are not looked at."""
        if not (count := np.count_nonzero(rows)):
            return rows
        if count > len(self) // 4:
            return rows & ~self.missing
        present = rows.copy()
        present[rows] = ~self.take(np.flatnonzero(rows)).missing
        return present

    def text(self, row: int) -> str:
        return self.texts.some([row])[0]

    @cached_property
    def stored(self) -> Mask:
        if self.stored_rows is None:
            return np.full(len(self), self.values is not None)
        return self.stored_rows

    @cached_property
    def ascii_texts(self) -> Texts:
        """The texts, with ASCII in place of full-width digits, true minus signs and the like."""
        changes = {chr(code): chr(to) for code, to in TO_ASCII.items()}
        return self.texts if self.texts.is_ascii() else self.texts.replace(changes)

    @cached_property
    def missing(self) -> Mask:
        """The cells that hold no value, if this is no column of categories."""
        return self.texts.matches(MISSING) if self.values is None else self.empty

    @cached_property
    def empty(self) -> Mask:
        return self.texts.empty() if self.values is None else self.values != self.values

    @cached_property
    def sample(self) -> list[str]:
        """Texts of cells that are not missing, from all along the column."""
        texts = [
            text for text in self._spread(None) if text[-1:].isdigit() or not _is_missing(text)
        ]
        if 2 * len(texts) < _SAMPLE_SIZE < len(self):
            return self._spread(np.flatnonzero(~self.missing))
        return texts

    @cached_property
    def written_sample(self) -> list[str]:
        """The same, of the cells that came as text."""
        if self.stored_rows is None:
            return self.sample if self.values is None else []
        return self._spread(np.flatnonzero(~self.stored_rows & ~self.missing))

    def _spread(self, among: Indices | None) -> list[str]:
        count = len(self) if among is None else len(among)
        size = min(count, _SAMPLE_SIZE)
        picks = np.arange(size) * (count - 1) // max(size - 1, 1)
        return list(
            map(to_ascii, self.texts.some((picks if among is None else among[picks]).tolist()))
        )


def array_cells(array: np.ndarray) -> Cells:
    if array.dtype == bool:
        return Cells(ListTexts(array), array.astype(np.float64), are_flags=True)
    if array.dtype in ("m8[Y]", "m8[M]"):  # NumPy's average year and month
        array = array.astype("m8[s]")
    if array.dtype.kind == "S":
        return Cells(ListTexts(array))
    if array.dtype.kind in "iufMm":
        return Cells(ListTexts(array), array)
    return list_cells(array.tolist(), nan_is_missing=True)


def list_cells(cells: Sequence[Any], nan_is_missing: bool) -> Cells:
    types = set(map(type, cells))
    if types == {str}:
        return Cells(ListTexts(list(cells)))
    if types <= {float, int, type(None)}:
        try:
            values = np.fromiter(cells, np.float64, len(cells))
        except OverflowError:
            pass  # its text is refused as too large
        else:
            n_gaps = np.count_nonzero(np.isnan(values))
            if nan_is_missing or not n_gaps or n_gaps == cells.count(None):
                return array_cells(values)
    if (kinds := types - {type(None)}) == {date}:
        first = _EPOCH.toordinal()
        days = [NO_TIME if cell is None else cell.toordinal() - first for cell in cells]
        return array_cells(np.array(days, np.int64).view("M8[D]"))
    if kinds == {datetime} and not any(cell and cell.tzinfo for cell in cells):
        ticks = [NO_TIME if c is None else (c - _EPOCH) // timedelta.resolution for c in cells]
        return array_cells(np.array(ticks, np.int64).view("M8[us]"))
    texts = [_text(cell, nan_is_missing) for cell in cells]
    return Cells(ListTexts(texts), None, np.array([not isinstance(c, str) for c in cells], bool))


def _text(cell: Any, nan_is_missing: bool) -> str:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.char}8[us]").item()
    if cell is None or isinstance(cell, str):
        return cell or ""
    if type(cell).__name__ == "NAType":  # pandas', which need not be installed
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if not isinstance(cell, int | float | np.number | Decimal | date | time | timedelta):
        return NOT_PLAIN
    if cell != cell:
        return "" if nan_is_missing else JSON_NAN
    return str(cell).removesuffix(".0")
