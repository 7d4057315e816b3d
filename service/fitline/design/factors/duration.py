"""A column of durations, in days."""

from typing import Literal

from fitline.design.expression import Expression, call
from fitline.design.factors.base import Factor


class Duration(Factor):
    reads = "duration"
    unit = "days"
    can_be_shared = True

    type: Literal["duration"] = "duration"

    def value_expression(self) -> Expression:
        return call("days", self.name)
