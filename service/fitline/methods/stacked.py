"""Least squares on a stack of groups of one size.

Cheap tests pick out the groups in which a lone fit might find something to remark on. Their
residuals then go through that fit's own checks. A group that is not sound is left to a lone fit.
"""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.methods.base import Method
from fitline.methods.least_squares import LeastSquares, in_own_units
from fitline.methods.linear_report import term_tests
from fitline.notices import Notice
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.distributions import f_p_value
from fitline.solver.linear.inference import robust_f, wald_test
from fitline.solver.linear.metrics import metrics_of
from fitline.solver.linear.rare_levels import allow_for_rare_levels
from fitline.solver.linear.sandwiches import StandardErrors, Uncertainty
from fitline.solver.linear.stack import StackSolution, solve_stack
from fitline.solver.linear.standard_errors import assess_uncertainties
from fitline.solver.linear.terms import Term, stems_of
from fitline.solver.noise import Noise
from fitline.solver.noise.clues import MOST_TERMS, may_drift
from fitline.solver.noise.profile import may_vary
from fitline.solver.residuals import freedom, streakiness
from fitline.solver.ties import find_ties, has_ties

MOST_ROWS = 4096  # in a group. Beyond it a lone fit is as quick, and its checks take samples


class StackedRows(NamedTuple):
    inputs: Floats  # (g, columns, n)
    x: Floats  # (g, d, n)
    y: Floats  # (g, n), on the scale that is fitted
    weights: Floats | None


class Remark(NamedTuple):
    """How a group differs from one with classical errors and no warning, beside its figures."""

    standard_errors: StandardErrors
    noise: Noise | None  # if it is not even
    of_terms: dict[str, list[float]]
    metrics: dict[str, float]
    warnings: list[Notice]


class StackedFits(NamedTuple):
    is_settled: Mask
    solution: StackSolution
    terms: dict[str, Floats]  # (g, terms) each
    effects: Floats  # (g, 2, effects): F and its p
    metrics: dict[str, Floats]
    remarks: dict[int, Remark]


def stacked_design(method: Method, design: Design) -> Design | None:
    """If each sound group that its factors suit would have it, but for its times' origins."""
    if not isinstance(method, LeastSquares) or method.degree == "auto" or not design.has_intercept:
        return None
    factors = *design.inputs.factors, *design.factors
    if design.absorbed or not all(factor.can_be_shared and factor.width for factor in factors):
        return None
    if not design.formula_inputs:
        is_short = design.count_terms(method.degree) <= MOST_TERMS
        return design.of_degree(method.degree) if is_short else None
    is_complete = not any(stems_of(design.terms, np.zeros(design.n_predictors)))
    return design if is_complete and len(design.terms) <= MOST_TERMS else None


@np.errstate(all="ignore")
def fit_stack(method: Method, like: Training, rows: StackedRows, is_usable: Mask) -> StackedFits:
    """`like` has the design, and the rows of any one group."""
    assert isinstance(method, LeastSquares)
    design, solution = like.design, solve_stack(rows.x, rows.y, rows.weights, like.design.terms)
    is_settled = solution.is_sound & is_usable
    is_tied, is_odd, may_be_unequal = _screen(method, design, rows, solution)
    places = np.flatnonzero(is_settled & (is_tied | is_odd | may_be_unequal)).tolist()
    trainings, cases = [_training(like, rows, at) for at in places], []
    for at, own in zip(places, trainings, strict=True):
        lone = solution.lone(at, rows.x[at].T, own.y, own.weights)
        directions = partial(solution.directions, at)
        case = method.case(own, design, lone, directions, bool(is_tied[at] or is_odd[at]))
        cases.append(case._replace(may_vary=bool(is_tied[at] or may_be_unequal[at])))

    df = np.full(solution.estimates.shape, float(rows.y.shape[1] - len(design.terms)))
    metrics, remarks = metrics_of(solution.totals), {}
    uncertainties = assess_uncertainties(cases, method.standard_errors)
    for at, own, case, found in zip(places, trainings, cases, uncertainties, strict=True):
        ties = find_ties(own.columns) if is_tied[at] else None
        of_replicates, warnings = method.remarks(own, design, case.solution, ties, found)
        of_terms = {}
        if found.kind != "classical":
            of_terms = _with_errors_of(found, solution, at)
            f, df_of_f = robust_f(case.solution, found)
            metrics["f_statistic"][at], df[at] = f, of_terms.get("df", df[at])
            metrics["f_p_value"][at] = f_p_value(f, len(design.terms) - 1, df_of_f)
            is_plain = allow_for_rare_levels(case.solution, found, design.is_indicator) is found
            is_settled[at] = is_plain and np.isfinite(f + solution.std_errors[at].sum())
        if of_terms or of_replicates or warnings:
            noise = in_own_units(case.solution, found.noise)
            remarks[at] = Remark(found.kind, noise, of_terms, of_replicates, warnings)
    tests = term_tests(solution.estimates, solution.std_errors, df, method.level)
    terms = {"estimate": solution.estimates, **tests}
    effects = np.stack([_effect(solution, tests, df, *each) for each in design.tested], axis=-1)
    is_settled &= np.isfinite(effects).all(axis=(1, 2))
    return StackedFits(is_settled, solution, terms, effects, metrics, remarks)


def _effect(
    solution: StackSolution,
    tests: dict[str, Floats],
    df: Floats,
    terms: list[int],
    higher: list[int],
) -> Floats:
    """As `type_two_tests` gives it."""
    if len(terms) == 1 and not higher:
        return np.column_stack([tests["t"][:, terms] ** 2, tests["p_value"][:, terms]])
    chosen = higher + terms
    roots, estimates = solution.covariance_root, solution.coefficients.hi
    if not _are_untouched(solution.terms, higher):
        roots, estimates = solution.to_raw @ roots, solution.estimates
    elif not _are_untouched(solution.terms, chosen):
        turn = solution.to_raw.copy()
        turn[..., higher], turn[:, higher] = 0, np.eye(len(solution.terms))[higher]
        roots, estimates = turn @ roots, np.matvec(turn, estimates)
    f = wald_test(np.nan_to_num(roots[:, chosen]), estimates[:, chosen], len(higher))
    return np.column_stack([f, f_p_value(f, len(terms), df[:, terms].min(axis=1))])


def _are_untouched(terms: tuple[Term, ...], some: list[int]) -> bool:
    """By centring, since they are part of no other term."""
    others = [Counter(term) for at, term in enumerate(terms) if at not in some]
    return not any(Counter(terms[at]) <= other for at in some for other in others)


def _screen(
    method: LeastSquares, design: Design, rows: StackedRows, solution: StackSolution
) -> tuple[Mask, Mask, Mask]:
    """Which have replicates, which need a closer look anyway, and which may have unequal noise."""
    whitened = solution.residuals * (1 if rows.weights is None else np.sqrt(rows.weights))
    is_tied, totals = has_ties([rows.inputs[:, 0]]), solution.totals
    is_tied[is_tied] = has_ties(list(rows.inputs[is_tied].swapaxes(0, 1)))
    is_odd = np.full(len(is_tied), method.standard_errors not in ("auto", "classical"))
    if design.axis:
        is_odd |= streakiness(_in_order(whitened, rows.inputs[:, 0].argsort(kind="stable"))) != 0
    if method.standard_errors != "auto":
        return is_tied, is_odd, np.zeros_like(is_odd)
    for order in _orders(design, rows.inputs):
        terms_of = partial(_terms_in_order, solution, rows.weights, order)
        is_odd |= may_drift(_in_order(whitened, order), len(design.terms), terms_of)
    variance = totals.ss_residual[:, None] / (totals.n_rows - totals.n_terms)
    standardised = whitened / np.sqrt(variance * freedom(solution.leverage))
    fitted = rows.y - solution.residuals * np.ldexp(1.0, totals.y_exponent[:, None])
    return is_tied, is_odd, may_vary(standardised, rows.x, fitted, design.category_spans)


def _orders(design: Design, inputs: Floats) -> list[Indices | None]:
    """Those that `row_orders` may give a group with no replicates, (g, n). None is as sent."""
    pairs = list(zip(design.inputs.factors, inputs.swapaxes(0, 1), strict=True))
    time = [values for factor, values in pairs if factor.day_zero is not None][:1]
    levels = [values for factor, values in pairs if not factor.is_quantity]
    return [np.lexsort(time) if time else None, *([np.lexsort(time + levels)] if levels else [])]


def _terms_in_order(
    solution: StackSolution, weights: Floats | None, order: Indices | None, some: Mask
) -> Floats:
    terms = solution.orthonormal[some] * (1 if weights is None else np.sqrt(weights[some, None]))
    return _in_order(terms, None if order is None else order[some, None])


def _in_order(values: Floats, order: Indices | None) -> Floats:
    return values if order is None else np.take_along_axis(values, order, axis=-1)


def _training(like: Training, rows: StackedRows, at: int) -> Training:
    weights = None if rows.weights is None else rows.weights[at]
    used = np.ones(rows.y.shape[1], bool)
    return replace(like, values=list(rows.inputs[at]), y=rows.y[at], weights=weights, used=used)


def _with_errors_of(found: Uncertainty, solution: StackSolution, at: int) -> dict[str, list[float]]:
    """Puts them in place of the classical ones, and gives what each term then has besides."""
    of_terms = {} if found.term_df is None else {"df": found.term_df.tolist()}
    of_terms["classical_std_error"] = solution.std_errors[at].tolist()
    solution.covariance_root[at] = root = found.of(solution.r_inverse[at])
    solution.std_errors[at] = np.sqrt(np.square(solution.to_raw[at] @ root).sum(axis=1))
    return of_terms
