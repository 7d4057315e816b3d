"""Some rows of a table, as a table."""

from dataclasses import replace

from fitline.errors import FitlineError
from fitline.solver.arrays import Indices
from fitline.tables.columns import Categories, Column, ColumnType, Expected
from fitline.tables.table import Place, Table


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
