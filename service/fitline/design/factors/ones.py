"""A column of ones. It stands for the intercept, and gives no predictor."""

from typing import Literal

import numpy as np

from fitline.design.factors.base import Factor, Label, PlaceOfRow
from fitline.errors import InvalidInputError, excerpt
from fitline.solver.arrays import Floats
from fitline.tables.columns import Column


class Ones(Factor):
    is_quantity = False

    type: Literal["ones"] = "ones"

    @property
    def labels(self) -> list[Label]:
        return []

    def check(self, column: Column, values: Floats, place: PlaceOfRow) -> None:
        if (other := (values != 1) & ~np.isnan(values)).any():
            row = int(other.argmax())
            pointer, words = place(row)
            raise InvalidInputError(
                f"{words} is {values[row]:g}, but {excerpt(self.name)} was 1 throughout the "
                "training data and stands for the intercept. Send 1.",
                pointer,
            )
