"""Least squares to the last digit, for any problem of full rank.

The corrected seminormal equations (Björck, 1987) are repeated with residuals in double-double,
which brings every coefficient to the exact answer for the float64 input.
"""

from fractions import Fraction

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.factorisation import factorise
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.solution import Solution

_MAX_STEPS = 8


def solve_carefully(problem: LinearProblem) -> Solution:
    factor = factorise(problem)
    coefficients = dd.matmul(factor.r_inverse, dd.widen(factor.projection))
    last_size = np.inf
    for _ in range(_MAX_STEPS):
        residuals, gradient, ss_residual = _wide_sweep(problem, coefficients)
        step = dd.matmul(gradient, factor.r_inverse)
        coefficients = dd.add(coefficients, dd.matmul(factor.r_inverse, step))
        size = float(np.linalg.norm(step.hi))
        if size <= WIDE_NOISE * factor.y_norm or size > last_size / 2:
            break
        last_size = size
    if problem.n_rows == problem.n_terms or ss_residual <= (WIDE_NOISE * factor.y_norm) ** 2:
        residuals, ss_residual = np.zeros_like(residuals), Fraction(0)
    ss_total = _total_squares(problem)
    ss_regression = ss_total - ss_residual
    return Solution(
        problem,
        factor,
        coefficients,
        residuals,
        float(ss_residual),
        float(ss_regression) if ss_regression > WIDE_NOISE * ss_total else 0.0,
    )


def _wide_sweep(problem: LinearProblem, coefficients: Wide) -> tuple[Floats, Wide, Fraction]:
    """The residuals, their weighted products with each term, and their sum of squares."""
    residuals = np.empty(problem.n_rows)
    gradient = dd.widen(np.zeros(problem.n_terms))
    ss_residual = Fraction(0)
    for rows in problem.blocks():
        design, left = problem.wide_residuals(coefficients, rows)
        weighted = problem.errors.weigh_wide(left, rows)
        residuals[rows] = left.hi
        gradient = dd.add(gradient, dd.matmul(design, weighted))
        ss_residual += _dot(left, weighted)
    return residuals, gradient, ss_residual


def _total_squares(problem: LinearProblem) -> Fraction:
    squares = total = weight = Fraction(0)
    for rows in problem.blocks():
        y = problem.wide_y(rows)
        squares += _dot(y, problem.errors.weigh_wide(y, rows))
        if problem.basis.has_intercept:
            ones = dd.widen(np.ones_like(y.hi))
            weights = problem.errors.weigh_wide(ones, rows)
            total += _dot(y, weights)
            weight += _dot(ones, weights)
    return squares - total**2 / weight if weight else squares


def _dot(a: Wide, b: Wide) -> Fraction:
    return dd.matmul(a, b).fractions()[0]
