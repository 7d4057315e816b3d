"""What a Python caller passes: sequences, NumPy arrays, and pandas, polars or Arrow objects."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from fitline.errors import InvalidInputError
from fitline.tables.columns import Column, ColumnType, Numbers, Times
from fitline.tables.json_cells import read_cells
from fitline.tables.json_table import json_table
from fitline.tables.table import Place, Table


def python_table(value: object, field: str) -> Table:
    """The table that the argument `field` holds, named as the same data in JSON would be."""
    columns = _named_columns(value)
    if columns is not None:
        return _Arrays([_array(cells) for cells in columns.values()], columns, field)
    if isinstance(value, Sequence) and value and isinstance(value[0], Mapping):
        return json_table([_plain(record) for record in value], field)
    array = _array(value)
    if array.dtype == object and array.ndim == 1:  # perhaps ragged, which JSON's reader explains
        return json_table(_plain(array), field)
    if array.ndim not in (1, 2) or not array.size:
        raise InvalidInputError(
            f"{field} has the shape {array.shape}. Pass one or more values, or rows of them.",
            f"/{field}",
        )
    rows = array.reshape(len(array), -1)
    if array.dtype.kind in "biuf" and np.isfinite(numbers := np.asarray(array, np.float64)).all():
        return json_table(numbers, field)
    return _Arrays(list(rows.T), np.zeros((*array.shape[:1], *array.shape[1:])), field)


class _Arrays(Table):
    def __init__(self, arrays: list[Any], like: Any, field: str):
        if isinstance(like, dict):
            like = {str(name): array for name, array in zip(like, arrays, strict=True)}
        self._arrays, self._outline = arrays, json_table(like, field)
        self.names, self.named = self._outline.names, self._outline.named
        self.n_rows, self.shape = self._outline.n_rows, self._outline.shape

    def column(self, index: int, expected: ColumnType | None) -> Column:
        array = self._arrays[index]
        if array.shape != (self.n_rows,):
            return self._outline.column(index, expected)  # which says what is wrong
        if array.dtype.kind == "M" and expected in (None, "time"):
            return Times(array.astype("datetime64[us]"))
        is_numeric = array.dtype.kind in "biuf" and expected in (None, "number")
        if is_numeric and not np.isinf(array).any():
            return Numbers(np.asarray(array, np.float64))
        return read_cells(_plain(array), expected, lambda row: self.place(row, index))

    def place(self, row: int, index: int) -> Place:
        return self._outline.place(row, index)


def _named_columns(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray):
        return {name: value[name] for name in value.dtype.names or ()} or None
    names = getattr(value, "column_names", getattr(value, "columns", None))
    if names is not None:
        return {name: value[name] for name in names}
    name = getattr(value, "name", None)
    return {name: value} if isinstance(name, str) and name else None


def _array(cells: Any) -> Any:
    if isinstance(cells, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(cells), np.nan, cells.data.astype(object))
    if hasattr(cells, "isna") and not isinstance(cells.dtype, np.dtype):
        return cells.to_numpy(object, na_value=None)
    if not isinstance(cells, Sequence):
        return np.asarray(cells)
    try:
        array = np.asarray(cells)
    except ValueError:
        return np.fromiter(cells, object, len(cells))
    return np.array(cells, object) if array.dtype.kind in "US" else array


def _plain(cell: Any) -> Any:
    """As JSON would hold it."""
    if isinstance(cell, Mapping):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, np.ndarray | list | tuple):
        return [_plain(item) for item in cell]
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float | date) and cell != cell:
        return None
    return cell.isoformat() if isinstance(cell, date) else cell
