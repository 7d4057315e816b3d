"""Least squares on a stack of groups of one size. It settles those with nothing to remark on.

Any sign of what a lone fit would warn of, or would answer otherwise, leaves a group to that fit.
"""

from typing import NamedTuple

import numpy as np

from fitline.design.design import Design
from fitline.methods.base import Method
from fitline.methods.least_squares import LeastSquares
from fitline.methods.linear_report import term_tests
from fitline.solver.arrays import Floats, Mask
from fitline.solver.linear.metrics import metrics_of
from fitline.solver.linear.stack import StackSolution, solve_stack
from fitline.solver.noise.drift import may_drift
from fitline.solver.noise.profile import find_profile, may_vary
from fitline.solver.residuals import freedom, streakiness
from fitline.solver.ties import has_ties

MOST_ROWS = 4096  # in a group. Beyond it a lone fit is as quick, and its checks take samples
_MOST_TERMS = 16


class StackedRows(NamedTuple):
    inputs: Floats  # (g, columns, n)
    x: Floats  # (g, d, n)
    y: Floats  # (g, n), on the scale that is fitted
    weights: Floats | None


class StackedFits(NamedTuple):
    is_settled: Mask
    solution: StackSolution
    terms: dict[str, Floats]  # (g, d + 1) each
    metrics: dict[str, Floats]


def can_stack(method: Method, design: Design) -> bool:
    """Whether every group would have this design, but for the origins of its times."""
    inputs, width = design.inputs.factors, design.n_predictors
    times = {factor.key for factor in inputs if factor.day_zero is not None}
    return (
        isinstance(method, LeastSquares)
        and method.degree == 1
        and method.standard_errors in ("auto", "classical")
        and not any(factor.learns for factor in (*inputs, *design.factors))
        and all(f in inputs or times.isdisjoint(f.sources) for f in design.factors)
        and design.terms == ((), *((column,) for column in range(width)))
        and [effect.terms for effect in design.effects] == [[term + 1] for term in range(width)]
        and width < _MOST_TERMS
    )


@np.errstate(all="ignore")
def fit_stack(method: Method, design: Design, rows: StackedRows) -> StackedFits:
    assert isinstance(method, LeastSquares)
    solution = solve_stack(rows.x, rows.y, rows.weights)
    whitened = solution.residuals * (1 if rows.weights is None else np.sqrt(rows.weights))
    is_settled = solution.is_sound.copy()
    tied = np.flatnonzero(has_ties([rows.inputs[:, 0]]))
    is_settled[tied] &= ~has_ties(list(rows.inputs[tied].swapaxes(0, 1)))
    if design.axis:
        is_settled &= streakiness(_sorted_by(rows.inputs[:, 0], whitened)) == 0
    if method.standard_errors == "auto":
        inputs = design.inputs.factors
        time = next((at for at, f in enumerate(inputs) if f.day_zero is not None), None)
        ordered = whitened if time is None else _sorted_by(rows.inputs[:, time], whitened)
        is_settled &= ~may_drift(ordered, len(design.terms))
        _unsettle_unequal(is_settled, rows, solution, whitened)
    df = rows.y.shape[1] - len(design.terms)
    tests = term_tests(solution.estimates, solution.std_errors, df, method.level)
    terms = {"estimate": solution.estimates, **tests}
    return StackedFits(is_settled, solution, terms, metrics_of(solution.totals))


def _unsettle_unequal(
    is_settled: Mask, rows: StackedRows, solution: StackSolution, whitened: Floats
) -> None:
    totals = solution.totals
    variance = totals.ss_residual[:, None] / (totals.n_rows - totals.n_terms)
    standardised = whitened / np.sqrt(variance * freedom(solution.leverage))
    fitted = rows.y - np.ldexp(solution.residuals, totals.y_exponent[:, None])
    for at in np.flatnonzero(is_settled & may_vary(standardised, rows.x, fitted)).tolist():
        is_settled[at] = find_profile(standardised[at], rows.x[at].T, fitted[at]) is None


def _sorted_by(keys: Floats, values: Floats) -> Floats:
    return np.take_along_axis(values, keys.argsort(kind="stable"), axis=-1)
