"""A column of numbers, as it is."""

from typing import Literal

from fitline.design.factors.base import Factor


class Number(Factor):
    learns = False

    type: Literal["number"] = "number"

    @property
    def width(self) -> int:
        return 1
