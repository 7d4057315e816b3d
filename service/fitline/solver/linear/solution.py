"""A solved least squares problem: what inference and the other losses start from."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.curve import Curve, combine
from fitline.solver.linear.factorisation import EPSILON, Factorisation
from fitline.solver.linear.problem import LinearProblem


@dataclass(frozen=True)
class Solution:
    """Everything is in the problem's scaled units."""

    problem: LinearProblem
    factor: Factorisation
    coefficients: Wide  # for centred y
    residuals: Floats
    ss_residual: float
    ss_regression: float  # about the mean if there is an intercept, else about 0
    known_leverage: Floats | None = None

    @classmethod
    def of(
        cls,
        problem: LinearProblem,
        factor: Factorisation,
        coefficients: Wide,
        residuals: Floats,
        ss_residual: float,
        leverage: Floats | None = None,
    ) -> Self:
        effects = factor.projection[problem.basis.has_intercept :]
        explained = float(effects @ effects)
        explained *= explained > WIDE_NOISE * (explained + ss_residual)
        return cls(
            problem, factor, coefficients, residuals, float(ss_residual), explained, leverage
        )

    @property
    def df_residual(self) -> int:
        return self.problem.n_rows - self.problem.n_terms

    @property
    def ss_total(self) -> float:
        return self.ss_regression + self.ss_residual

    @cached_property
    def is_exact(self) -> bool:
        """Whether the residuals are no more than the rounding of the data themselves."""
        problem = self.problem
        size = abs(problem.y_shift) + np.abs(self.coefficients.hi) @ problem.basis.linear_shifts
        total_weight = problem.errors.total_weight(problem.n_rows)
        rounding = EPSILON * (size * math.sqrt(total_weight) + 2 * self.factor.y_norm)
        return bool(math.sqrt(self.ss_residual) <= rounding)

    def fitted(self, rows: slice | Indices) -> Floats:
        """In the user's units."""
        return self.problem.y[rows] - np.ldexp(self.residuals[rows], self.problem.y_exponent)

    def orthonormal(self, rows: slice | Indices) -> Floats:
        """The transposed design of some rows, in the basis that whitening makes orthonormal."""
        problem, factor = self.problem, self.factor
        return combine(
            problem.basis,
            factor.r_inverse.transposed(),
            problem.x[rows],
            factor.needs_wide_sums,
        )

    @cached_property
    def leverage(self) -> Floats:
        if self.known_leverage is not None:
            return self.known_leverage
        leverage = np.empty(self.problem.n_rows)
        for rows in self.problem.blocks():
            block = self.problem.errors.standardise(self.orthonormal(rows), rows)
            leverage[rows] = np.einsum("ij,ij->j", block, block)
        return leverage

    def curve(self, coefficients: Wide) -> Curve:
        problem = self.problem
        r_inverse = self.factor.r_inverse.hi
        reach = np.sqrt(np.einsum("ij,ij->i", r_inverse, r_inverse))
        is_zero = np.abs(coefficients.hi) <= WIDE_NOISE * self.factor.y_norm * reach
        hi, lo = np.where(is_zero, 0.0, coefficients)
        hi[0], lo[0] = dd.add(Wide(hi[0], lo[0]), Wide(np.float64(problem.y_shift), 0 * lo[0]))  # type: ignore[arg-type]
        uncentred = Wide(hi, lo)
        return Curve(problem.basis, uncentred, problem.y_exponent, self.factor.needs_wide_sums)
