"""What the statistics of a fit need from its rows, as sums that add up over runs of rows."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, PerFit
from fitline.solver.blocks import map_slices
from fitline.solver.linear.covariance import ALL_ROWS, ErrorCovariance
from fitline.solver.residuals import freedom


class RowSums(NamedTuple):
    """Weighted, and in the problem's scaled units."""

    weight: PerFit
    squares: PerFit
    sizes: PerFit
    known_weight: PerFit  # of the rows that can be left out
    missed: PerFit  # their squared errors when they are
    log_determinant: PerFit
    steps: PerFit  # the squared differences of neighbours
    first: PerFit
    last: PerFit
    irreplaceable: Indices  # the rows that cannot be left out

    @classmethod
    def of(
        cls, residuals: Floats, leverage: Floats, errors: ErrorCovariance, start: int
    ) -> "RowSums":
        weights, whitened = errors.weights, errors.whiten(residuals, ALL_ROWS)

        def weighed(values: Floats) -> Floats:
            return values if weights is None else values * weights

        missed = freedom(leverage)
        np.divide(errors.unpredicted(residuals), missed, out=missed)
        missed[alone := np.isnan(missed)] = 0
        weight = residuals.shape[-1]
        known = weight - np.count_nonzero(alone, axis=-1 if alone.ndim > 1 else None)
        if weights is not None:
            weight, known = weights.sum(axis=-1), np.vecdot(weights, ~alone)
        squares_missed, room = np.vecdot(weighed(missed), missed), missed
        sizes = weighed(np.abs(residuals, out=room)).sum(axis=-1)
        steps = np.subtract(whitened[..., 1:], whitened[..., :-1], out=room[..., 1:])
        return cls(
            weight,
            np.vecdot(weighed(residuals), residuals),
            sizes,
            known,
            squares_missed,
            errors.log_determinant(),
            np.vecdot(steps, steps),
            whitened[..., 0].copy(),
            whitened[..., -1].copy(),
            np.flatnonzero(alone) + start,
        )

    @classmethod
    def in_blocks(
        cls, residuals: Floats, leverage: Floats, errors: ErrorCovariance, start: int
    ) -> "RowSums":
        """For one fit. Blocks stay in cache."""

        def of_block(rows: slice) -> "RowSums":
            return cls.of(residuals[rows], leverage[rows], errors.take(rows), start + rows.start)

        return reduce(cls.then, map_slices(of_block, list(errors.blocks(len(residuals), 1)), 4))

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
    def left_out_error(self) -> PerFit:
        return np.sqrt(self.missed / np.where(self.known_weight, self.known_weight, np.nan))
