"""A column of numbers, as it is."""

from typing import Literal

from fitline.design.factors.base import Factor


class Number(Factor):
    can_be_shared = True

    type: Literal["number"] = "number"

    @property
    def width(self) -> int:
        return 1

    def of_plain_cell(self, cell: object) -> list[float] | None:
        return [cell] if (type(cell) is float or type(cell) is int) and abs(cell) < 1e308 else None
