"""What a Python caller passes: sequences, NumPy arrays, and pandas, polars or Arrow objects."""

from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence, Sized
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from fitline.errors import InvalidInputError, listing
from fitline.tables.cells.coded import CodedTexts
from fitline.tables.cells.column import Cells, array_cells, list_cells
from fitline.tables.cells.frame_times import is_utc, period_starts
from fitline.tables.cells.table import CellTable
from fitline.tables.json_table import Unread, json_table

_MANY_ROWS = 10_000


def python_table(value: object, field: str) -> CellTable:
    """The table that the argument `field` holds, named as the same data in JSON would be."""
    columns = _named_columns(value)
    if columns is None:
        return json_table(_rows(value, field), field, nan_is_missing=True)
    by_name = {
        name: Unread(len(cells), partial(_column, cells)) if _is_series(cells) else _column(cells)
        for name, cells in columns
    }
    if len(by_name) < len(columns):
        names = listing([str(name) for name, _ in columns])
        raise InvalidInputError(f"Duplicate column names among {names}. Rename one.", f"/{field}")
    return json_table(by_name, field, nan_is_missing=True)


def _named_columns(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, np.ndarray):
        return [(name, value[name]) for name in value.dtype.names or ()] or None
    if isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 2):
        return list(value.items())
    if hasattr(value, "collect"):  # a lazy frame
        value = value.collect()
    names = getattr(value, "column_names", getattr(value, "columns", None))
    if names is not None:
        return [(name, value[name]) for name in names]
    name = getattr(value, "name", None)
    return [(name, value)] if isinstance(name, str) and name else None


def _is_arrow(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _is_series(value: Any) -> bool:
    """Of pandas, polars or Arrow."""
    return isinstance(value, Sized) and (_is_arrow(value) or hasattr(value, "isna"))


def _rows(value: Any, field: str) -> Any:
    rows = _column(value)
    if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
        return [dict(row) if isinstance(row, Mapping) else row for row in rows]
    if isinstance(rows, np.ndarray):
        if rows.ndim > 2:
            raise InvalidInputError(
                f"{field} has the shape {rows.shape}. Pass values, or rows of them.", f"/{field}"
            )
        if rows.dtype == object:
            return rows.tolist()
    return rows


def _column(value: Any) -> Any:
    """A list, an array, Cells, or a lone value."""
    if hasattr(value, "isna") and hasattr(value, "dtype"):
        return _pandas_cells(value)
    if _is_arrow(value):
        import polars as pl

        from fitline.tables.cells.series import series_cells

        return series_cells(pl.Series(value))
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value, np.nan) if value.dtype.kind == "f" else value.tolist()
    if isinstance(value, Sequence | Iterator | MappingView) and not isinstance(value, str | bytes):
        return list(cast(Iterable[Any], value))
    return np.atleast_1d(np.asarray(value)) if hasattr(value, "__array__") else value


def _pandas_cells(series: Any) -> Any:
    kind = series.dtype
    if isinstance(kind, np.dtype) and kind.kind != "O":
        return array_cells(np.asarray(series))
    if kind.name.startswith("dictionary<"):
        return replace(_object_cells(series), is_category=True)
    if kind.name.startswith("period["):
        ordinals = np.where(series.isna(), np.nan, series.array.asi8)
        if (starts := period_starts(ordinals, kind.name[7:-1])) is not None:
            return array_cells(starts)
    if getattr(kind, "tz", None):
        cells = array_cells(series.to_numpy("M8[us]"))
        if is_utc(kind.tz):
            return cells
        return replace(cells, local_times=lambda: np.asarray(series.array.tz_localize(None)))
    if kind.kind in "iuf":
        return array_cells(series.to_numpy(np.float64, na_value=np.nan))
    if kind.name.startswith("timestamp["):
        cells = array_cells(series.to_numpy("M8[us]", na_value=np.datetime64("NaT")))
        if is_utc(kind.pyarrow_dtype.tz or "UTC"):
            return cells
        return replace(
            cells, local_times=lambda: _column(series.array.__arrow_array__()).local_times()
        )
    return _coded_cells(series) if _repeats_a_few(series) else _object_cells(series)


def _repeats_a_few(series: Any) -> bool:
    """Among objects, pandas would take 1 and True for the same."""
    if series.dtype.name not in ("category", "str", "string", "boolean"):
        return False
    return len(series) > _MANY_ROWS and 2 * series.iloc[:_MANY_ROWS].nunique() < _MANY_ROWS


def _object_cells(series: Any) -> Cells:
    cells = np.where(series.isna(), None, np.asarray(series.astype(object))).tolist()  # type: ignore[call-overload]
    if series.dtype.name == "category":
        if series.dtype.categories.dtype.name.startswith(("interval", "period")):
            cells = [cell if cell is None else str(cell) for cell in cells]
        return replace(list_cells(cells, nan_is_missing=True), is_category=True)
    found = list_cells(cells, nan_is_missing=True)
    if found.stored_rows is not None and set(map(type, cells)) - {type(None)} == {bool}:
        return replace(found, values=np.array(cells, np.float64), are_flags=True)
    return found


def _coded_cells(series: Any) -> Cells:
    codes, distinct = series.factorize(use_na_sentinel=False)
    few = _object_cells(distinct)
    return replace(few, texts=CodedTexts(few.texts, np.arange(len(few)))).take(codes)
