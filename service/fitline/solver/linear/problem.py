"""A linear fit as the solvers see it: scaled, centred, and served in blocks of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, bounding_exponent, rough_centre
from fitline.solver.linear.coded import Coded, Predictors, predictor_ranges
from fitline.solver.linear.covariance import ErrorCovariance, Independent
from fitline.solver.linear.terms import Term


@dataclass(frozen=True)
class LinearProblem:
    x: Predictors  # (n, d)
    y: Floats  # (n,)
    basis: Basis
    errors: ErrorCovariance
    y_exponent: int
    y_shift: float  # the centre of y, in scaled units

    @classmethod
    def of(
        cls,
        x: Predictors,
        y: Floats,
        terms: tuple[Term, ...],
        errors: ErrorCovariance,
        ranges: tuple[Floats, Floats] | None = None,
    ) -> Self:
        """`ranges` are those of the columns of x, if they are known."""
        intercept, products = terms[0] == (), max(map(len, terms)) > 1
        *of_x, y_centre = rough_centre(x, y, errors.weights)
        centre, y_centre = np.array(of_x), y_centre if intercept else 0.0
        if not (intercept or products):
            centre[:] = 0
        elif isinstance(x, Coded) and not products:
            for span in x.spans:
                centre[span] = 0
        lows, highs = ranges or predictor_ranges(x)
        exponent = list(map(bounding_exponent, lows.tolist(), highs.tolist(), centre.tolist()))
        y_exponent = bounding_exponent(float(y.min()), float(y.max()), y_centre)
        basis = Basis.of(terms, centre, np.array(exponent, np.intp))
        return cls(x, y, basis, errors, y_exponent, y_centre * 2.0**-y_exponent)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_terms(self) -> int:
        return len(self.basis.terms)

    def take(self, rows: slice | Indices) -> "LinearProblem":
        assert isinstance(self.errors, Independent)
        return replace(self, x=self.x[rows], y=self.y[rows], errors=self.errors.take(rows))

    def blocks(self) -> Iterable[slice]:
        return self.errors.blocks(len(self.y), self.n_terms)

    def augmented_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The transposed design with y beneath it, (terms + 1, m), in one reused buffer."""
        block = np.empty((0, 0))
        for rows in self.blocks():
            if block.shape[1] != rows.stop - rows.start:
                block = np.empty((self.n_terms + 1, rows.stop - rows.start))
            self.basis.columns(self.x[rows], out=block[:-1])
            self.centred_y(rows, out=block[-1])
            yield rows, block

    def centred_y(self, rows: slice, out: Floats | None = None) -> Floats:
        y = np.multiply(self.y[rows], 2.0**-self.y_exponent, out=out)
        y -= self.y_shift
        return y

    def wide_y(self, rows: slice | Indices) -> Wide:
        return dd.two_sum(self.y[rows] * 2.0**-self.y_exponent, -self.y_shift)

    def wide_residuals(self, coefficients: Wide, rows: slice | Indices) -> tuple[Wide, Wide]:
        """The transposed design of some rows, and their residuals."""
        design = self.basis.wide_columns(self.x[rows])
        return design, dd.subtract(self.wide_y(rows), dd.matmul(coefficients, design))

    def residuals(self, coefficients: Wide) -> Floats:
        blocks = [self.wide_residuals(coefficients, rows)[1].hi for rows in self.blocks()]
        return np.concatenate(blocks)
