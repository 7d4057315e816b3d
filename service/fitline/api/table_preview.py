"""A file as it was read, with enough about each column to choose among them."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from fitline.api.replies import BadCell, Preview, PreviewColumn
from fitline.errors import UnreadableTableError
from fitline.model import files
from fitline.notices import notice
from fitline.tables.columns import Categories, Column, Times, iso_text

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable

_PREVIEW_ROWS = 10
_LONGEST_BAD_CELL = 101  # one more than `missing_values` takes, so a cut text cannot pass for whole


def preview_of(table: "FileTable") -> Preview:
    columns: list[PreviewColumn] = []
    cells: list[list[float | str | None]] = []
    warnings = files.skipped_lines(table)
    for index, name in enumerate(table.names):
        described: PreviewColumn = {"name": name, "type": table.guess_type(index)}
        if table.is_idle(index):
            described["left_out"] = True
        try:
            as_a_fit_would = described["type"] in ("number", "time")
            column = table.column(index, None if as_a_fit_would else described["type"])
        except UnreadableTableError as error:
            described["problem"] = error.detail
            described["bad_cells"] = _bad_cells(table, index, error)
            warnings += notice("undetermined", error.detail)
            cells.append(list(table.texts(index, _PREVIEW_ROWS)))
        else:
            _add_summary(described, column)
            cells.append(_as_cells(column, _values(column)[:_PREVIEW_ROWS]))
        columns.append(described)
    return {
        "columns": columns,
        "n_rows": table.n_rows,
        "rows": [list(row) for row in zip(*cells, strict=True)],
        "reading": asdict(table.reading),
        "warnings": warnings,
    }


def _add_summary(described: PreviewColumn, column: Column) -> None:
    import polars as pl  # which the server itself never loads

    column = column.with_case() if isinstance(column, Categories) else column
    missing = column.missing()
    present = _values(column)[~missing]
    described["n_missing"] = int(np.count_nonzero(missing))
    described["n_distinct"] = pl.Series(present).n_unique()
    if len(present) and not isinstance(column, Categories):
        described["min"], described["max"] = _as_cells(
            column, np.array([present.min(), present.max()])
        )


def _bad_cells(table: "FileTable", index: int, error: UnreadableTableError) -> list[BadCell]:
    rows = [int(fault.pointer.split("/")[1]) for fault in error.faults]
    return [
        {"line": table.line(row), "text": table.cells(index).text(row)[:_LONGEST_BAD_CELL]}
        for row in rows
    ]


def _values(column: Column) -> np.ndarray:
    return column.codes if isinstance(column, Categories) else column.values


def _as_cells(column: Column, values: np.ndarray) -> list[float | str | None]:
    if isinstance(column, Categories):
        return [column.levels[code] if code >= 0 else None for code in values]
    if isinstance(column, Times):
        return [None if np.isnat(time) else iso_text(time) for time in values]
    return list(values.tolist())
