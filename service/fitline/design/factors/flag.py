"""A column that came typed as true and false, as 1 and 0."""

from typing import Literal

from fitline.design.expression import Expression, call
from fitline.design.factors.base import Factor
from fitline.tables.columns import Expected

_SPELLINGS = {
    **dict.fromkeys(("0", "0.0", "false", "False", "FALSE"), 0),
    **dict.fromkeys(("1", "1.0", "true", "True", "TRUE"), 1),
}


class Flag(Factor):
    can_be_shared = True

    type: Literal["flag"] = "flag"

    @property
    def expects(self) -> Expected:
        return "flag"

    def of_plain_cell(self, cell: object) -> list[float] | None:
        return [float(cell)] if isinstance(cell, int) and cell in (0, 1) else None

    def value_expression(self) -> Expression:
        return call("position", self.name, _SPELLINGS)
