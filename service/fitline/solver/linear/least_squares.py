"""Least squares, by the quickest method that costs no digits."""

from fitline.solver.arrays import Floats
from fitline.solver.linear.careful import solve_carefully
from fitline.solver.linear.covariance import ErrorCovariance, Independent
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.quick import solve_quickly
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import Term

_ALWAYS_CAREFUL_CELLS = 200_000


def least_squares(
    x: Floats,
    y: Floats,
    terms: tuple[Term, ...],
    errors: ErrorCovariance,
    *,
    with_leverage: bool = False,
) -> Solution:
    """Fit y (n,) on products of the columns of x (n, d), or raise DependentTermsError.

    `with_leverage` says that the leverages will be read, which saves them a pass of their own.
    """
    # Not for products, whose raw powers would magnify the rounding of centred ones.
    is_plain = list(filter(None, terms)) == [(column,) for column in range(x.shape[1])]
    is_large = len(y) * len(terms) > _ALWAYS_CAREFUL_CELLS
    quick = None
    if is_large and is_plain and isinstance(errors, Independent):
        quick = solve_quickly(x, y, terms, errors, with_leverage)
    return quick or solve_carefully(LinearProblem.of(x, y, terms, errors))
