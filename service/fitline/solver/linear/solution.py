"""A solved least squares problem: what inference and the other losses start from."""

from dataclasses import dataclass
from functools import cached_property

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

    @property
    def df_residual(self) -> int:
        return self.problem.n_rows - self.problem.n_terms

    @property
    def ss_total(self) -> float:
        return self.ss_regression + self.ss_residual

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are no more than the rounding of the data themselves."""
        problem = self.problem
        size = abs(problem.y_shift) + np.abs(self.coefficients.hi) @ problem.basis.linear_shifts
        weights = problem.errors.weights
        total_weight = problem.n_rows if weights is None else weights.sum()
        rounding = EPSILON * (size * np.sqrt(total_weight) + 2 * self.factor.y_norm)
        return bool(np.sqrt(self.ss_residual) <= rounding)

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
        reach = np.linalg.norm(self.factor.r_inverse.hi, axis=1) * self.factor.y_norm
        is_zero = np.abs(coefficients.hi) <= WIDE_NOISE * reach
        cleaned = Wide(*(np.where(is_zero, 0.0, part) for part in coefficients))
        shift = np.zeros(problem.n_terms)
        shift[0] = problem.y_shift
        uncentred = dd.add(cleaned, dd.widen(shift))
        return Curve(problem.basis, uncentred, problem.y_exponent, self.factor.needs_wide_sums)
