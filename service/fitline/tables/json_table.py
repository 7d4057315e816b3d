"""The shapes that data take in JSON and in Python's lists: flat, rows, records or columns."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, FiniteFloat, Strict, TypeAdapter, ValidationError

from fitline.errors import InvalidInputError, excerpt, listing, pointer_to, shorten
from fitline.solver.caching import cached_property
from fitline.solver.ranges import finite_ranges
from fitline.tables.cells.column import Cells, array_cells, list_cells
from fitline.tables.cells.table import CellTable
from fitline.tables.names import default_names, name_key
from fitline.tables.table import Place


class Unread:
    """A column of a frame, which is converted only if it is used."""

    def __init__(self, length: int, read: Callable[[], Cells]):
        self._length, self._read = length, read

    def __len__(self) -> int:
        return self._length

    @cached_property
    def cells(self) -> Cells:
        return self._read()


_NumberList = Annotated[list[Annotated[FiniteFloat, Strict()]], Strict(), FailFast()]
_LISTS = list, tuple, np.ndarray, Cells, Unread  # a long list of numbers arrives as an array
_NUMBERS = TypeAdapter(_NumberList)


def json_table(value: Any, field: str, nan_is_missing: bool = False) -> CellTable:
    """The table that a request's `field` holds. One value alone is a list of one, as R sends it."""
    if value is None:
        raise InvalidInputError(f"{field} is null. Send a list.", f"/{field}")
    if not isinstance(value, (*_LISTS, dict)):
        value = [value]
    if not len(value):
        raise _no_rows(field)
    if isinstance(value, dict):
        return _Columns(value, field, nan_is_missing)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return _NumberRecords(value, field)
    has_records = isinstance(value, list) and isinstance(value[0], dict)
    return (_Records if has_records else _Rows)(value, field, nan_is_missing)


def describe(cell: Any) -> str:
    if isinstance(cell, str):
        return f"the text {excerpt(cell)}"
    if cell is None or isinstance(cell, bool):
        return {None: "null", True: "true", False: "false"}[cell]
    if isinstance(cell, int | float):
        return "a number"
    return "an object" if isinstance(cell, dict) else "a list"


def _no_rows(field: str) -> InvalidInputError:
    return InvalidInputError(f"{field} is empty. Send at least one row.", f"/{field}")


def _wrong_length(cells: Any, length: int) -> str | None:
    """What it has or is, unless it is a list of that length."""
    if not isinstance(cells, _LISTS):
        return f"is {describe(cells)}"
    return None if len(cells) == length else f"has {len(cells)}"


def _in_record(field: str, row: int, key: str) -> Place:
    return Place(pointer_to(field, row, key), f"{field}[{row}].{shorten(key)}")


def _cells(column: Any, nan_is_missing: bool) -> Cells:
    if isinstance(column, Cells):
        return column
    if isinstance(column, Unread):
        return column.cells
    if isinstance(column, np.ndarray) and column.ndim == 1:
        return array_cells(column)
    return list_cells(column, nan_is_missing)


def _are_equal_lists(rows: Any) -> bool:
    return set(map(type, rows)) <= {list, tuple} and len(set(map(len, rows))) == 1


class _Rows(CellTable):
    """A list of rows, or a flat list as a single column."""

    named = False

    def __init__(self, rows: Any, field: str, nan_is_missing: bool):
        self._rows, self._field, self._nan_is_missing = rows, field, nan_is_missing
        self.n_rows = len(rows)
        self._is_flat = isinstance(rows, Cells) or not isinstance(rows[0], _LISTS)
        self.shape = "flat" if self._is_flat else "rows"
        if isinstance(rows, np.ndarray):
            matrix = rows.reshape(len(rows), -1)
            self.ranges = finite_ranges(matrix) if rows.dtype == np.float64 else None
            self.matrix = None if self.ranges is None else matrix
        elif self._is_flat or _are_equal_lists(rows):
            with suppress(ValidationError):
                cells = rows if self._is_flat else list(chain.from_iterable(rows))
                numbers = _NUMBERS.validate_python(cells)
                self.matrix = np.fromiter(numbers, np.float64, len(numbers)).reshape(len(rows), -1)
        else:
            self._require_equal_rows()
        if not self._is_flat and not len(rows[0]):
            raise InvalidInputError(f"{field}[0] is empty. A row needs a value.", f"/{field}/0")
        self.names = default_names(1 if self._is_flat else len(rows[0]))

    def given(self, index: int) -> Cells:
        rows = self._rows
        if not self._is_flat:
            rows = rows[:, index] if isinstance(rows, np.ndarray) else [row[index] for row in rows]
        return _cells(rows, self._nan_is_missing)

    def place(self, row: int, index: int) -> Place:
        if self._is_flat:
            return Place(f"/{self._field}/{row}", f"{self._field}[{row}]")
        return Place(f"/{self._field}/{row}/{index}", f"{self._field}[{row}][{index}]")

    def _require_equal_rows(self) -> None:
        for row, cells in enumerate(self._rows):
            if found := _wrong_length(cells, len(self._rows[0])):
                raise InvalidInputError(
                    f"{self._field} is ragged: row 0 has {len(self._rows[0])} values, and row "
                    f"{row} {found}. Give every row the same length.",
                    f"/{self._field}/{row}",
                )


class _Records(CellTable):
    named = True
    shape = "records"

    def __init__(self, records: Any, field: str, nan_is_missing: bool):
        self._records, self._field, self._nan_is_missing = records, field, nan_is_missing
        self.n_rows = len(records)
        if len(records) == 1 and _has_plain_keys(records[0]):
            self.record, self.names = records[0], list(records[0])
            self._spellings = [[key] for key in self.names]
            return
        if set(map(type, records)) != {dict}:
            row = next(row for row, record in enumerate(records) if type(record) is not dict)
            raise InvalidInputError(
                f"{field}[{row}] is {describe(records[row])}, among objects. Send every row alike.",
                f"/{field}/{row}",
            )
        is_uniform = len(set().union(*records)) == len(records[0])
        keys = list(records[0] if is_uniform else dict.fromkeys(chain.from_iterable(records)))
        merged = {key: name_key(str(key)) for key in keys}
        # T and t are two columns if one record has both, and else two spellings of one.
        twins: set[str] = set()
        for record in records if len(set(merged.values())) < len(keys) else ():
            seen: dict[str, Any] = {}
            twins.update(merged[key] for key in record if seen.setdefault(merged[key], key) != key)
        spellings: dict[str, list[Any]] = {}
        for key, name in merged.items():
            spellings.setdefault(name_key(str(key), name in twins), []).append(key)
        self._spellings = list(spellings.values())
        if not keys:
            raise InvalidInputError(
                f"{field} has no columns. Give each record a value.", f"/{field}"
            )
        self.names = [str(keys[0]).strip() for keys in self._spellings]

    def given(self, index: int) -> Cells:
        key, *others = self._spellings[index]
        if others:
            keys = {key, *others}
            cells = [self._cell(row, keys) for row in range(self.n_rows)]
        else:
            try:
                cells = list(map(itemgetter(key), self._records))
            except KeyError:
                cells = [record.get(key) for record in self._records]
        return list_cells(cells, self._nan_is_missing)

    def place(self, row: int, index: int) -> Place:
        keys = self._spellings[index]
        key = str(next((key for key in keys if key in self._records[row]), keys[0]))
        return _in_record(self._field, row, key)

    def _cell(self, row: int, keys: set[str]) -> Any:
        present = [key for key in self._records[row] if key in keys]
        if len(present) > 1:
            raise InvalidInputError(
                f"Duplicate column names in {self._field}[{row}]: {listing(present)}. Rename one.",
                f"/{self._field}/{row}",
            )
        return self._records[row][present[0]] if present else None


def _has_plain_keys(record: dict[Any, Any]) -> bool:
    """Each is its own name, and no spelling of another."""
    words = {
        key.lower() for key in record if type(key) is str and key.isascii() and key.isidentifier()
    }
    return 0 < len(words) == len(record)


class _Columns(CellTable):
    """Keys that nobody uses may hold anything, so lengths are compared as columns are read."""

    named = True

    def __init__(self, columns: dict[Any, Any], field: str, nan_is_missing: bool):
        self._field, self._nan_is_missing = field, nan_is_missing
        self._keys, self._given = list(map(str, columns)), list(columns.values())
        self.names = [key.strip() for key in self._keys]
        if not any(isinstance(cells, _LISTS) for cells in self._given):  # one record
            self.record = columns if _has_plain_keys(columns) else None
            self._given = [[cell] for cell in self._given]
        self.n_rows = max(len(cells) for cells in self._given if isinstance(cells, _LISTS))
        if not self.n_rows:
            raise _no_rows(field)

    def given(self, index: int) -> Cells:
        cells = self._given[index]
        if found := _wrong_length(cells, self.n_rows):
            raise InvalidInputError(
                f"The longest column of {self._field} has {self.n_rows} values, and "
                f"{excerpt(self.names[index])} {found}. Send lists of equal length.",
                pointer_to(self._field, self._keys[index]),
            )
        return _cells(cells, self._nan_is_missing)

    def place(self, row: int, index: int) -> Place:
        key = self._keys[index]
        return Place(pointer_to(self._field, key, row), f"{self._field}.{shorten(key)}[{row}]")


class _NumberRecords(_Columns):
    """Records that all hold the same numbers, as the JSON parser gathers a long list of them."""

    shape = "records"

    def __init__(self, records: np.ndarray, field: str):
        super().__init__({key: records[key] for key in records.dtype.names or ()}, field, False)

    def place(self, row: int, index: int) -> Place:
        return _in_record(self._field, row, self._keys[index])
