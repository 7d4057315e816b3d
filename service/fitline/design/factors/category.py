"""A column of levels, as an indicator for each but the first."""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from fitline.design.expression import Expression, call
from fitline.design.factors.base import ColumnSummary, Factor, Label, PlaceOfRow, Rows
from fitline.errors import InvalidInputError, excerpt, listing
from fitline.solver.arrays import Floats
from fitline.tables.columns import Categories, Column
from fitline.tables.names import LevelIndex, level_key


class Category(Factor):
    reads = "category"
    is_quantity = False
    can_be_shared = True

    type: Literal["category"] = "category"
    levels: Annotated[list[str], Field(min_length=1)]  # sorted, so the baseline comes first
    match_case: bool = False

    @classmethod
    def learn(cls, name: str, column: Column, rows: Rows) -> Self:
        assert isinstance(column, Categories)
        present = (
            column.levels[code] for code in np.flatnonzero(np.bincount(column.codes[rows])).tolist()
        )
        levels = sorted(present)
        try:
            return cls(name=name, levels=sorted(levels, key=float))
        except ValueError:
            return cls(name=name, levels=sorted(levels, key=level_key))

    @property
    def labels(self) -> list[Label]:
        return [Label(self.name, level) for level in self.levels[1:]]

    @property
    def width(self) -> int:
        return len(self.levels) - 1

    @property
    def baseline(self) -> Label:
        return Label(self.name, self.levels[0])

    def values(self, column: Column) -> Floats:
        """The position of each row's level, or -1 if it is unknown."""
        assert isinstance(column, Categories)
        written = column.written or column
        return np.array([*map(self._index.position, written.levels), np.nan])[written.codes]

    def of_plain_cell(self, cell: object) -> list[float] | None:
        if (position := self.spelt_position(cell)) is None:
            return None
        indicators = [0.0] * len(self.levels)
        indicators[position] = 1.0
        return indicators[1:]

    def spelt_position(self, cell: object) -> int | None:
        """If the cell is a level just as it is written."""
        text = str(cell) if type(cell) is int and abs(cell) < 2**53 else cell
        return self._index.spelt.get(text) if type(text) is str and "'" not in text else None

    def check(self, column: Column, values: Floats, place: PlaceOfRow) -> None:
        assert isinstance(column, Categories)
        if np.count_nonzero(values < 0):
            row = int((values < 0).argmax())
            (pointer, words), written = place(row), column.written or column
            raise InvalidInputError(
                f"{words} is {excerpt(written.levels[written.codes[row]])}, a level that the model "
                f"has not seen. The known levels are {listing(self.levels)}. To answer null for "
                'such rows, set `unknown` to "null".',
                pointer,
            )

    def expand(self, values: Floats, out: Floats) -> None:
        out.T[:] = _positions(len(self.levels))[:, None] == values
        if np.count_nonzero(missing := np.isnan(values)):
            out[missing] = np.nan

    def value_expression(self) -> Expression:
        """Each level as it is, and as code would write a number, a date or a truth value."""
        others = {text: None for level in self.levels for text in _typed_spellings(level)}
        spellings = (*self.levels, *others)
        positions = self.values(Categories(spellings, np.arange(len(spellings)))).tolist()
        pairs = zip(spellings, positions, strict=True)
        table = {text: int(at) for text, at in pairs if at >= 0}
        if table.keys() >= {"false", "true"}:  # SQLite has these as numbers
            table = {"0": table["false"], "1": table["true"]} | table
        return call("position", self.name, table)

    def expand_expression(self, value: Expression) -> list[Expression]:
        return [call("equals", value, position) for position in range(1, len(self.levels))]

    def collapse(self, predictors: Floats) -> Floats:
        return predictors @ _positions(len(self.levels))

    def with_baseline(self, level: str) -> Self | None:
        """None if it has no such level."""
        if (first := self._index.position(level)) < 0:
            return None
        levels = [self.levels[first], *self.levels[:first], *self.levels[first + 1 :]]
        return type(self)(name=self.name, levels=levels, match_case=self.match_case)

    def describe(self) -> ColumnSummary:
        return super().describe() | {"levels": self.levels}

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels, self.match_case)


@lru_cache
def _positions(n_levels: int) -> Floats:
    """Of the levels that have an indicator."""
    return np.arange(1.0, n_levels)


def _typed_spellings(level: str) -> list[str]:
    with suppress(ValueError):
        return [repr(float(level)), repr(float(level)).removesuffix(".0")]
    if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", level):
        return [f"{level} 00:00:00", f"{level}T00:00:00"]
    return [level.lower(), level.capitalize()] if level.lower() in ("true", "false") else []
