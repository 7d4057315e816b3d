"""The covariance of least squares coefficients, under each model of the noise.

A `spread` is a root of that covariance in the orthonormal basis, in the problem's scaled units.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.distributions import t_multiplier
from fitline.solver.linear.coded import Coded, rows_of
from fitline.solver.linear.covariance import ALL_ROWS, Independent
from fitline.solver.linear.levels import Levels
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.summing import sweeper
from fitline.solver.noise import MATTERS, Noise
from fitline.solver.noise.drift import Drift, Suspect, carry, confirm_drifts, is_bend, suspect_drift
from fitline.solver.noise.profile import Profile, Scatter, find_profiles, sample_rows
from fitline.solver.noise.trace import HeldTrace, Result, RowOrder, Stretch, Trace
from fitline.solver.residuals import freedom

StandardErrors = Literal["auto", "classical", "hc3", "hac", "ar1"]
_LEAST_DF = 2.0
_FORGOTTEN = 1e-30
_JUDGED_AT = 0.95  # so that the choice does not depend on the level asked for
_NOISELESS = 1e-11  # of y's spread. Smaller residuals are the rounding of printed digits


@dataclass(frozen=True)
class Uncertainty:
    kind: StandardErrors  # never "auto"
    spread: Floats
    noise: Noise
    term_df: Floats | None = None  # where the terms in the user's units each have their own
    correlation: float | None = None  # of neighbouring rows, under "ar1"
    is_bent: bool = False  # what looked like drift is a curve that the model misses

    def of(self, rows: Floats) -> Floats:
        """A root of the covariance of some combinations of the orthonormal basis."""
        return rows * self.noise.sigma if self.kind == "classical" else rows @ self.spread


class Case(NamedTuple):
    """A fit whose noise is to be judged."""

    solution: Solution
    orders: Sequence[RowOrder]  # that the rows may have been measured in
    directions: Callable[[], Floats]  # as `RawTerms` gives them
    may_bend: bool = False  # the rows may only have been sorted along a curve
    may_vary: bool = True  # False if `find_profile` is known to find none in the residuals


def assess_uncertainties(cases: Sequence[Case], kind: StandardErrors) -> list[Uncertainty]:
    """Fits of one size share their search for drift."""
    suspects = [_suspect(case, kind) if _is_judged(case.solution, kind) else None for case in cases]
    drifts = confirm_drifts(suspects)
    is_bent = [_is_bent(c, kind, drifting) for c, drifting in zip(cases, drifts, strict=True)]
    profiles = find_profiles(
        [
            _scatter(case.solution, drifting)
            if (drifting or case.may_vary) and not bent and _is_judged(case.solution, kind)
            else None
            for case, drifting, bent in zip(cases, drifts, is_bent, strict=True)
        ]
    )
    return [
        replace(_classical(case.solution), is_bent=True)
        if bent
        else _assessed(case, kind, drifting and drifting[0], profile)
        for case, drifting, bent, profile in zip(cases, drifts, is_bent, profiles, strict=True)
    ]


def _is_judged(solution: Solution, kind: StandardErrors) -> bool:
    """By its residuals."""
    if kind not in ("auto", "ar1") or not isinstance(solution.problem.errors, Independent):
        return False
    is_noiseless = solution.ss_residual < _NOISELESS**2 * solution.ss_total
    return bool(solution.df_residual) and not (is_noiseless or solution.is_exact)


def _suspect(case: Case, kind: StandardErrors) -> Suspect | None:
    solution, is_assumed = case.solution, kind == "ar1"
    traces = [_trace(solution, order) for order in case.orders or [RowOrder()] * is_assumed]
    terms_at = partial(_terms_at, solution)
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
    terms_at, x_at = (partial(at, case.solution) for at in (_terms_at, _first_predictor_at))
    return is_bend(drifting[1], terms_at, x_at)


def _scatter(solution: Solution, drifting: tuple[Drift, Trace] | None) -> Scatter:
    rows, standardised = sample_rows(solution.problem.n_rows), None
    if drifting:
        rows, standardised = drifting[0].innovations(drifting[1], rows)
    some, own = solution.at(rows)
    if standardised is None:
        standardised = some.problem.errors.whiten(some.residuals[own], own)
        standardised = standardised / (_sigma(solution) * np.sqrt(freedom(some.leverage[own])))
    return Scatter(standardised, some.problem.x[own], some.fitted(own))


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
        return replace(classical, kind=kind, spread=_hc3(solution))
    if kind == "hac":
        order = (*case.orders, RowOrder())[0]
        return replace(classical, kind=kind, spread=_newey_west(solution, order))
    if not (drift or profile):
        return classical
    sigma, is_assumed = classical.noise.sigma, kind == "ar1"
    directions = case.directions()

    def matters(found: Uncertainty) -> bool:
        assert found.term_df is not None
        margins = np.linalg.norm(directions @ found.spread, axis=1)
        margins *= t_multiplier(_JUDGED_AT, found.term_df)
        return bool(
            margins.max() > MATTERS * sigma * t_multiplier(_JUDGED_AT, solution.df_residual)
        )

    if drift and not (profile or is_assumed or _may_matter(solution, drift)):
        return classical
    if drift and (matters(found := _drifting(solution, drift, profile, directions)) or is_assumed):
        return found
    if profile and matters(found := _unequal(solution, classical.noise, profile, directions)):
        return found
    return classical


def _terms_at(solution: Solution, rows: Indices) -> Floats:
    some, own = solution.at(rows)
    if levels := _levels(some):
        return np.asarray(levels.sparse(own) @ solution.factor.r_inverse.hi).T
    return some.problem.errors.whiten(some.orthonormal(own), own)


def _first_predictor_at(solution: Solution, rows: Indices) -> Floats:
    some, own = solution.at(rows)
    return some.problem.x[own][:, 0]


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


def _levels(solution: Solution) -> Levels | None:
    """If the design is mostly indicators. Sums are then made over its terms, which are sparse."""
    if not isinstance(solution.problem.x, Coded) or solution.factor.is_wide:
        return None
    return rows if isinstance(rows := sweeper(solution.problem), Levels) else None


@dataclass(frozen=True)
class _PiecedTrace:
    solution: Solution
    order: RowOrder

    @property
    def n_rows(self) -> int:
        return self.solution.problem.n_rows

    def map(self, work: Callable[[Stretch], Result]) -> Iterable[Result]:
        return self.solution.map(partial(_on_stretch, work))

    def at(self, places: Indices) -> Stretch:
        return _stretch(self.solution.at(places)[0], self.order)


def _trace(solution: Solution, order: RowOrder) -> Trace:
    if solution.problem.pieces:
        return _PiecedTrace(solution, order)
    return HeldTrace(solution.problem.errors.whiten(solution.residuals), order)


def _stretch(solution: Solution, order: RowOrder) -> Stretch:
    residuals = solution.problem.errors.whiten(solution.residuals)
    if piece := solution.problem.piece:
        return Stretch(piece.start, residuals, piece.gaps)
    return HeldTrace(residuals, order).between(0, len(residuals))


def _on_stretch(work: Callable[[Stretch], Result], solution: Solution) -> Result:
    return work(_stretch(solution, RowOrder()))


class _Drifted(NamedTuple):
    """Sums over a stretch of rows, as if none came before it, and how it joins on to those."""

    meat: Floats
    total: float  # of the rows' relative variances
    carried: Floats  # to the row after it
    pull: Floats  # on its terms, of what is carried into it
    decay: float  # of that, by its end


def _drifted(
    drift: Drift, profile: Profile | None, axes: Floats | None, solution: Solution
) -> _Drifted:
    problem, links = solution.problem, drift.links(_stretch(solution, drift.order))
    meat, (carried, pull) = np.zeros((problem.n_terms,) * 2), np.zeros((2, problem.n_terms))
    total, decay, levels = 0.0, 1.0, _levels(solution)
    for positions in problem.blocks():
        rows = drift.order.take(positions)
        ratios = np.ones(positions.stop - positions.start)
        if profile:
            ratios = _ratios(profile, solution, rows)
        block: Any
        if levels:
            block = levels.sparse(rows).multiply(ratios[:, None]).T.tocsr()
            dense = block.toarray()
        else:
            block = problem.errors.whiten(solution.orthonormal(rows), rows) * ratios
            block = dense = block if axes is None else axes.T @ block
        sums = carry(dense, links[positions], carried)
        meat += block @ (drift.share * sums + (0.5 - drift.share) * dense).T
        carried, total = sums[:, -1], total + float(ratios @ ratios)
        if decay:
            left = links[positions].cumprod() * decay
            left[np.abs(left) < _FORGOTTEN] = 0
            pull, decay = pull + block @ left, float(left[-1])
    if levels:
        turn = solution.factor.r_inverse.hi
        meat, carried, pull = turn.T @ meat @ turn, carried @ turn, pull @ turn
    return _Drifted(meat, total, carried.copy(), pull, decay)


def _ratios(profile: Profile, solution: Solution, rows: slice | Indices) -> Floats:
    return profile.at(rows_of(solution.problem.x, rows), solution.fitted(rows))[0]


def _level_first(solution: Solution) -> Floats | None:
    """Axes whose first is nearest a constant, unless an intercept already is.

    A long drift makes that direction's sums so large that they would round the others' away.
    """
    if solution.problem.basis.has_intercept:
        return None
    level = _terms_at(solution, sample_rows(solution.problem.n_rows)).sum(axis=1, keepdims=True)
    return np.asarray(np.linalg.qr(level, mode="complete")[0], np.float64)


def _drifting(
    solution: Solution, drift: Drift, profile: Profile | None, directions: Floats
) -> Uncertainty:
    problem, df = solution.problem, solution.df_residual
    meat, carried = np.zeros((problem.n_terms,) * 2), np.zeros(problem.n_terms)
    total, axes = 0.0, _level_first(solution)
    for part in solution.map(partial(_drifted, drift, profile, axes)):
        meat += part.meat + drift.share * np.outer(part.pull, carried)
        carried, total = part.carried + part.decay * carried, total + part.total
    meat += meat.T
    # The fit has absorbed the rest of the noise.
    variance = solution.ss_residual / max(total - meat.trace(), 1e-3 * total)
    spread = _matrix_root(variance * meat)
    spread = spread if axes is None else axes @ spread
    inflation = np.square(directions @ spread).sum(axis=1) / (solution.ss_residual / df)
    most = df if drift.n_judged == problem.n_rows else drift.n_judged / 6
    term_df = np.clip(df / inflation, min(_LEAST_DF, df), most)
    squared = drift.correlation**2
    df_sigma = max(df * (1 - squared) / (1 + squared), min(2 * _LEAST_DF, df))
    noise = Noise(math.sqrt(variance), df_sigma, float(term_df.min()), profile)
    return Uncertainty("ar1", spread, noise, term_df, drift.correlation)


def _unequal(solution: Solution, noise: Noise, profile: Profile, directions: Floats) -> Uncertainty:
    """HC3, with Satterthwaite's degrees of freedom: a few rows may hold most of a variance."""
    problem, df = solution.problem, solution.df_residual
    sums, squares = solution.total(partial(_variance_shares, profile, directions))
    term_df = np.clip(sums**2 / squares * df / problem.n_rows, min(_LEAST_DF, df), df)
    return Uncertainty("hc3", _hc3(solution), replace(noise, df_mean=float(term_df.min())), term_df)


def _variance_shares(profile: Profile, directions: Floats, solution: Solution) -> Floats:
    """(2, terms): the rows' parts in each term's variance, summed, and their squares summed."""
    problem = solution.problem
    sums, levels = np.zeros((2, problem.n_terms)), _levels(solution)
    of_terms = solution.factor.r_inverse.hi @ directions.T if levels else directions
    for rows in problem.blocks():
        if levels:
            shares = (levels.sparse(rows) @ of_terms).T
        else:
            shares = directions @ problem.errors.whiten(solution.orthonormal(rows), rows)
        np.square(shares, out=shares)
        shares *= _ratios(profile, solution, rows) ** 2
        sums[0] += shares.sum(axis=1)
        sums[1] += np.einsum("ij,ij->i", shares, shares)
    return sums


def _hc3(solution: Solution) -> Floats:
    return _matrix_root(solution.total(_hc3_meat))


def _hc3_meat(solution: Solution) -> Floats:
    """MacKinnon and White (1985). A row that cannot be left out has the typical variance."""
    problem = solution.problem
    inflated = problem.errors.whiten(solution.residuals) / freedom(solution.leverage)
    inflated[np.isnan(inflated)] = math.sqrt(solution.ss_residual / solution.df_residual)
    inflated = problem.errors.whiten(inflated)
    if levels := _levels(solution):
        turn = solution.factor.r_inverse.hi
        return turn.T @ levels.weighted_gram(inflated**2) @ turn
    meat = np.zeros((problem.n_terms,) * 2)
    for rows in problem.blocks():
        scores = solution.orthonormal(rows) * inflated[rows]
        meat += scores @ scores.T
    return meat


def _newey_west(solution: Solution, order: RowOrder) -> Floats:
    """Newey and West (1987). Bartlett's weights are the overlaps of moving sums."""
    problem = solution.problem
    n = problem.n_rows
    window = math.floor(4 * (n / 100) ** (2 / 9)) + 1
    weighted = problem.errors.weigh(solution.residuals, ALL_ROWS)
    meat = np.zeros((problem.n_terms,) * 2)
    carried = np.zeros((problem.n_terms, window))
    for rows in problem.blocks():
        scores = solution.orthonormal(order.take(rows)) * weighted[order.take(rows)]
        run_out = np.zeros((problem.n_terms, window - 1 if rows.stop == n else 0))
        padded = np.hstack([carried, scores, run_out])
        running = padded.cumsum(axis=1)
        sums = running[:, window:] - running[:, :-window]
        meat += sums @ sums.T
        carried = padded[:, -window:]
    return _matrix_root(meat / window)


def _matrix_root(covariance: Floats) -> Floats:
    if not np.isfinite(covariance).all():
        return covariance
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0))
    return root
