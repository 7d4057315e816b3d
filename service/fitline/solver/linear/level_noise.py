"""Noise that differs by level, where the sample of rows holds too few of each level to show it."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.blocks import row_blocks, sum_slices
from fitline.solver.linear.coded import count_levels, levels_of, rows_of
from fitline.solver.linear.sandwiches import ratios_at
from fitline.solver.linear.solution import Solution
from fitline.solver.noise.profile import PLAIN_MEAN, Profile, Scatter, differ_enough
from fitline.solver.residuals import freedom

_ENOUGH_ROWS = 100  # of a level, in the sample
_PLAIN_SCATTER = 4.0  # standard errors
_LEAST_DF, _FAINT_PRIOR = 0.5, 0.3


def over_all_rows(solution: Solution, sample: Scatter, found: Profile | None) -> Profile | None:
    """A size for each level, if all the rows bear that out better than what the sample showed."""
    if len(sample.fitted) == solution.problem.n_rows:
        return found
    spans = [
        span
        for span in sample.categories
        if np.bincount(levels_of(sample.x, span), minlength=count_levels(span)).min() < _ENOUGH_ROWS
    ]
    if not spans:
        return found
    rival = found if found and _span_of(found) not in spans else None
    sums = solution.total(partial(_sums, spans, rival))
    *by_level, (rival_gain, *_) = np.split(
        sums, np.cumsum([3 * count_levels(span) for span in spans])
    )
    every = (_by_level(span, own.reshape(3, -1)) for span, own in zip(spans, by_level, strict=True))
    gain, best = max(filter(None, every), key=lambda pair: pair[0], default=(-math.inf, None))
    return best if gain > rival_gain else rival


def _span_of(profile: Profile) -> slice | None:
    return None if profile.column is None else slice(profile.column, profile.column + profile.width)


def _sums(spans: Sequence[slice], rival: Profile | None, solution: Solution) -> Floats:
    """Each level's degrees of freedom, squares and fourth powers. Last, the rival's gain."""
    problem, variance = solution.problem, solution.ss_residual / solution.df_residual
    _ = solution.residuals, solution.leverage  # or each thread would compute them

    def of_block(rows: slice) -> Floats:
        free = np.nan_to_num(freedom(solution.leverage[rows]))
        squares = problem.errors.whiten(solution.residuals[rows], rows) ** 2 / variance
        each = free, squares, np.divide(squares**2, free, out=0 * free, where=free > 0)
        x, parts, gain = rows_of(problem.x, rows), [], 0.0
        for span in spans:
            levels = levels_of(x, span)
            parts += [np.bincount(levels, own, count_levels(span)) for own in each]
        if rival:
            gain = _gain(free, squares, ratios_at(rival, solution, rows) ** 2)
        return np.concatenate([*parts, [gain]])

    return sum_slices(of_block, list(row_blocks(len(problem.y), 1)), 8)


def _gain(df: Floats, squares: Floats, variances: Floats) -> float:
    """In log likelihood, over a variance of 1."""
    return float((squares - squares / variances - df * np.log(variances)).sum() / 2)


def _by_level(span: slice, sums: Floats) -> tuple[float, Profile] | None:
    """With its gain. None unless one level stands out, or many differ."""
    is_known = (sums[0] > _LEAST_DF) & (sums[1] > 0)
    counts, squares, fourths = sums[:, is_known]
    means, n_levels = squares / counts, len(counts)
    # Heavy tails, or one wild row, leave a level's variance with fewer degrees of freedom.
    df = counts * 2 / np.maximum(counts * fourths / squares**2 - 1, 2)
    sure = np.minimum(df, counts * 2 / max(fourths.sum() / counts.sum() - 1, 2))
    gains = sure * (means - 1 - np.log(means)) / 2 / (1 + 1 / (3 * counts))  # after Bartlett
    stands_out = gains > PLAIN_MEAN + math.log(count_levels(span))
    if not (
        stands_out.any() or 2 * gains.sum() > n_levels + _PLAIN_SCATTER * (2 * n_levels) ** 0.5
    ):
        return None
    usual, prior = _typical(df[~stands_out], means[~stands_out])
    priors = np.where(stands_out, _FAINT_PRIOR, prior)
    variances, own_df = np.full(len(is_known), usual), np.full(len(is_known), prior)
    variances[is_known], own_df[is_known] = (
        (df * means + priors * usual) / (df + priors),
        df + priors,
    )
    knots, ratios = np.arange(float(len(variances))), np.sqrt(variances)
    if not differ_enough(ratios):
        return None
    profile = Profile(span.start, knots, ratios, own_df.clip(3), np.zeros(2), len(knots) - 1)
    return _gain(counts, squares, variances[is_known]) - (counts / (df + priors)).sum(), profile


def _typical(df: Floats, means: Floats) -> tuple[float, float]:
    """Of some variances, and the degrees of freedom that it is worth beside each one's own."""
    if len(df) < 2:
        return 1.0, 1.0
    usual = float(df @ means / df.sum())
    excess = df @ np.square(means / usual - 1) / 2 - (len(df) - 1)
    return usual, max(df.sum() / max(excess, 1), 1.0)
