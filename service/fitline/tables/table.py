"""The one representation in which JSON and files meet: named columns, typed on demand."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from fitline.errors import InvalidInputError, excerpt, listing
from fitline.solver.arrays import Floats
from fitline.solver.caching import cached_property
from fitline.tables.cells.options import CellOptions
from fitline.tables.columns import Column, ColumnType, Expected
from fitline.tables.names import name_key


class Place(NamedTuple):
    """Where a cell is, for a program and for a person."""

    pointer: str  # /x/3/1; in a file, /<row>/<column index>
    words: str  # "x[3][1]"; in a file, "line 5, column 'area'"


class Table(ABC):
    """Columns are typed only when asked for, so one that nobody uses cannot cause an error."""

    names: Sequence[str]
    named: bool  # False when the names are ours (x1, x2, ...), so that only position counts
    n_rows: int
    matrix: Floats | None = None  # all the columns at once, if they came as finite numbers
    ranges: Floats | None = None  # (2, columns) of the matrix, if that is how it was checked
    record: Mapping[str, object] | None = None  # its only row, if its cells mean what they say
    shape: Literal["flat", "rows", "records", "columns"] = "columns"  # as JSON had it

    @abstractmethod
    def column(self, index: int, expected: Expected | None) -> Column:
        """Read a column as `expected`. With None, as what it holds, unless that is plain text."""

    @abstractmethod
    def guess_type(self, index: int) -> ColumnType:
        """The type of most of a column's cells."""

    @abstractmethod
    def place(self, row: int, index: int) -> Place: ...

    def using(self, options: CellOptions) -> "Table":
        """The same table, with its cells read as the options say."""
        return self

    def is_text(self, index: int) -> bool:
        """Whether a column can be used only once it is said to be a category."""
        return False

    def is_idle(self, index: int) -> bool:
        """Whether a column is empty or only numbers the rows, and so has no part by default."""
        return False

    def has(self, name: str) -> bool:
        return name_key(name) in self._indices_by_key

    def find(self, name: str, pointer: str, advice: str = "") -> int:
        """The index of the column that a request, at `pointer`, calls `name`."""
        found = self._indices_by_key.get(name_key(name), [])
        if not found:
            raise InvalidInputError(
                f"There is no column {excerpt(name)}. The columns are {listing(self.names)}."
                + advice,
                pointer,
            )
        if len(found) == 1:
            return found[0]
        cased = [i for i in found if name_key(self.names[i], True) == name_key(name, True)]
        if len(cased) != 1:
            twins = listing([self.names[index] for index in cased or found])
            raise InvalidInputError(
                f"Duplicate column names: {excerpt(name)} could be any of {twins}. Rename one.",
                pointer,
            )
        return cased[0]

    @cached_property
    def _indices_by_key(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(name_key(name), []).append(index)
        return indices
