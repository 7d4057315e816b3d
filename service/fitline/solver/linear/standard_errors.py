"""Which model of the noise a least squares fit gets, and so which standard errors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.distributions import t_multiplier
from fitline.solver.linear.coded import rows_of
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.level_noise import over_all_rows
from fitline.solver.linear.products import row_squares
from fitline.solver.linear.residual_views import (
    first_predictor_at,
    terms_at_rows,
    trace_of,
)
from fitline.solver.linear.sandwiches import (
    StandardErrors,
    Uncertainty,
    hc3,
    newey_west,
    under_drift,
    under_profile,
    wider_of,
)
from fitline.solver.linear.solution import Solution
from fitline.solver.noise import MATTERS, Noise
from fitline.solver.noise.drift import Drift, Suspect, confirm_drifts, is_bend, suspect_drift
from fitline.solver.noise.profile import Profile, Scatter, find_profiles
from fitline.solver.noise.trace import RowOrder, Trace
from fitline.solver.residuals import freedom
from fitline.solver.sampling import sample_rows

_JUDGED_AT = 0.95  # so that the choice does not depend on the level asked for
_BAND_ROWS = 512
_NOISELESS = 1e-11  # of y's spread. Smaller residuals are the rounding of printed digits


class Case(NamedTuple):
    """A fit whose noise is to be judged."""

    solution: Solution
    orders: Sequence[RowOrder]  # that the rows may have been measured in
    directions: Callable[[], Floats]  # as `RawTerms` gives them
    may_bend: bool = False  # the rows may only have been sorted along a curve
    may_vary: bool = True  # False if `find_profile` is known to find none in the residuals
    categories: Sequence[slice] = ()  # the indicators of each, among the predictors


def assess_uncertainties(cases: Sequence[Case], kind: StandardErrors) -> list[Uncertainty]:
    """Fits of one size share their search for drift."""
    if kind == "auto" and any(len(case.orders) > 1 for case in cases):
        plain = iter(assess_uncertainties([c for c in cases if len(c.orders) <= 1], kind))
        return [_in_each_order(case) if len(case.orders) > 1 else next(plain) for case in cases]
    suspects = [_suspect(case, kind) if _is_judged(case.solution, kind) else None for case in cases]
    drifts = confirm_drifts(suspects)
    is_bent = [_is_bent(c, kind, drifting) for c, drifting in zip(cases, drifts, strict=True)]
    scatters = [
        _scatter(case, drifting)
        if (drifting or case.may_vary) and not bent and _is_judged(case.solution, kind)
        else None
        for case, drifting, bent in zip(cases, drifts, is_bent, strict=True)
    ]
    profiles = [
        over_all_rows(case.solution, scatter, found) if scatter and not drifting else found
        for case, scatter, drifting, found in zip(
            cases, scatters, drifts, find_profiles(scatters), strict=True
        )
    ]
    return [
        replace(_classical(case.solution), is_bent=True)
        if bent
        else _assessed(case, kind, drifting and drifting[0], profile)
        for case, drifting, bent, profile in zip(cases, drifts, is_bent, profiles, strict=True)
    ]


def _in_each_order(case: Case) -> Uncertainty:
    """Series in one table may share some of their noise, and each drift on its own besides."""
    each = [assess_uncertainties([case._replace(orders=[own])], "auto")[0] for own in case.orders]
    drifting = [found for found in each if found.kind == "ar1"]
    return reduce(partial(wider_of, case.directions()), drifting) if drifting else each[0]


def _is_judged(solution: Solution, kind: StandardErrors) -> bool:
    """By its residuals."""
    if kind not in ("auto", "ar1") or not isinstance(solution.problem.errors, Independent):
        return False
    is_noiseless = solution.ss_residual < _NOISELESS**2 * solution.ss_total
    return bool(solution.df_residual) and not (is_noiseless or solution.is_exact)


def _suspect(case: Case, kind: StandardErrors) -> Suspect | None:
    solution, is_assumed = case.solution, kind == "ar1"
    traces = [trace_of(solution, order) for order in case.orders or [RowOrder()] * is_assumed]
    terms_at = partial(terms_at_rows, solution)
    return suspect_drift(
        traces,
        solution.problem.n_terms,
        terms_at,
        is_assumed=is_assumed,
        known=solution.known_clues,
    )


def _is_bent(case: Case, kind: StandardErrors, drifting: tuple[Drift, Trace] | None) -> bool:
    if not (drifting and case.may_bend and kind == "auto"):
        return False
    terms_at, x_at = (partial(at, case.solution) for at in (terms_at_rows, first_predictor_at))
    return is_bend(drifting[1], terms_at, x_at)


def _scatter(case: Case, drifting: tuple[Drift, Trace] | None) -> Scatter:
    solution = case.solution
    rows, standardised = sample_rows(solution.problem.n_rows), None
    if drifting:
        rows, standardised = drifting[0].innovations(drifting[1], rows)
    some, own = solution.at(rows)
    if standardised is None:
        standardised = some.problem.errors.whiten(some.residuals[own], own)
        standardised = standardised / (_sigma(solution) * np.sqrt(freedom(some.leverage[own])))
    n_terms, explained = solution.problem.n_terms - 1, solution.ss_regression
    echo = n_terms * _sigma(solution) / math.sqrt(explained) if explained > 0 else math.inf
    x = rows_of(some.problem.x, own)
    return Scatter(standardised, x, some.fitted(own), case.categories, echo)


def _sigma(solution: Solution) -> float:
    return math.sqrt(solution.ss_residual / df) if (df := solution.df_residual) else math.nan


def _classical(solution: Solution, profile: Profile | None = None) -> Uncertainty:
    sigma, df = _sigma(solution), solution.df_residual
    noise = Noise(sigma if math.isfinite(sigma) else math.nan, df, df, profile)
    return Uncertainty("classical", sigma * np.eye(solution.problem.n_terms), noise)


def _assessed(
    case: Case, kind: StandardErrors, drift: Drift | None, profile: Profile | None
) -> Uncertainty:
    solution, classical = case.solution, _classical(case.solution, profile)
    if not (solution.df_residual and isinstance(solution.problem.errors, Independent)):
        return classical
    if kind == "hc3":
        return replace(classical, kind=kind, spread=hc3(solution))
    if kind == "hac":
        order = (*case.orders, RowOrder())[0]
        return replace(classical, kind=kind, spread=newey_west(solution, order))
    if drift and kind == "ar1":
        return under_drift(solution, drift, profile, case.directions())
    return _widened(case, classical, drift if drift and _may_matter(solution, drift) else None)


def _widened(case: Case, classical: Uncertainty, drift: Drift | None) -> Uncertainty:
    """By the drift or the unequal noise, if that matters."""
    solution, noise = case.solution, classical.noise
    if not (drift or noise.profile):
        return classical
    directions = case.directions()

    def widest(found: Uncertainty) -> float:
        """Of the terms' intervals, on a scale where the classical ones are all alike."""
        if found.term_df is None:
            return noise.sigma * t_multiplier(_JUDGED_AT, solution.df_residual)
        margins = np.linalg.norm(directions @ found.spread, axis=1)
        return float((margins * t_multiplier(_JUDGED_AT, found.term_df)).max())

    drifting = under_drift(solution, drift, noise.profile, directions) if drift else classical
    unequal = (
        under_profile(solution, noise, noise.profile, directions) if noise.profile else classical
    )
    plain, of_drift, of_sizes = map(widest, (classical, drifting, unequal))
    # hc3 needs no model of the noise, so it stands where a faint drift's would be far narrower.
    if of_drift > MATTERS * plain and not of_sizes > MATTERS * of_drift:
        return drifting
    # No term shows how much wider the band of a noisy level must be.
    column = noise.profile and noise.profile.column
    is_by_level = any(column in range(span.start, span.stop) for span in case.categories)
    is_wider = of_sizes > MATTERS * plain or is_by_level or _widens_band(solution, unequal)
    return unequal if is_wider else classical


def _widens_band(solution: Solution, found: Uncertainty) -> bool:
    """At some row. In a balanced design, no term shows that some cells are noisier."""
    if found.kind == "classical":
        return False
    rows = sample_rows(solution.problem.n_rows)
    terms = terms_at_rows(solution, rows[:: len(rows) // _BAND_ROWS + 1]).T
    plain = row_squares(terms) * found.noise.sigma**2
    return bool((row_squares(terms @ found.spread) > MATTERS**2 * plain).any())


def _may_matter(solution: Solution, drift: Drift) -> bool:
    """By a bound on how much a drift can inflate any variance, which needs no pass."""
    n_rows, df, link = solution.problem.n_rows, solution.df_residual, abs(drift.rho)
    most = 1 - drift.share + drift.share * (1 + link) / (1 - link)
    if drift.pace.typical or (left := n_rows - solution.problem.n_terms * most) <= 0:
        return True
    most *= df / left
    least_df = min(df / most, drift.n_judged / 6)
    widening = t_multiplier(_JUDGED_AT, least_df) / t_multiplier(_JUDGED_AT, df)
    return not math.sqrt(most) * widening < MATTERS
