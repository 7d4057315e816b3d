"""The careful path in several predictors, for weights that differ by many orders of magnitude.

Gaussian elimination with complete pivoting turns the terms into polynomials that vanish exactly
at the heaviest sites. Their normal equations are well conditioned however graded the weights are
(Peters and Wilkinson, 1970). What elimination may have lost is bounded for each query.
"""

from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fits, dot, solve

_ROUNDING = 3 * EPSILON
_RESIDUE = 64 * EPSILON  # of what was added up, all that is left when it cancels
_MOST_DISTORTION = 1e-6  # of a weighted term, for the first-order bound to hold


class Neighbours(NamedTuple):
    """For each of m queries, the s sites of greatest weight, heaviest first."""

    terms: Floats  # (m, t, s)
    level: Floats  # (m,) y at the heaviest site, or 0 without an intercept
    y: Floats  # (m, s) less the level
    root_weight: Floats  # (m, s)
    weight_doubt: Floats  # (m, s) the relative error of each weight
    narrowed: Mask  # (m, s) this weight and all after it were raised together, lest they underflow
    variance_ratio: Floats  # (m, s) the variance of y
    omitted_root_weight: Floats  # (m,) of all other sites together
    largest_terms: Floats  # (m, t) at any site
    largest_y: float
    degenerate_to_rounding: bool  # whether sites collinear up to rounding count as collinear


class _Elimination(NamedTuple):
    terms: Floats  # (m, t, s) the new terms at the sites
    mixing: Floats  # (m, t, t) new term i is Σ mixing[i, j] × old term j
    at: Floats  # (m, t) the new terms at the query
    sizes: Floats  # (m, t, s + 1) of all that was added into each old term; the query is last
    pivots: Floats  # (m, t) the greatest weighted value of each new term; 0 if it is undetermined
    cleared: Mask  # (m, t, s) set to exactly 0, at the site of an earlier pivot
    steps: list[tuple[Indices, Indices]]  # the term and the site of each pivot


class _Fit(NamedTuple):
    coefficients: Floats  # (m, t) of the old terms, as is the influence
    influence: Floats
    shares: Floats  # (m, s) of each site's y in the value
    residuals: Floats  # (m, s)


def pivoted_fits(near: Neighbours, at: Floats, gradient: Floats, merged: MergedRows) -> Fits:
    """Fits from the terms at the queries, (t, m), and their gradient; NaN past the tolerance."""
    found = _eliminate(near, at)
    absent = found.pivots == 0
    scale = np.where(absent, 0.0, 1 / found.pivots)
    columns = found.terms * near.root_weight[:, None] * scale[:, :, None]
    mixing, scaled_at = found.mixing * scale[:, :, None], (found.at * scale).T
    gram = columns @ columns.mT + absent[:, :, None] * np.eye(len(at))
    moments = np.matvec(columns, near.root_weight * near.y)
    coefficients, influence, _ = solve(gram.transpose(1, 2, 0), moments.T, scaled_at)
    values = dot(coefficients, scaled_at) + near.level
    fit = _Fit(
        coefficients=np.vecmat(coefficients.T, mixing),
        influence=np.vecmat(influence.T, mixing),
        shares=np.vecmat(influence.T, columns) * near.root_weight,
        residuals=near.y - np.vecmat(coefficients.T * scale, found.terms),
    )

    # Narrowing a gap must not hand a term to a site after it, unless the term is 0 before it.
    tiers = near.narrowed.cumsum(axis=1)
    pivot_tiers = np.take_along_axis(tiers, np.abs(columns).argmax(axis=2), axis=1)
    above_pivot = tiers[:, None] < pivot_tiers[:, :, None]
    trusted = ~(above_pivot & (found.terms != 0)).any(axis=(1, 2))

    # Bounds, in units of rounding, on each scaled term and on the influence at each site.
    term_noise = np.abs(mixing) @ found.sizes[:, :, :-1]
    noise = np.vecmat(np.abs(fit.influence), found.sizes[:, :, :-1])
    if near.degenerate_to_rounding:
        term_noise[above_pivot] = 0
        noise = np.minimum(noise, np.vecmat(np.abs(influence.T), term_noise))
    solving = _solving_error(columns, near.root_weight * near.y, coefficients, influence)
    trusted &= solving + _first_order_error(near, found, fit, noise) <= merged.allowed_error(values)
    term_noise[found.cleared] = 0
    distortion = _ROUNDING * (term_noise * near.root_weight[:, None]).max(axis=2)
    distortion += near.omitted_root_weight[:, None] * np.matvec(np.abs(mixing), near.largest_terms)
    trusted &= (distortion <= _MOST_DISTORTION).all(axis=1)
    # A term that vanishes at every site does no harm if it vanishes at the query too.
    trusted &= ~(absent & ((found.at != 0) | (near.omitted_root_weight[:, None] > 0))).any(axis=1)

    slopes = dot(gradient, fit.coefficients.T)
    unsettled = np.einsum("dtm,mit->dmi", gradient, found.mixing * absent[:, :, None])
    slopes[unsettled.any(axis=2)] = np.nan
    variance = np.vecdot(fit.shares * fit.shares, near.variance_ratio)
    return Fits(values, dot(influence, scaled_at), slopes, variance).only(trusted)


def _solving_error(columns: Floats, y: Floats, coefficients: Floats, influence: Floats) -> Floats:
    """The effect on the value of rounding in the normal equations."""
    sizes = np.abs(columns)
    summands = np.abs(y) + np.vecmat(np.abs(coefficients.T), sizes)
    error: Floats = _ROUNDING * np.vecdot(np.abs(influence.T), np.matvec(sizes, summands))
    return error


def _first_order_error(near: Neighbours, found: _Elimination, fit: _Fit, noise: Floats) -> Floats:
    """The effect on the value of rounding, of errors in the weights, and of the omitted sites."""
    coefficients, influence = np.abs(fit.coefficients), np.abs(fit.influence)
    fit_sizes = np.vecmat(coefficients, found.sizes)
    rounding = np.vecdot(np.abs(fit.shares), fit_sizes[:, :-1] + np.abs(near.y)) + fit_sizes[:, -1]
    pull = _weighted_residuals(near, found, np.abs(fit.residuals))
    rounding += np.vecdot(noise, pull)

    by_log_weight = fit.shares * fit.residuals  # the derivative of the value
    from_here_on = by_log_weight[:, ::-1].cumsum(axis=1)[:, ::-1]
    weighting = np.vecdot(np.abs(by_log_weight), near.weight_doubt)
    weighting += np.abs(from_here_on * near.narrowed).max(axis=1)

    omitted = near.omitted_root_weight
    worst_residual = near.largest_y + np.vecdot(coefficients, near.largest_terms)
    omission = omitted * np.vecdot(influence, near.largest_terms) * omitted * worst_residual
    error: Floats = _ROUNDING * rounding + weighting + omission
    return error


def _weighted_residuals(near: Neighbours, found: _Elimination, residuals: Floats) -> Floats:
    """A bound on weight × |residual|.

    At a heavy pivot the computed residual is mere rounding. The normal equations do better: only
    the pull of the lighter sites can take the fit off that site.
    """
    pull = near.root_weight**2 * residuals
    queries = np.arange(len(pull))
    for term, site in reversed(found.steps):
        values = np.abs(found.terms[queries, term])
        pivot = values[queries, site]
        values[queries, site] = 0
        pull[queries, site] = np.fmin(pull[queries, site], np.vecdot(values, pull) / pivot)
    return pull


def _eliminate(near: Neighbours, at: Floats) -> _Elimination:
    n_queries, n_terms, n_sites = near.terms.shape
    identity = np.broadcast_to(np.eye(n_terms), (n_queries, n_terms, n_terms))
    table = np.concatenate([near.terms, at.T[:, :, None], identity], axis=2)
    terms = table[:, :, :n_sites]
    sizes = np.abs(table[:, :, : n_sites + 1])
    pivots = np.zeros((n_queries, n_terms))
    cleared = np.zeros(terms.shape, np.bool_)
    waiting = np.ones((n_queries, n_terms), np.bool_)
    queries, steps = np.arange(n_queries), []
    for _ in range(n_terms):
        weighted = np.abs(terms) * near.root_weight[:, None]
        term = np.where(waiting, weighted.max(axis=2), -1.0).argmax(axis=1)
        site = weighted[queries, term].argmax(axis=1)
        pivots[queries, term] = weighted[queries, term, site]
        steps.append((term, site))
        waiting[queries, term] = False
        active = waiting & (pivots[queries, term] > 0)[:, None]
        ratios = terms[queries, :, site] / terms[queries, term, site][:, None]
        change = np.where(active, ratios, 0.0)[:, :, None] * table[queries, term][:, None]
        table -= change
        sizes += np.abs(change[:, :, : n_sites + 1])
        cleared[queries, :, site] |= active
        terms[queries, :, site] *= ~active
        if near.degenerate_to_rounding:
            values = table[:, :, : n_sites + 1]
            residue = (np.abs(values) <= _RESIDUE * sizes) & waiting[:, :, None]
            sizes[residue] += np.abs(values[residue]) / _ROUNDING
            values[residue] = 0
    return _Elimination(
        terms, table[:, :, n_sites + 1 :], table[:, :, n_sites], sizes, pivots, cleared, steps
    )
