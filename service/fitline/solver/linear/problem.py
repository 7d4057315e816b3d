"""A linear fit as the solvers see it: scaled, centred, and served in blocks of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, bounding_exponent, rough_centre
from fitline.solver.linear.covariance import ErrorCovariance
from fitline.solver.linear.terms import Term


@dataclass(frozen=True)
class LinearProblem:
    x: Floats  # (n, d)
    y: Floats  # (n,)
    basis: Basis
    errors: ErrorCovariance
    y_exponent: int
    y_shift: float  # the centre of y, in scaled units

    @classmethod
    def of(cls, x: Floats, y: Floats, terms: tuple[Term, ...], errors: ErrorCovariance) -> Self:
        intercept, products = terms[0] == (), max(map(len, terms)) > 1
        centre = rough_centre(x, errors.weights) if intercept or products else np.zeros(x.shape[1])
        y_centre = rough_centre(y[:, None], errors.weights) if intercept else np.zeros(1)
        y_exponent = int(bounding_exponent(y[:, None], y_centre)[0])
        basis = Basis.of(terms, centre, bounding_exponent(x, centre))
        return cls(x, y, basis, errors, y_exponent, float(np.ldexp(y_centre[0], -y_exponent)))

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_terms(self) -> int:
        return len(self.basis.terms)

    def blocks(self) -> Iterable[slice]:
        return self.errors.blocks(self.n_rows, self.n_terms)

    def augmented_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The transposed design with y beneath it, (terms + 1, m), in one reused buffer."""
        block = np.empty((0, 0))
        for rows in self.blocks():
            if block.shape[1] != rows.stop - rows.start:
                block = np.empty((self.n_terms + 1, rows.stop - rows.start))
            self.basis.columns(self.x[rows], out=block[:-1])
            np.multiply(self.y[rows], 2.0**-self.y_exponent, out=block[-1])
            block[-1] -= self.y_shift
            yield rows, block

    def wide_y(self, rows: slice | Indices) -> Wide:
        return dd.two_sum(self.y[rows] * 2.0**-self.y_exponent, -self.y_shift)

    def wide_residuals(self, coefficients: Wide, rows: slice | Indices) -> tuple[Wide, Wide]:
        """The transposed design of some rows, and their residuals."""
        design = self.basis.wide_columns(self.x[rows])
        return design, dd.subtract(self.wide_y(rows), dd.matmul(coefficients, design))

    def residuals(self, coefficients: Wide) -> Floats:
        blocks = [self.wide_residuals(coefficients, rows)[1].hi for rows in self.blocks()]
        return np.concatenate(blocks)
