"""Least squares in two passes of float64, where an estimate of their error allows it.

The first pass sums the Gram matrix. The second refines the coefficients from the residuals. If
the terms are correlated it also sums the Gram matrix of the nearly orthonormal design, which
gives back the digits that the first one squared away (Cholesky QR2; Yamamoto et al., 2015).
"""

import math
from dataclasses import replace

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.linear.factorisation import EPSILON, Factorisation, repaired
from fitline.solver.linear.piece_sweep import sweep_pieces
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.split import SPLIT_BITS
from fitline.solver.linear.summing import sum_sweep
from fitline.solver.linear.sweeps import Asked, Terms
from fitline.solver.ties import count_distinct

_ROUNDING = EPSILON / 4  # typical
_TOLERANCE = 1e-13
_GLIMPSE = 512
_CHANCE = 30.0  # a coefficient is seldom so many times smaller than its standard error


def solve_quickly(rows: Terms, factor: Factorisation, with_leverage: bool) -> Solution | None:
    """None if it would not keep 13 digits."""
    problem, r_inverse = rows.problem, factor.r_inverse.hi
    start, budget = r_inverse @ factor.projection, _Budget(problem, factor)
    # Only a guess, since a small sum of squares cancels in this difference.
    guess = math.sqrt(max(factor.y_norm**2 - float(factor.projection @ factor.projection), 0))
    split = not budget.holds(start, guess, split=False)
    if split and not rows.can_split:
        return None
    asked, gathered = Asked(split, factor.needs_repair, with_leverage), None
    if problem.pieces:
        found, gathered = sweep_pieces(problem, r_inverse, dd.widen(start), asked)
    else:
        found = sum_sweep(rows, r_inverse, dd.widen(start), asked)
    step, residuals = found.gradient, found.residuals
    if found.gram is not None:
        factor, mend = repaired(factor, found.gram)
        step = step @ mend
    ss_residual, change = found.ss_residual - float(step @ step), factor.r_inverse.hi @ step
    if ss_residual < step @ step or not budget.holds(start, math.sqrt(ss_residual), split):
        return None
    is_moved = step @ step > _TOLERANCE**2 * ss_residual
    if residuals is not None and is_moved:
        residuals -= rows.times(change)
    factor = replace(factor, projection=factor.projection + step)
    coefficients = dd.two_sum(start, change)
    solved = Solution.of(
        problem, factor, coefficients, ss_residual, split, residuals, found.leverage
    )
    if gathered and not is_moved:
        return replace(solved, known_sums=gathered.sums, known_clues=gathered.clues)
    return solved


class _Budget:
    """The rounding of a sweep, against the residuals and each coefficient in the user's units."""

    def __init__(self, problem: LinearProblem, factor: Factorisation):
        self._problem, self._factor, self._raw = problem, factor, problem.raw
        self._reach = np.linalg.norm(self._raw.convert(factor.r_inverse).hi, axis=1)
        # Roundings average out over the rows, but equal rows round alike.
        sample = problem.x[np.random.default_rng(0).integers(len(problem.x), size=_GLIMPSE)]
        distinct = count_distinct(sample)
        self._repeats = problem.n_rows / distinct if distinct < _GLIMPSE / 2 else 1.0

    def holds(self, coefficients: Floats, residual_norm: float, split: bool) -> bool:
        problem, factor = self._problem, self._factor
        size = math.hypot(factor.y_norm, float(np.linalg.norm(coefficients * factor.norms)))
        size = size * 2.0**-SPLIT_BITS + residual_norm if split else size
        if not _ROUNDING * size < _TOLERANCE * residual_norm:
            return False
        error = size * math.sqrt(self._repeats) + factor.condition * residual_norm
        error *= _ROUNDING / math.sqrt(problem.n_rows)
        uncentred = coefficients.copy()
        uncentred[0] += problem.y_shift
        sizes = np.abs(self._raw.convert(dd.widen(uncentred[:, None])).hi[:, 0])
        std_errors = self._reach * residual_norm / math.sqrt(problem.n_rows)
        if self._repeats > 1:
            std_errors = np.minimum(std_errors, _CHANCE * sizes)
        return bool((error * self._reach <= _TOLERANCE * np.maximum(sizes, std_errors)).all())
