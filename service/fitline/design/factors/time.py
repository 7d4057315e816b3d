"""A column of times, as days from the first."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from fitline.design.expression import Expression, call
from fitline.design.factors.base import ColumnSummary, Factor, Rows
from fitline.solver.arrays import Floats
from fitline.tables.columns import MICROSECONDS_IN_DAY, Clocks, Column, Expected, Times


class Time(Factor):
    reads = "time"
    unit = "days"
    can_be_shared = True

    type: Literal["time"] = "time"
    # As text, because JavaScript would round so large an integer.
    origin: Annotated[str, Field(pattern=r"^-?[0-9]{1,18}$", description="Microseconds from 1970.")]
    is_clock: bool = False  # offsets are ignored, since a formula takes its local calendar

    @classmethod
    def learn(cls, name: str, column: Column, rows: Rows) -> Self:
        assert isinstance(column, Times)
        origin = str(column.values[rows].view(np.int64).min())
        return cls(name=name, origin=origin, is_clock=isinstance(column, Clocks))

    @property
    def expects(self) -> Expected:
        return "clock" if self.is_clock else "time"

    @property
    def day_zero(self) -> int:
        return int(self.origin)

    def from_day_zero(self, day_zero: int) -> Self:
        return type(self)(name=self.name, origin=str(day_zero), is_clock=self.is_clock)

    def values(self, column: Column) -> Floats:
        assert isinstance(column, Times)
        ticks, days = column.values.view(np.int64), np.empty(len(column.values))
        np.subtract(ticks, self.day_zero, out=days)  # as integers: NumPy's times are slower
        days /= MICROSECONDS_IN_DAY
        if np.count_nonzero(missing := column.missing()):
            days[missing] = np.nan
        return days

    def value_expression(self) -> Expression:
        seconds, microseconds = divmod(self.day_zero, 10**6)
        since = call("clock" if self.is_clock else "microseconds", self.name, seconds)
        return (since - microseconds) / MICROSECONDS_IN_DAY

    def describe(self) -> ColumnSummary:
        return super().describe() | {"origin": self.time_text(self.day_zero)}
