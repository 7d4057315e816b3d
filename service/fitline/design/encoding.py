"""How a model's columns become its predictors. The model remembers this, for every query."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fitline.errors import InvalidInputError, excerpt, listing
from fitline.solver.arrays import Floats, Indices
from fitline.tables.columns import Categories, Column, Numbers, Times
from fitline.tables.names import level_key
from fitline.tables.roles import FilePositions
from fitline.tables.table import Table

_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Encoder:
    """For one column. A column of ones stands for the intercept, and gives no predictor."""

    name: str
    type: Literal["number", "time", "category", "ones"]
    origin: int = 0  # time: microseconds from 1970 to day 0
    levels: tuple[str, ...] = ()  # category: sorted, so the baseline comes first

    @property
    def width(self) -> int:
        """How many predictors it gives."""
        return len(self.levels) - 1 if self.type == "category" else int(self.type != "ones")

    def numbers(self, column: Column) -> Floats:
        """One number a row, NaN where missing. For a category: the level, or -1 if unknown."""
        if isinstance(column, Numbers):
            return column.values
        if isinstance(column, Times):
            days: Floats = (column.values - np.datetime64(self.origin, "us")) / _DAY
            return days
        positions = [self._position_of_key.get(level_key(level), -1) for level in column.levels]
        return np.array([*positions, np.nan])[column.codes]

    @cached_property
    def _position_of_key(self) -> dict[str, int]:
        return {level_key(level): position for position, level in enumerate(self.levels)}


def learn_encoder(name: str, column: Column, rows: Indices | slice) -> Encoder:
    """From the rows that the fit uses, none of which is missing."""
    if isinstance(column, Times):
        return Encoder(name, "time", origin=int(column.values[rows].min().astype(np.int64)))
    if isinstance(column, Categories):
        levels = sorted(
            (column.levels[code] for code in np.unique(column.codes[rows])), key=level_key
        )
        with suppress(ValueError):
            levels = sorted(levels, key=float)
        return Encoder(name, "category", levels=tuple(levels))
    return Encoder(name, "number")


@dataclass(frozen=True)
class Encoding:
    encoders: tuple[Encoder, ...]
    layout: FilePositions | None = None

    @cached_property
    def owners(self) -> list[Encoder]:
        """For each predictor, the column that it comes from."""
        return [encoder for encoder in self.encoders for _ in range(encoder.width)]

    @property
    def categories(self) -> list[int | None]:
        """For each predictor, the column whose level it indicates, if any."""
        return [
            index if encoder.type == "category" else None
            for index, encoder in enumerate(self.encoders)
            for _ in range(encoder.width)
        ]

    @property
    def labels(self) -> list[tuple[str, str | None]]:
        """For each predictor, its column's name and its level."""
        return [
            (encoder.name, level)
            for encoder in self.encoders
            for level in (encoder.levels[1:] or [None] * encoder.width)
        ]

    @property
    def ones(self) -> Encoder | None:
        return next((encoder for encoder in self.encoders if encoder.type == "ones"), None)

    def has_intercept(self, fit_intercept: bool) -> bool:
        return fit_intercept or self.ones is not None

    @property
    def is_one_curve(self) -> bool:
        """Whether the only predictor is a number or a time."""
        return len(self.owners) == 1 and self.owners[0].type != "category"

    def encode(self, table: Table, pointer: str) -> Floats:
        """The predictors (m, d) of a query, with NaN where a value is missing."""
        if self._is_plain and table.matrix is not None and len(table.names) == len(self.encoders):
            return table.matrix
        columns = [
            np.ones(table.n_rows) if index is None else _read(encoder, table, index)
            for encoder, index in zip(self.encoders, self._locate(table, pointer), strict=True)
        ]
        return self.expand(columns)

    def expand(self, columns: Sequence[Floats]) -> Floats:
        """From each encoder's `numbers` to the predictors."""
        x = np.empty((len(columns[0]), len(self.owners)), order="F")
        position = 0
        for encoder, values in zip(self.encoders, columns, strict=True):
            block = x[:, position : position + encoder.width]
            block[:] = values[:, None]
            if encoder.type == "category":
                np.equal(block, np.arange(1, len(encoder.levels)), out=block)
                block[np.isnan(values)] = np.nan
            position += encoder.width
        return x

    @cached_property
    def _is_plain(self) -> bool:
        return all(encoder.type == "number" for encoder in self.encoders)

    def _locate(self, table: Table, pointer: str) -> Sequence[int | None]:
        """Each column's index in the table. The column of ones may be left out."""
        if table.named:
            return [
                None
                if encoder.type == "ones" and not table.has(encoder.name)
                else table.find(encoder.name, pointer)
                for encoder in self.encoders
            ]
        width = len(table.names)
        if width == len(self.encoders):
            return range(width)
        if self.layout and width == self.layout.width:
            return self.layout.positions
        if self.ones and width == len(self.encoders) - 1 and not self._may_be_one_row(table):
            indices = iter(range(width))
            return [None if encoder.type == "ones" else next(indices) for encoder in self.encoders]
        names = listing([encoder.name for encoder in self.encoders])
        found = (
            "a flat list is one column. Nest it, a list for each row: [[…]]"
            if table.shape == "flat"
            else f"these rows have {width}. Send one value for each"
        )
        raise InvalidInputError(
            f"The model takes {len(self.encoders)} column(s), {names}, and {found}.", pointer
        )

    def _may_be_one_row(self, table: Table) -> bool:
        """[1, 0.5] could be two values of the predictor, or one row with its 1."""
        if table.shape != "flat" or table.matrix is None or table.n_rows != len(self.encoders):
            return False
        at_ones = [encoder.type == "ones" for encoder in self.encoders]
        return bool((table.matrix[at_ones] == 1).all())


def _read(encoder: Encoder, table: Table, index: int) -> Floats:
    column = table.column(index, "number" if encoder.type == "ones" else encoder.type)
    values = encoder.numbers(column)
    if encoder.type == "ones" and (other := (values != 1) & ~np.isnan(values)).any():
        row = int(other.argmax())
        pointer, words = table.place(row, index)
        raise InvalidInputError(
            f"{words} is {values[row]:g}, but {excerpt(encoder.name)} was 1 throughout the "
            "training data and stands for the intercept. Send 1.",
            pointer,
        )
    if isinstance(column, Categories) and (values < 0).any():
        row = int((values < 0).argmax())
        pointer, words = table.place(row, index)
        raise InvalidInputError(
            f"{words} is {excerpt(column.levels[column.codes[row]])}, a level that the model has "
            f"not seen. The known levels are {listing(encoder.levels)}.",
            pointer,
        )
    return values
