"""Least squares to the last digit, for any problem of full rank.

The corrected seminormal equations (Björck, 1987) are repeated with residuals in double-double,
which brings every coefficient to the exact answer for the float64 input.
"""

import math
from dataclasses import replace

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.factorisation import Factorisation
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.summing import sum_wide_sweep
from fitline.solver.linear.sweeps import Terms

_MAX_STEPS = 8


def solve_carefully(rows: Terms, factor: Factorisation) -> Solution:
    problem, effects = rows.problem, factor.projection
    coefficients, noise = factor.times(effects), WIDE_NOISE * factor.y_norm
    last_size = np.inf
    for _ in range(_MAX_STEPS):
        residuals, sums = sum_wide_sweep(rows, coefficients)
        step = factor.turned(Wide(sums.hi[:-1], sums.lo[:-1]))
        change, size = factor.times(step), math.sqrt(step @ step)
        coefficients, effects = dd.add(coefficients, change), effects + step
        ss_residual = max(float(sums.hi[-1]) - size**2, 0.0)
        is_settled = size * factor.contraction <= noise and size**2 <= ss_residual
        if is_settled or size <= noise or size > last_size / 2:
            break
        last_size = size
    if problem.n_rows == problem.n_terms or ss_residual <= noise**2:
        residuals, ss_residual = np.zeros(len(problem.y)), 0.0
    elif residuals is not None and size > noise and is_settled:
        residuals -= rows.times(change.hi)
    solution = Solution.of(
        problem, replace(factor, projection=effects), coefficients, ss_residual, True, residuals
    )
    of_mean = float(effects[0]) ** 2 * problem.basis.has_intercept
    if solution.ss_regression <= ss_residual + of_mean or problem.pieces:
        return solution
    # This difference is then right to the last bit.
    about_zero = dd.total(problem.map(_y_squares))
    explained = math.fsum([about_zero.hi, about_zero.lo, -of_mean, -ss_residual])
    return replace(solution, ss_regression=explained)


def _y_squares(problem: LinearProblem) -> Wide:
    blocks = ((rows, problem.wide_y(rows)) for rows in problem.blocks())
    return dd.total(dd.matmul(y, problem.errors.weigh_wide(y, rows)) for rows, y in blocks)
