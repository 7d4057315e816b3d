"""Factors: how a column becomes predictors. Each kind is one file, and is listed here."""

from typing import Annotated, get_args

from pydantic import Field

from fitline.design.factors.base import ColumnSummary, Factor, Label
from fitline.design.factors.calendar import Calendar
from fitline.design.factors.category import Category
from fitline.design.factors.computed import Computed
from fitline.design.factors.derived import Derived
from fitline.design.factors.duration import Duration
from fitline.design.factors.flag import Flag
from fitline.design.factors.number import Number
from fitline.design.factors.ones import Ones
from fitline.design.factors.season import Season
from fitline.design.factors.spline import Spline
from fitline.design.factors.time import Time
from fitline.tables.columns import Categories, Clocks, Column, Durations, Flags, Numbers, Times

__all__ = [
    "FOR_COLUMN",
    "FOR_FUNCTION",
    "AnyFactor",
    "AnyInput",
    "ColumnSummary",
    "Factor",
    "Label",
]

_Input = Number | Flag | Time | Duration | Category | Ones
_Derived = Spline | Season | Calendar  # what a formula's functions make of one quantity
AnyInput = Annotated[_Input, Field(discriminator="type")]
AnyFactor = Annotated[_Input | Computed | _Derived, Field(discriminator="type")]
FOR_FUNCTION: dict[str, type[Derived]] = {
    function: kind for kind in get_args(_Derived) for function in kind.usage
}
FOR_COLUMN: dict[type[Column], type[Factor]] = {
    Numbers: Number,
    Flags: Flag,
    Times: Time,
    Clocks: Time,
    Durations: Duration,
    Categories: Category,
}
