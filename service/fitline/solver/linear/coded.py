"""Predictors whose categories are held as each row's level, and not as indicator columns."""

from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.ranges import column_ranges


@dataclass(frozen=True)
class Coded:
    """It stands for an array (n, d), and gives any rows of that array on demand."""

    numbers: Floats  # (n, k)
    columns: Indices  # where those stand among the d
    levels: list[Indices]  # of each category, with 0 for the baseline
    spans: list[slice]  # of each category's indicators

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns) + sum(span.stop - span.start for span in self.spans)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Indices) -> Floats:
        numbers = self.numbers[rows]
        x = np.zeros((len(numbers), self.shape[1]), order="F")
        x[:, self.columns] = numbers
        for levels, span in zip(self.levels, self.spans, strict=True):
            marked = np.flatnonzero(own := levels[rows])
            x[marked, own[marked] + (span.start - 1)] = 1
        return x


Predictors = Floats | Coded


def predictor_ranges(x: Predictors) -> tuple[Floats, Floats]:
    """A category is taken to have each of its levels."""
    if not isinstance(x, Coded):
        return column_ranges(x)
    lows, highs = np.zeros(x.shape[1]), np.ones(x.shape[1])
    lows[x.columns], highs[x.columns] = column_ranges(x.numbers)
    return lows, highs
