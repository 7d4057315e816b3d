"""The covariance of least squares coefficients, under each model of the noise.

A `spread` is a root of that covariance in the orthonormal basis, in the problem's scaled units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.blocks import fill_blocks, row_blocks
from fitline.solver.linear.coded import rows_of
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.level_drift import earlier_products
from fitline.solver.linear.products import row_squares, squared
from fitline.solver.linear.residual_views import (
    stretch_of,
    terms_at_rows,
)
from fitline.solver.linear.solution import Solution
from fitline.solver.noise import Noise
from fitline.solver.noise.drift import Drift, carry
from fitline.solver.noise.profile import Profile
from fitline.solver.noise.trace import RowOrder
from fitline.solver.residuals import freedom
from fitline.solver.sampling import sample_rows

StandardErrors = Literal["auto", "classical", "hc3", "hac", "ar1"]
_LEAST_DF = 2.0
_FORGOTTEN = 1e-30


@dataclass(frozen=True)
class Uncertainty:
    kind: StandardErrors  # never "auto"
    spread: Floats
    noise: Noise
    term_df: Floats | None = None  # where the terms in the user's units each have their own
    correlation: float | None = None  # of neighbouring rows, under "ar1"
    is_bent: bool = False  # what looked like drift is a curve that the model misses
    pooled: "Uncertainty | None" = None  # with rare levels sharing a variance, for joint tests
    is_pooled: Mask | None = None  # the terms whose joint tests take that

    def for_test_of(self, terms: Sequence[int]) -> "Uncertainty":
        is_joint = self.is_pooled is not None and len(terms) > 1 and self.is_pooled[terms].any()
        return self.pooled if self.pooled and is_joint else self

    def of(self, rows: Floats) -> Floats:
        """A root of the covariance of some combinations of the orthonormal basis."""
        return rows * self.noise.sigma if self.kind == "classical" else rows @ self.spread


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
    problem, links = solution.problem, drift.links(stretch_of(solution, drift.order))
    meat, (carried, pull) = np.zeros((problem.n_terms,) * 2), np.zeros((2, problem.n_terms))
    decay, levels, variances = 1.0, solution.levels, np.ones(len(problem.y))
    for positions in row_blocks(len(problem.y), 1) if levels else problem.blocks():
        rows = drift.order.take(positions)
        ratios = np.ones(positions.stop - positions.start)
        if profile:
            ratios = ratios_at(profile, solution, rows)
            variances[rows] = np.square(ratios)
        if levels:
            products, carried = earlier_products(levels, rows, ratios, links[positions], carried)
            meat += drift.share * products
        else:
            block = problem.errors.whiten(solution.orthonormal(rows), rows) * ratios
            block = block if axes is None else axes.T @ block
            sums = carry(block, links[positions], carried)
            meat += block @ (drift.share * sums + (0.5 - drift.share) * block).T
            carried = sums[:, -1]
        if decay:
            left = links[positions].cumprod() * decay
            left[np.abs(left) < _FORGOTTEN] = 0
            pull += (left * ratios) @ levels.sparse(rows) if levels else block @ left
            decay = float(left[-1])
    if levels:
        meat += levels.weighted_gram(problem.errors.weigh(variances, ALL_ROWS)) / 2
        turn = solution.factor.r_inverse.hi
        meat, carried, pull = turn.T @ meat @ turn, carried @ turn, pull @ turn
    return _Drifted(meat, float(variances.sum()), carried.copy(), pull, decay)


def ratios_at(profile: Profile, solution: Solution, rows: slice | Indices) -> Floats:
    return profile.at(rows_of(solution.problem.x, rows), solution.fitted(rows))


def _level_first(solution: Solution) -> Floats | None:
    """Axes whose first is nearest a constant, unless an intercept already is.

    A long drift makes that direction's sums so large that they would round the others' away.
    """
    if solution.problem.basis.has_intercept:
        return None
    level = terms_at_rows(solution, sample_rows(solution.problem.n_rows)).sum(axis=1, keepdims=True)
    return np.asarray(np.linalg.qr(level, mode="complete")[0], np.float64)


def under_drift(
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
    spread = matrix_root(variance * meat)
    spread = spread if axes is None else axes @ spread
    inflation = np.square(directions @ spread).sum(axis=1) / (solution.ss_residual / df)
    most = df if drift.n_judged == problem.n_rows else drift.n_judged / 6
    term_df = np.clip(df / inflation, min(_LEAST_DF, df), most)
    square = drift.correlation**2
    df_sigma = max(df * (1 - square) / (1 + square), min(2 * _LEAST_DF, df))
    noise = Noise(math.sqrt(variance), df_sigma, float(term_df.min()), profile)
    return Uncertainty("ar1", spread, noise, term_df, drift.correlation)


def wider_of(directions: Floats, first: Uncertainty, second: Uncertainty) -> Uncertainty:
    """Two drifts: in each direction, the greater of their variances."""
    assert first.term_df is not None
    assert second.term_df is not None
    both = np.hstack([first.spread, second.spread])
    axes, sizes, shares = np.linalg.svd(both, full_matrices=False)
    of_first = shares[:, : len(both)]
    parts, turn = np.linalg.eigh(of_first @ of_first.T)  # the second has the rest of each
    spread = (axes * sizes) @ turn * np.sqrt(np.maximum(parts, 1 - parts))
    variances = [row_squares(directions @ found.spread) for found in (first, second)]
    term_df = np.where(variances[0] > variances[1], first.term_df, second.term_df)
    noise = max(first.noise, second.noise, key=lambda own: own.sigma)
    # In one order alone, the other's drift may pass for bursts.
    profile = first.noise.profile and second.noise.profile
    return replace(
        max(first, second, key=lambda found: found.correlation or 0),
        spread=spread,
        term_df=term_df,
        noise=replace(noise, df_mean=float(term_df.min()), profile=profile),
    )


def under_profile(
    solution: Solution, noise: Noise, profile: Profile, directions: Floats
) -> Uncertainty:
    """HC3, with Satterthwaite's degrees of freedom: a few rows may hold most of a variance."""
    problem, df = solution.problem, solution.df_residual
    sums, squares = solution.total(partial(_variance_shares, profile, directions))
    term_df = np.clip(sums**2 / squares * df / problem.n_rows, min(_LEAST_DF, df), df)
    return Uncertainty("hc3", hc3(solution), replace(noise, df_mean=float(term_df.min())), term_df)


def _variance_shares(profile: Profile, directions: Floats, solution: Solution) -> Floats:
    """(2, terms): the rows' parts in each term's variance, summed, and their squares summed."""
    problem = solution.problem
    levels = solution.levels
    of_terms = solution.factor.r_inverse.hi @ directions.T if levels else directions
    _ = solution.residuals  # or each thread would compute them
    variances = fill_blocks(lambda at: ratios_at(profile, solution, at) ** 2, len(problem.y), 4)

    def of_block(rows: slice) -> Floats:
        if levels:
            shares = (levels.sparse(rows) @ of_terms).T
        else:
            shares = directions @ problem.errors.whiten(solution.orthonormal(rows), rows)
        sums = np.square(shares, out=shares).dot(variances[rows])
        return np.array([sums, np.square(shares, out=shares).dot(np.square(variances[rows]))])

    return problem.sum_blocks(of_block)


def hc3(solution: Solution) -> Floats:
    return matrix_root(solution.total(_hc3_meat))


def _hc3_meat(solution: Solution) -> Floats:
    return meat_of(solution, hc3_errors(solution))


def hc3_errors(solution: Solution) -> Floats:
    """MacKinnon and White (1985). A row that cannot be left out has the typical variance."""
    errors = solution.problem.errors.whiten(solution.residuals) / freedom(solution.leverage)
    errors[np.isnan(errors)] = math.sqrt(solution.ss_residual / solution.df_residual)
    return errors


def meat_of(solution: Solution, errors: Floats) -> Floats:
    """From the size of each row's whitened error."""
    problem = solution.problem
    weighted = problem.errors.whiten(errors)
    if levels := solution.levels:
        turn = solution.factor.r_inverse.hi
        return turn.T @ levels.weighted_gram(weighted**2) @ turn
    return problem.sum_blocks(lambda rows: squared(solution.orthonormal(rows) * weighted[rows]))


def newey_west(solution: Solution, order: RowOrder) -> Floats:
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
    return matrix_root(meat / window)


def matrix_root(covariance: Floats) -> Floats:
    if not np.isfinite(covariance).all():
        return covariance
    # With pivoting, Cholesky's method also serves where it is singular.
    lower, pivots, rank, _ = lapack.dpstrf(covariance, 1e-14 * covariance.max(), lower=True)
    root: Floats = np.tril(lower)[pivots.argsort()]
    root[:, rank:] = 0
    return root
