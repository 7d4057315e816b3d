"""The careful path in several predictors, for weights that differ by many orders of magnitude.

Gaussian elimination with complete pivoting turns the terms into polynomials that vanish exactly
at the heaviest sites. Their normal equations are well conditioned however graded the weights are
(Peters and Wilkinson, 1970). What elimination may have lost is bounded for each query.
"""

from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.local.solve import EPSILON, TOLERANCE, Fits, dot, solve

_ROUNDING = 2 * EPSILON
_MOST_DISTORTION = 1e-6  # of a weighted term, for the first-order bound to hold


class Neighbours(NamedTuple):
    """For each of m queries, the s sites of greatest weight."""

    terms: Floats  # (m, t, s)
    y: Floats  # (m, s)
    root_weight: Floats  # (m, s)
    weight_doubt: Floats  # (m, s) the relative error of each weight
    variance_ratio: Floats  # (m, s) the variance of y
    omitted_root_weight: Floats  # (m,) of all other sites together
    largest_terms: Floats  # (m, t) at any site
    largest_y: float


class _Elimination(NamedTuple):
    terms: Floats  # (m, t, s) the new terms at the sites
    mixing: Floats  # (m, t, t) new term i is Σ mixing[i, j] × old term j
    at: Floats  # (m, t) the new terms at the query
    sizes: Floats  # (m, t, s + 1) of all that was added into each old term; the query is last
    pivots: Floats  # (m, t) the greatest weighted value of each new term; 0 if it is undetermined
    cleared: Mask  # (m, t, s) set to exactly 0, at the site of an earlier pivot


def pivoted_fits(near: Neighbours, at: Floats, gradient: Floats, y_spread: float) -> Fits:
    """Fits from the terms at the queries, (t, m), and their gradient; NaN past the tolerance."""
    found = _eliminate(near, at)
    absent = found.pivots == 0
    scale = np.where(absent, 0.0, 1 / found.pivots)[:, :, None]
    columns = found.terms * near.root_weight[:, None] * scale
    gram = columns @ columns.mT + absent[:, :, None] * np.eye(len(at))
    moments = np.matvec(columns, near.root_weight * near.y)
    scaled_at = (found.at * scale[:, :, 0]).T
    solution = solve(gram.transpose(1, 2, 0), moments.T, scaled_at)

    mixing = found.mixing * scale
    coefficients = np.vecmat(solution.coefficients.T, mixing)
    values = dot(solution.coefficients, scaled_at)
    shares = np.vecmat(solution.influence.T, columns) * near.root_weight
    residuals = np.abs(near.y - np.vecmat(solution.coefficients.T * scale[:, :, 0], found.terms))

    # The effect on the value of rounding in the terms, in y and in the weights, to first order.
    fit_sizes = np.vecmat(np.abs(coefficients), found.sizes)
    error = np.vecdot(np.abs(shares), fit_sizes[:, :-1] + np.abs(near.y)) + fit_sizes[:, -1]
    # At a pivot the residual is itself rounding error: take it from the normal equations instead.
    pull = _weighted_residuals(near, found, residuals)
    influence = np.abs(np.vecmat(solution.influence.T, mixing))
    error += np.vecdot(np.vecmat(influence, found.sizes[:, :, :-1]), pull)
    error = _ROUNDING * error + np.vecdot(np.abs(shares) * residuals, near.weight_doubt)
    omitted = near.omitted_root_weight
    worst_residual = near.largest_y + np.vecdot(np.abs(coefficients), near.largest_terms)
    error += omitted * np.vecdot(influence, near.largest_terms) * omitted * worst_residual

    noise = _ROUNDING * (np.abs(mixing) @ found.sizes[:, :, :-1]) * near.root_weight[:, None]
    distortion = np.where(found.cleared, 0.0, noise).max(axis=2)
    distortion += omitted[:, None] * np.matvec(np.abs(mixing), near.largest_terms)
    trusted = (distortion <= _MOST_DISTORTION).all(axis=1)
    trusted &= error <= 2 * TOLERANCE * np.maximum(y_spread, np.abs(values))
    # A term that vanishes at every site does no harm if it vanishes at the query too.
    trusted &= ~(absent & ((found.at != 0) | (omitted[:, None] > 0))).any(axis=1)

    slopes = dot(gradient, coefficients.T)
    unsettled = np.einsum("dtm,mit->dmi", gradient, found.mixing * absent[:, :, None])
    slopes[unsettled.any(axis=2)] = np.nan
    variance = np.vecdot(shares * shares, near.variance_ratio)
    return Fits(values, dot(solution.influence, scaled_at), slopes, variance).only(trusted)


def _weighted_residuals(near: Neighbours, found: _Elimination, residuals: Floats) -> Floats:
    """A bound on weight × |residual|. Only lighter sites can pull the fit off a pivot's site."""
    pull = near.root_weight**2 * residuals
    queries = np.arange(len(pull))
    order = found.cleared.sum(axis=(2,)).argsort(axis=1)
    for term in order.T[::-1]:
        values = np.abs(found.terms[queries, term])
        site = (values * near.root_weight).argmax(axis=1)
        own, pivot = pull[queries, site], values[queries, site]
        values[queries, site] = 0
        pull[queries, site] = np.fmin(own, np.vecdot(values, pull) / pivot)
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
    queries = np.arange(n_queries)
    for _ in range(n_terms):
        weighted = np.abs(terms) * near.root_weight[:, None]
        term = np.where(waiting, weighted.max(axis=2), -1.0).argmax(axis=1)
        site = weighted[queries, term].argmax(axis=1)
        pivots[queries, term] = weighted[queries, term, site]
        waiting[queries, term] = False
        active = waiting & (pivots[queries, term] > 0)[:, None]
        ratios = terms[queries, :, site] / terms[queries, term, site][:, None]
        change = np.where(active, ratios, 0.0)[:, :, None] * table[queries, term][:, None]
        table -= change
        sizes += np.abs(change[:, :, : n_sites + 1])
        cleared[queries, :, site] |= active
        terms[queries, :, site] *= ~active
    return _Elimination(
        terms, table[:, :, n_sites + 1 :], table[:, :, n_sites], sizes, pivots, cleared
    )
