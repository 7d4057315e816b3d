"""Factors: how a column becomes predictors. Each kind is one file, and is listed here."""

from typing import Annotated

from pydantic import Field

from fitline.design.factors.base import ColumnSummary, Factor, Label
from fitline.design.factors.category import Category
from fitline.design.factors.duration import Duration
from fitline.design.factors.number import Number
from fitline.design.factors.ones import Ones
from fitline.design.factors.time import Time

__all__ = ["FOR_TYPE", "AnyFactor", "ColumnSummary", "Factor", "Label"]

AnyFactor = Annotated[Number | Time | Duration | Category | Ones, Field(discriminator="type")]
FOR_TYPE: dict[str, type[Factor]] = {
    kind.reads: kind for kind in (Number, Time, Duration, Category)
}
