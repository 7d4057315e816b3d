"""Some rows of a table, as a table."""

from dataclasses import replace

import numpy as np

from fitline.errors import FitlineError
from fitline.solver.arrays import Indices, Mask
from fitline.tables.columns import Categories, Clocks, Column, ColumnType, Expected, Times
from fitline.tables.table import Place, Table


def are_local(times: Times, rows: Indices) -> Mask:
    """For each group of rows, along the last axis: whether alone they would be a local clock."""
    if isinstance(times, Clocks) and times.is_local is not None:
        return np.asarray(times.is_local[rows].any(axis=-1))
    return np.full(rows.shape[:-1], isinstance(times, Clocks))


class Subsets:
    """Each column is read once, from all its cells, so that every group reads it alike."""

    def __init__(self, table: Table):
        self.table, self._columns = table, dict[tuple[int, Expected | None], Column]()
        self.refusal: FitlineError | None = None  # of a whole column, and so no one group's fault

    def column(self, index: int, expected: Expected | None) -> Column:
        if (index, expected) not in self._columns:
            try:
                self._columns[index, expected] = self.table.column(index, expected)
            except FitlineError as error:
                self.refusal = error
                raise
        return self._columns[index, expected]


class Subset(Table):
    def __init__(self, subsets: Subsets, rows: Indices):
        self._subsets, self._whole, self._rows = subsets, subsets.table, rows
        self.names, self.named, self.n_rows = self._whole.names, self._whole.named, len(rows)
        self.has, self.find = self._whole.has, self._whole.find  # type: ignore[method-assign]

    def column(self, index: int, expected: Expected | None) -> Column:
        column = self._subsets.column(index, expected)
        if isinstance(column, Clocks):
            kind = Clocks if are_local(column, self._rows) else Times
            return kind(column.values[self._rows])
        if not isinstance(column, Categories):
            return replace(column, values=column.values[self._rows])  # type: ignore[arg-type]
        written = column.written and replace(column.written, codes=column.written.codes[self._rows])
        return Categories(column.levels, column.codes[self._rows], written)

    def guess_type(self, index: int) -> ColumnType:
        return self._whole.guess_type(index)

    def is_text(self, index: int) -> bool:
        return self._whole.is_text(index)

    def place(self, row: int, index: int) -> Place:
        return self._whole.place(int(self._rows[row]), index)
