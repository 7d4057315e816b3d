"""What every factor is. The defaults are those of a column that is one predictor."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar, NamedTuple, NotRequired, Self

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.design.expression import Expression, call
from fitline.fields import Strict
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.columns import Column, ColumnType, Expected, Numbers, iso_text
from fitline.tables.table import Place

Rows = Indices | slice
Inputs = Mapping[tuple[str, str], Floats]  # the values of columns, by each one's `key`
ExpressedInputs = Mapping[tuple[str, str], Expression]
PlaceOfRow = Callable[[int], Place]


class Label(NamedTuple):
    """Of one predictor. With a level, it is 1 where the column holds that level, and else 0."""

    name: str
    level: str | None = None
    is_formula: bool = False  # its name is a piece of a formula, and not a column's


class ColumnSummary(TypedDict):
    name: str
    type: ColumnType
    origin: NotRequired[Annotated[str, Field(description="time: the instant that is day 0.")]]
    levels: NotRequired[Annotated[list[str], Field(description="category: the baseline first.")]]


class Factor(Strict):
    """Its fields are all that it learnt from the training rows, and all that is stored."""

    reads: ClassVar[ColumnType] = "number"
    is_quantity: ClassVar[bool] = True  # so it has a slope, and can be a curve's axis
    unit: ClassVar[str] = ""
    takes_clock: ClassVar[bool] = False  # the calendar of its times, and not the days between them
    can_be_shared: ClassVar[bool] = False  # by the groups that it `suits`, but for a `day_zero`

    name: str

    @classmethod
    def learn(cls, name: str, column: Column, rows: Rows) -> Self:
        """From the rows that the fit uses, none of which is missing."""
        return cls(name=name)

    @property
    def expects(self) -> Expected:
        """Of the column of a query."""
        return self.reads

    @property
    def labels(self) -> list[Label]:
        return [Label(self.name)]

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def baseline(self) -> Label | None:
        """The level that has no indicator."""
        return None

    @property
    def day_zero(self) -> int | None:
        """Microseconds from 1970, if its values are days from an instant."""
        return None

    def time_text(self, instant: int) -> str:
        """In ISO 8601, from microseconds as `day_zero` counts them."""
        return iso_text(instant).removesuffix("Z" * (self.expects == "clock"))

    def from_day_zero(self, day_zero: int) -> Self:
        return self

    def moved(self, inputs: Mapping[tuple[str, str], "Factor"]) -> "Factor":
        """With these in place of the columns that have their keys."""
        return inputs.get(self.key, self)

    def suits(self, values: Floats) -> Mask | bool:
        """For a stack of groups (g, n), whether each is sure to get this factor for its own."""
        if self.is_quantity:
            return True
        has_each = [(values == level).any(axis=1) for level in range(self.width + 1)]
        return np.asarray(np.logical_and.reduce([(values >= 0).all(axis=1), *has_each]))

    def values(self, column: Column) -> Floats:
        """One number a row, NaN where missing."""
        assert isinstance(column, Numbers)
        return column.values

    def of_plain_cell(self, cell: object) -> list[float] | None:
        """Its predictors for one cell that needs no reading, which is most of a one-row query."""
        return None

    def check(self, column: Column, values: Floats, place: PlaceOfRow) -> None:
        """Refuse the values of a query that the model cannot take."""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.reads

    @property
    def sources(self) -> list[tuple[str, str]]:
        """The keys of the columns that it is computed from."""
        return [self.key]

    @property
    def finest_detail(self) -> float:
        """The length, in its column's units, of its shortest wiggle."""
        return math.inf

    @property
    def cycle(self) -> float:
        """The length after which it repeats, so that no value is beyond its range; else 0."""
        return 0.0

    @property
    def knots_used(self) -> list[float]:
        """Any knots, which the answer must list for its terms to be understood."""
        return []

    def compute(self, inputs: Inputs) -> Floats:
        """Its values in a formula. They are not finite outside its domain."""
        return inputs[self.key]

    def collapse(self, predictors: Floats) -> Floats:
        """Back from what `expand` wrote for a column."""
        return predictors[:, 0]

    def expand(self, values: Floats, out: Floats) -> None:
        """Write the predictors, (rows, width)."""
        out[:] = values[:, None]

    def value_expression(self) -> Expression:
        """As `values`, for exported code."""
        return call("number", self.name)

    def compute_expression(self, inputs: ExpressedInputs) -> Expression:
        """As `compute`, for exported code."""
        return inputs[self.key]

    def expand_expression(self, value: Expression) -> list[Expression]:
        """As `expand`, for exported code."""
        return [value] * self.width

    def describe(self) -> ColumnSummary:
        return {"name": self.name, "type": self.reads}
