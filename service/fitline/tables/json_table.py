"""The shapes that data take in JSON: a flat list, rows, records or columns."""

from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, FiniteFloat, Strict, TypeAdapter, ValidationError

from fitline.errors import InvalidInputError, excerpt, listing, pointer_to, shorten
from fitline.tables.columns import Column, ColumnType, Numbers
from fitline.tables.json_cells import describe, is_encodable, read_cells
from fitline.tables.names import default_names, name_key
from fitline.tables.table import Place, Table

_NumberList = Annotated[list[Annotated[FiniteFloat, Strict()]], Strict(), FailFast()]
_LISTS = list, np.ndarray  # a long list of numbers arrives as an array
_FLAT = TypeAdapter(_NumberList)
_ROWS: TypeAdapter[list[list[float]]] = TypeAdapter(Annotated[list[_NumberList], FailFast()])


def json_table(value: Any, field: str) -> Table:
    """The table that a request's `field` holds."""
    if isinstance(value, dict) and value:
        return _Columns(value, field)
    if not isinstance(value, (*_LISTS, dict)):
        raise InvalidInputError(f"{field} is {describe(value)}. Send a list.", f"/{field}")
    if not len(value):
        raise InvalidInputError(f"{field} is empty. Send at least one row.", f"/{field}")
    has_records = isinstance(value, list) and isinstance(value[0], dict)
    return (_Records if has_records else _Rows)(value, field)


class _Rows(Table):
    """A list of rows, or a flat list as a single column."""

    named = False

    def __init__(self, rows: Any, field: str):
        self._field, self.n_rows = field, len(rows)
        self._is_flat = not isinstance(rows[0], _LISTS)
        self.shape = "flat" if self._is_flat else "rows"
        self._rows = rows
        if isinstance(rows, np.ndarray):
            self.matrix = rows.reshape(len(rows), -1)
        else:
            try:
                numbers = (_FLAT if self._is_flat else _ROWS).validate_python(rows)
                self.matrix = np.array(numbers, np.float64).reshape(len(rows), -1)
            except (ValidationError, ValueError):
                self._require_equal_rows()
        if not self._is_flat and not len(rows[0]):
            raise InvalidInputError(f"{field}[0] is empty. A row needs a value.", f"/{field}/0")
        self.names = default_names(1 if self._is_flat else len(rows[0]))

    def column(self, index: int, expected: ColumnType | None) -> Column:
        if self.matrix is not None and expected in (None, "number"):
            return Numbers(self.matrix[:, index])
        if isinstance(self._rows, np.ndarray):
            cells = self._rows.reshape(self.n_rows, -1)[:, index].tolist()
        else:
            cells = self._rows if self._is_flat else [row[index] for row in self._rows]
        return read_cells(cells, expected, lambda row: self.place(row, index))

    def place(self, row: int, index: int) -> Place:
        if self._is_flat:
            return Place(f"/{self._field}/{row}", f"{self._field}[{row}]")
        return Place(f"/{self._field}/{row}/{index}", f"{self._field}[{row}][{index}]")

    def _require_equal_rows(self) -> None:
        for row, cells in enumerate([] if self._is_flat else self._rows):
            if not isinstance(cells, list) or len(cells) != len(self._rows[0]):
                found = f"has {len(cells)}" if isinstance(cells, list) else f"is {describe(cells)}"
                raise InvalidInputError(
                    f"{self._field} is ragged: row 0 has {len(self._rows[0])} values, and row "
                    f"{row} {found}. Give every row the same length.",
                    f"/{self._field}/{row}",
                )


class _Records(Table):
    named = True
    shape = "records"

    def __init__(self, records: Any, field: str):
        self._field, self._records, self.n_rows = field, records, len(records)
        for row, record in enumerate(records):
            if not isinstance(record, dict):
                raise InvalidInputError(
                    f"{field}[{row}] is {describe(record)}, among objects. Send every row alike.",
                    f"/{field}/{row}",
                )
        spellings: dict[str, list[str]] = {}
        for key in dict.fromkeys(chain.from_iterable(records)):
            spellings.setdefault(name_key(key), []).append(key)
        self._spellings = list(spellings.values())
        self.names = _checked_names([keys[0] for keys in self._spellings], field)

    def column(self, index: int, expected: ColumnType | None) -> Column:
        key, *others = self._spellings[index]
        if others:
            keys = {key, *others}
            cells = [self._cell(row, keys) for row in range(self.n_rows)]
        else:
            cells = [record.get(key) for record in self._records]
        return read_cells(cells, expected, lambda row: self.place(row, index))

    def place(self, row: int, index: int) -> Place:
        keys = self._spellings[index]
        key = next((key for key in keys if key in self._records[row]), keys[0])
        return Place(pointer_to(self._field, row, key), f"{self._field}[{row}].{shorten(key)}")

    def _cell(self, row: int, keys: set[str]) -> Any:
        present = [key for key in self._records[row] if key in keys]
        if len(present) > 1:
            raise InvalidInputError(
                f"Duplicate column names in {self._field}[{row}]: {listing(present)}. Rename one.",
                f"/{self._field}/{row}",
            )
        return self._records[row][present[0]] if present else None


class _Columns(Table):
    """Keys that nobody uses may hold anything, so lengths are compared as columns are read."""

    named = True

    def __init__(self, columns: dict[str, Any], field: str):
        self._field, self._keys, self._columns = field, list(columns), list(columns.values())
        self.names = _checked_names(self._keys, field)
        lists = [cells for cells in self._columns if isinstance(cells, _LISTS)]
        if not lists:
            raise InvalidInputError(
                f"{field} is an object that holds no list. To send one record, nest it: [{{…}}].",
                f"/{field}",
            )
        self.n_rows = max(map(len, lists))
        if not self.n_rows:
            raise InvalidInputError(f"{field} is empty. Send at least one row.", f"/{field}")

    def column(self, index: int, expected: ColumnType | None) -> Column:
        cells = self._columns[index]
        is_list = isinstance(cells, _LISTS)
        if not is_list or len(cells) != self.n_rows:
            found = f"has {len(cells)}" if is_list else f"is {describe(cells)}"
            raise InvalidInputError(
                f"The longest column of {self._field} has {self.n_rows} values, and "
                f"{excerpt(self.names[index])} {found}. Send lists of equal length.",
                pointer_to(self._field, self._keys[index]),
            )
        if isinstance(cells, np.ndarray):
            if cells.ndim == 1 and expected in (None, "number"):
                return Numbers(cells)
            cells = cells.tolist()
        return read_cells(cells, expected, lambda row: self.place(row, index))

    def place(self, row: int, index: int) -> Place:
        key = self._keys[index]
        return Place(pointer_to(self._field, key, row), f"{self._field}.{shorten(key)}[{row}]")


def _checked_names(keys: list[str], field: str) -> list[str]:
    if not keys:
        raise InvalidInputError(f"{field} has no columns. Give each record a value.", f"/{field}")
    for key in keys:
        if not is_encodable(key):
            raise InvalidInputError(f"The name {excerpt(key)} is not valid Unicode.", f"/{field}")
    return [key.strip() for key in keys]
