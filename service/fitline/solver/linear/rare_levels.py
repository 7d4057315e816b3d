"""Tests and bands under unequal noise, where some levels of a category have few rows.

Such a level's own variance has hardly any degrees of freedom. Were every test and band to take the
least of them, one stray row would make a plain effect insignificant.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.linear.sandwiches import (
    Uncertainty,
    hc3_errors,
    matrix_root,
    meat_of,
    ratios_at,
)
from fitline.solver.linear.solution import Solution
from fitline.solver.noise.profile import Profile

_FEW_DF = 15.0
_RARE = 0.0405  # the leverage of a row in a level of under 25


def allow_for_rare_levels(
    solution: Solution, found: Uncertainty, is_indicator: Sequence[bool]
) -> Uncertainty:
    """Each term keeps its own error and degrees of freedom."""
    df, profile, terms = found.term_df, found.noise.profile, solution.problem.basis.terms
    if found.kind != "hc3" or df is None or profile is None or not any(is_indicator):
        return found
    level_df, plain_df = np.full(len(is_indicator), np.inf), math.inf
    for term, own in zip(terms, df.tolist(), strict=True):
        levels = [column for column in term if is_indicator[column]]
        level_df[levels] = np.minimum(level_df[levels], own)
        plain_df = plain_df if levels else min(plain_df, own)
    if level_df.min() >= _FEW_DF or math.isinf(plain_df):
        return found
    level_df = np.minimum(level_df, plain_df)
    is_level: Mask = np.array([bool(term) and all(is_indicator[c] for c in term) for term in terms])
    squares, weight, doubt = solution.total(partial(_rare_squares, profile))
    pooled, pooled_df = found.noise.sigma, float(solution.df_residual)
    if weight > _RARE:  # they may be noisier than the profile says
        pooled = max(math.sqrt(squares / weight), pooled)
        pooled_df = min(max(weight**2 / doubt, _FEW_DF), pooled_df)
    spread = matrix_root(solution.total(partial(_pooled_meat, profile, pooled)))
    joint = replace(found, spread=spread, term_df=np.where(is_level, np.maximum(df, pooled_df), df))
    noise = replace(found.noise, df_mean=plain_df, level_df=level_df)
    return replace(found, noise=noise, pooled=joint, is_pooled=is_level)


def _rare_squares(profile: Profile, solution: Solution) -> Floats:
    """Sums for their mean square, relative to the profile, and for its degrees of freedom.

    Each level counts alike, as it does in a test.
    """
    rows = np.flatnonzero(solution.leverage > _RARE)
    scaled = solution.problem.errors.whiten(solution.residuals[rows], rows)
    scaled = scaled / ratios_at(profile, solution, rows)
    shares = solution.leverage[rows]
    return np.array([shares @ scaled**2, shares @ (1 - shares), shares**2 @ (1 - shares)])


def _pooled_meat(profile: Profile, sigma: float, solution: Solution) -> Floats:
    errors, rare = hc3_errors(solution), np.flatnonzero(solution.leverage > _RARE)
    errors[rare] = sigma * ratios_at(profile, solution, rare)
    return meat_of(solution, errors)
