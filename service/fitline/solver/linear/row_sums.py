"""What the statistics of a fit need from its rows, as sums that add up over runs of rows."""

import math
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.covariance import ALL_ROWS, ErrorCovariance
from fitline.solver.residuals import freedom


class RowSums(NamedTuple):
    """Weighted, and in the problem's scaled units."""

    weight: float
    squares: float
    sizes: float
    known_weight: float  # of the rows that can be left out
    missed: float  # their squared errors when they are
    log_determinant: float
    steps: float  # the squared differences of neighbours
    first: float
    last: float
    irreplaceable: Indices  # the rows that cannot be left out

    @classmethod
    def of(
        cls, residuals: Floats, leverage: Floats, errors: ErrorCovariance, start: int
    ) -> "RowSums":
        weights, free = errors.weights, freedom(leverage)
        missed = np.divide(errors.unpredicted(residuals), free, out=free)
        missed[alone := np.flatnonzero(np.isnan(missed))] = 0
        if weights is None:
            weight, lost = float(len(missed)), float(len(alone))
            sums = residuals @ residuals, np.abs(residuals).sum(), missed @ missed
        else:
            weight, lost = float(weights.sum()), float(weights[alone].sum())
            sums = residuals**2 @ weights, np.abs(residuals) @ weights, missed**2 @ weights
        squares, sizes, of_missed = map(float, sums)
        whitened = errors.whiten(residuals, ALL_ROWS)
        steps = whitened[1:] - whitened[:-1]
        return cls(
            weight,
            squares,
            sizes,
            weight - lost if len(alone) < len(missed) else 0.0,
            of_missed,
            errors.log_determinant(),
            float(steps @ steps),
            float(whitened[0]),
            float(whitened[-1]),
            alone + start,
        )

    def then(self, other: "RowSums") -> "RowSums":
        """With the rows that follow."""
        return RowSums(
            self.weight + other.weight,
            self.squares + other.squares,
            self.sizes + other.sizes,
            self.known_weight + other.known_weight,
            self.missed + other.missed,
            self.log_determinant + other.log_determinant,
            self.steps + other.steps + (other.first - self.last) ** 2,
            self.first,
            other.last,
            np.append(self.irreplaceable, other.irreplaceable),
        )

    @property
    def left_out_error(self) -> float:
        return math.sqrt(self.missed / (self.known_weight or math.nan))
