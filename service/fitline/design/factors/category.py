"""A column of levels, as an indicator for each but the first."""

from contextlib import suppress
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from fitline.design.factors.base import ColumnSummary, Factor, Label, PlaceOfRow, Rows
from fitline.errors import InvalidInputError, excerpt, listing
from fitline.solver.arrays import Floats
from fitline.tables.columns import Categories, Column
from fitline.tables.names import level_key


class Category(Factor):
    reads = "category"
    is_quantity = False

    type: Literal["category"] = "category"
    levels: Annotated[list[str], Field(min_length=1)]  # sorted, so the baseline comes first

    @classmethod
    def learn(cls, name: str, column: Column, rows: Rows) -> Self:
        assert isinstance(column, Categories)
        present = (column.levels[code] for code in np.unique(column.codes[rows]))
        levels = sorted(present, key=level_key)
        with suppress(ValueError):
            levels = sorted(levels, key=float)
        return cls(name=name, levels=levels)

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
        positions = [self._position_of_key.get(level_key(level), -1) for level in column.levels]
        return np.array([*positions, np.nan])[column.codes]

    def check(self, column: Column, values: Floats, place: PlaceOfRow) -> None:
        assert isinstance(column, Categories)
        if (values < 0).any():
            row = int((values < 0).argmax())
            pointer, words = place(row)
            raise InvalidInputError(
                f"{words} is {excerpt(column.levels[column.codes[row]])}, a level that the model "
                f"has not seen. The known levels are {listing(self.levels)}.",
                pointer,
            )

    def expand(self, values: Floats, out: Floats) -> None:
        np.equal(values[:, None], np.arange(1, len(self.levels)), out=out)
        out[np.isnan(values)] = np.nan

    def describe(self) -> ColumnSummary:
        return super().describe() | {"levels": self.levels}

    @cached_property
    def _position_of_key(self) -> dict[str, int]:
        return {level_key(level): position for position, level in enumerate(self.levels)}
