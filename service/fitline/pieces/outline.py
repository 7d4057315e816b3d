"""Which columns play which part, and as what. The first rows settle that for every file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from fitline.design.reading import Observed, observe
from fitline.errors import InvalidInputError
from fitline.limits import NO_LIMITS
from fitline.model.options import TableFitOptions
from fitline.model.sources import roles_of
from fitline.pieces.portions import Portion
from fitline.tables.columns import Column, ColumnType, Expected
from fitline.tables.files.table import FileTable
from fitline.tables.roles import Roles, Series
from fitline.tables.table import Place, Table


class Heading(Table):
    """A table's names without its cells. It may know where some rows came from."""

    def __init__(self, like: Table, origin: Callable[[int, str], Place] | None = None):
        self.names, self.named, self.n_rows, self._origin = like.names, like.named, 0, origin

    def column(self, index: int, expected: Expected | None) -> Column:
        raise TypeError("A heading has no cells.")

    def guess_type(self, index: int) -> ColumnType:
        raise TypeError("A heading has no cells.")

    def place(self, row: int, index: int) -> Place:
        assert self._origin
        return self._origin(row, self.names[index])


@dataclass(frozen=True)
class Outline:
    options: TableFitOptions
    roles: Roles  # in a Heading
    types: Sequence[ColumnType]  # of x

    @classmethod
    def of(cls, portions: Iterable[Portion], options: TableFitOptions) -> Self:
        """Rows in which a predictor is still empty cannot tell its type."""
        outline = None
        for portion in portions:
            with portion.named_in_errors():
                table = portion.read(options)
                roles = roles_of(options, NO_LIMITS, table, options.x, options.y, options.weights)
                columns = observe(roles, options, NO_LIMITS).x
            outline = cls(options, moved(roles, Heading(table)), [c.type for c in columns])
            if not any(column.missing().all() for column in columns):
                break
        if outline is None:
            raise InvalidInputError("The files have no rows.", "/data")
        return outline

    @property
    def names(self) -> set[str]:
        """Of the columns in use."""
        every = [*self.roles.x, self.roles.y, self.roles.weights]
        return {s.table.names[s.position] for s in every if isinstance(s, Series)}

    def read(self, portion: Portion) -> tuple[FileTable, Roles, Observed]:
        table, first = (
            portion.read(self.options, {*self.names, *self.roles.left_out}),
            self.roles.y.table,
        )
        if not first.named and (table.named or len(table.names) != len(first.names)):
            raise InvalidInputError(
                f"The first file has {len(first.names)} columns and no names. This one differs.",
                "/data",
            )
        roles = moved(self.roles, table)
        return table, roles, observe(roles, self.options, NO_LIMITS, self.types)


def moved(roles: Roles, table: Table) -> Roles:
    """The same parts, played by the columns of another table that have the same names."""

    def find(series: Series) -> Series:
        return Series(series.name, table, table.find(series.table.names[series.position], "/data"))

    weights = find(roles.weights) if isinstance(roles.weights, Series) else roles.weights
    return replace(roles, x=list(map(find, roles.x)), y=find(roles.y), weights=weights)
