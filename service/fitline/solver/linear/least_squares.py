"""Least squares, by the quickest method that costs no digits."""

from fitline.solver.arrays import Floats
from fitline.solver.linear.careful import solve_carefully
from fitline.solver.linear.coded import Predictors
from fitline.solver.linear.covariance import ErrorCovariance, Independent
from fitline.solver.linear.factorisation import factorise_gram, factorise_rows
from fitline.solver.linear.levels import Levels
from fitline.solver.linear.pieces import Pieces
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.quick import refine, solution_of, solve_quickly
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.summing import sum_gram, sweeper
from fitline.solver.linear.sweeps import Asked
from fitline.solver.linear.terms import Term

_ALWAYS_CAREFUL_CELLS = 20_000


def least_squares(
    x: Predictors,
    y: Floats,
    terms: tuple[Term, ...],
    errors: ErrorCovariance,
    ranges: tuple[Floats, Floats] | None = None,
    pieces: Pieces | None = None,
    *,
    with_leverage: bool = False,
) -> Solution:
    """Fit y (n,) on products of the columns of x (n, d), or raise DependentTermsError.

    `with_leverage` says that the leverages will be read, which saves them a pass of their own.
    """
    return solve(LinearProblem.of(x, y, terms, errors, ranges, pieces), with_leverage)


def solve(problem: LinearProblem, with_leverage: bool = False) -> Solution:
    rows = sweeper(problem)
    gram = sum_gram(rows)
    factor = factorise_gram(problem.basis, gram)
    is_large = problem.n_rows * problem.n_terms > _ALWAYS_CAREFUL_CELLS
    may_be_quick = is_large and isinstance(problem.errors, Independent)
    if factor and may_be_quick and (solution := solve_quickly(rows, factor, with_leverage)):
        return solution
    if factor and factor.needs_repair and may_be_quick and isinstance(rows, Levels):
        factor = refine(rows, factor, Asked(False, leverage=False)).factor  # QR would be dense
    if not factor or factor.needs_repair:
        asked = Asked(True, leverage=with_leverage, wide=True)
        polishing = refine(rows, factorise_rows(problem, gram), asked)
        if may_be_quick and (solution := solution_of(rows, polishing)):
            return solution
        factor = polishing.factor
    return solve_carefully(rows, factor)
