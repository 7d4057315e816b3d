"""Least squares in two passes of float64, where an estimate of their error allows it.

The first pass sums the Gram matrix. The second refines the coefficients from the residuals. If
the terms are correlated it also sums the Gram matrix of the nearly orthonormal design, which
gives back the digits that the first one squared away (Cholesky QR2; Yamamoto et al., 2015). If
they are nearly dependent, it starts from Householder QR, and computes its blocks in double-double.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.blocks import row_blocks
from fitline.solver.double_double import Wide
from fitline.solver.linear.factorisation import EPSILON, Factorisation, polished, repaired
from fitline.solver.linear.piece_sweep import Gathered, sweep_pieces
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import row_squares
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.split import SPLIT_BITS
from fitline.solver.linear.summing import sum_sweep
from fitline.solver.linear.sweeps import Asked, Sweep, Terms
from fitline.solver.sampling import sample_rows
from fitline.solver.ties import count_distinct

_ROUNDING = EPSILON / 4  # typical
_TOLERANCE = 1e-13
_GLIMPSE = 512
_CHANCE = 30.0  # a coefficient is seldom so many times smaller than its standard error


class Refinement(NamedTuple):
    """A sweep from `start`. Its gradient is in the basis of the factor, which it has mended."""

    factor: Factorisation
    start: Wide
    split: bool
    found: Sweep
    gathered: Gathered | None


def solve_quickly(rows: Terms, factor: Factorisation, with_leverage: bool) -> Solution | None:
    """None if it would not keep 13 digits."""
    budget = _Budget(rows.problem, factor)
    # Only a guess, since a small sum of squares cancels in this difference.
    guess = math.sqrt(max(factor.y_norm**2 - float(factor.projection @ factor.projection), 0))
    split = not budget.holds(factor.times(factor.projection).hi, guess, split=False)
    if split and not rows.can_split:
        return None
    return _solution(rows, refine(rows, factor, Asked(split, leverage=with_leverage)), budget)


def refine(rows: Terms, factor: Factorisation, asked: Asked) -> Refinement:
    r_inverse, asked = factor.r_inverse.hi, asked._replace(gram=factor.needs_repair)
    start, gathered = replace(factor, is_wide=asked.wide).times(factor.projection), None
    if rows.problem.pieces:
        found, gathered = sweep_pieces(rows.problem, r_inverse, start, asked)
    else:
        found = sum_sweep(rows, r_inverse, start, asked)
    if found.gram is not None:
        factor, mend = (polished if asked.wide else repaired)(factor, found.gram)
        found = found._replace(gradient=found.gradient @ mend)
    return Refinement(factor, start, asked.split, found, gathered)


def solution_of(rows: Terms, polishing: Refinement) -> Solution | None:
    """From a wide sweep. None if it would not keep 13 digits."""
    solved = _solution(rows, polishing, _Budget(rows.problem, polishing.factor))
    if not solved or (leverage := solved.known_leverage) is None:
        return solved
    # The leverages came before the mending, which matters most where they are near 1.
    assert polishing.found.gram is not None
    error = np.abs(polishing.found.gram - np.eye(rows.problem.n_terms)).max()
    high = np.flatnonzero(leverage * (error + _TOLERANCE) > _TOLERANCE)
    for some in row_blocks(len(high), rows.problem.n_terms):
        leverage[high[some]] = solved.leverage_at(high[some])
    return solved


def _solution(rows: Terms, refinement: Refinement, budget: "_Budget") -> Solution | None:
    factor, start, split, found, gathered = refinement
    step, residuals = found.gradient, found.residuals
    ss_residual, change = found.ss_residual - float(step @ step), factor.times(step)
    # The rounding of the change grows with the condition.
    is_short = step @ step * max((_ROUNDING * factor.condition / _TOLERANCE) ** 2, 1) <= ss_residual
    if not (is_short and budget.holds(start.hi, math.sqrt(ss_residual), split)):
        return None
    is_moved = step @ step > _TOLERANCE**2 * ss_residual
    if residuals is not None and is_moved:
        residuals -= rows.times(change.hi)
    factor = replace(factor, projection=factor.projection + step)
    solved = Solution.of(
        rows.problem, factor, dd.add(start, change), ss_residual, split, residuals, found.leverage
    )
    if gathered and not is_moved:
        return replace(solved, known_sums=gathered.sums, known_clues=gathered.clues)
    return solved


class _Budget:
    """The rounding of a sweep, against the residuals and each coefficient in the user's units."""

    def __init__(self, problem: LinearProblem, factor: Factorisation):
        self._problem, self._factor, self._raw = problem, factor, problem.raw
        self._reach = np.sqrt(row_squares(self._raw.convert(factor.r_inverse).hi))
        # Roundings average out over the rows, but equal rows round alike.
        distinct = count_distinct(problem.x[sample_rows(len(problem.x), _GLIMPSE)])
        self._repeats = problem.n_rows / distinct if distinct < _GLIMPSE / 2 else 1.0

    def holds(self, coefficients: Floats, residual_norm: float, split: bool) -> bool:
        problem, factor = self._problem, self._factor
        size = math.hypot(factor.y_norm, float(np.linalg.norm(coefficients * factor.norms)))
        size = size * 2.0**-SPLIT_BITS + residual_norm if split else size
        if not _ROUNDING * size < _TOLERANCE * residual_norm:
            return False
        condition = 1 + factor.condition * 2.0**-SPLIT_BITS if factor.is_wide else factor.condition
        error = size * math.sqrt(self._repeats) + condition * residual_norm
        error *= _ROUNDING / math.sqrt(problem.n_rows)
        uncentred = coefficients.copy()
        uncentred[0] += problem.y_shift
        sizes = np.abs(self._raw.convert(dd.widen(uncentred[:, None])).hi[:, 0])
        std_errors = self._reach * residual_norm / math.sqrt(problem.n_rows)
        if self._repeats > 1:
            std_errors = np.minimum(std_errors, _CHANCE * sizes)
        return bool((error * self._reach <= _TOLERANCE * np.maximum(sizes, std_errors)).all())
