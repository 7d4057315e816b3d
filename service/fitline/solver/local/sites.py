"""The training rows with tied x merged, in units that cannot overflow."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.problem import LocalProblem
from fitline.solver.local.rounding import exact_sum

# Stands in for a robustness weight of 0 when the other rows alone cannot carry the polynomial.
_LAST_RESORT = 1e-30
_LEAST_WEIGHT = 1e-270  # of the greatest, so that no row's underflows
_TOLERANCE = 2.5e-10  # a quarter of what the service promises
_ROUNDING = 1e-13


class Sites(NamedTuple):
    """Distinct x in ascending order. A site acts in every local fit just as its rows do."""

    x: Floats  # (s, d)
    y: Floats  # the weighted mean
    y_error: Floats  # what rounding took from it, which counts when a tight cluster sets a slope
    weight: Floats  # Σ prior weight × robustness
    variance_weight: Floats  # Σ prior weight × robustness²: the variance of weight × y


@dataclass(frozen=True)
class MergedRows:
    """A problem as the fitters see it: y is (y - y_centre) / y_unit, weights are at most 1."""

    problem: LocalProblem
    y: Floats  # by row, as are the next three
    prior: Floats
    weight: Floats  # prior × robustness
    site_of_row: Indices
    rows_at_site: Indices
    sites: Sites
    live: Sites  # the sites of positive weight
    y_centre: float
    y_unit: float
    y_mean: float
    y_spread: float  # sd(y), or less without the rejected rows
    weight_unit: float

    @classmethod
    def of(cls, problem: LocalProblem, robustness: Floats | None = None) -> "MergedRows":
        variances = problem.variances
        y_unit = power_of_two_near(float(np.abs(problem.y).max()))
        raw_y = problem.y / y_unit
        # The median, because a mean dragged away by a spike would cost the other rows their digits.
        middle = len(raw_y) // 2
        centre = float(np.partition(raw_y, middle)[middle]) if problem.intercept else 0.0
        y = raw_y - centre
        if problem.weights is None:
            prior, weight_unit = np.ones(len(y)), 1.0
        else:
            weight_unit = float(problem.weights.max())
            prior = np.maximum(problem.weights / weight_unit, _LEAST_WEIGHT)
        order, distinct, starts = _sort_rows(problem.x)
        rows_at_site = np.diff(starts, append=len(y))
        site_of_row = np.empty(len(y), np.intp)
        site_of_row[order] = starts if len(starts) == len(y) else _number(rows_at_site)

        weight = variance_weight = prior
        y_spread = float(y.std())
        if robustness is not None:
            if np.count_nonzero(np.bincount(site_of_row, robustness)) < problem.n_terms:
                robustness = np.maximum(robustness, _LAST_RESORT)
            weight = prior * robustness
            variance_weight = weight * robustness
            y_spread = min(y_spread, float((y * robustness).std()))

        if variances is not None:  # at most 1, like the weights, on which the error bounds rest
            variance_weight = variance_weight * (variances / variances.max())

        def total(values: Floats) -> Floats:
            return (
                values[order] if len(starts) == len(y) else np.add.reduceat(values[order], starts)
            )

        unweighted = problem.weights is None and robustness is None
        site_weight = rows_at_site.astype(np.float64) if unweighted else total(weight)
        first_y = raw_y[order[starts]]
        site_y = exact_sum(first_y, -centre)
        if len(starts) < len(y):
            # The mean is taken about the heaviest row's y, so that equal rows keep theirs exactly.
            heaviest = weight == np.maximum.reduceat(weight[order], starts)[site_of_row]
            first_y[site_of_row[heaviest]] = raw_y[heaviest]
            excess = total(weight * (raw_y - first_y[site_of_row]))
            rounded, error = exact_sum(first_y, -centre)
            site_y = exact_sum(rounded, error + excess / np.where(site_weight > 0, site_weight, 1))
        site_variance = site_weight if variance_weight is prior else total(variance_weight)
        sites = Sites(distinct, *site_y, site_weight, site_variance)
        live = sites if site_weight.all() else Sites(*(part[site_weight > 0] for part in sites))
        return cls(
            problem=problem,
            y=y,
            prior=prior,
            weight=weight,
            site_of_row=site_of_row,
            rows_at_site=rows_at_site,
            sites=sites,
            live=live,
            y_centre=centre * y_unit,
            y_mean=float(y.mean()),
            y_unit=y_unit,
            y_spread=y_spread,
            weight_unit=weight_unit,
        )

    def live_rows(self, by_site: Floats) -> Floats:
        """Something of each live site, repeated for each of its rows of positive weight."""
        if len(by_site) == len(self.y):
            return by_site
        counts = np.bincount(self.site_of_row[self.weight > 0])
        return by_site.repeat(counts[counts > 0], axis=0)

    def allowed_error(self, values: Floats) -> Floats:
        # Without an intercept the values keep any offset of y, and so does their rounding.
        size = np.abs(values - self.y_mean)
        return _TOLERANCE * np.maximum(self.y_spread, size) + _ROUNDING * np.abs(values)

    @property
    def nbytes(self) -> int:
        rows = (self.y, self.prior, self.weight, self.site_of_row, self.rows_at_site)
        return sum({id(part): part.nbytes for part in (*rows, *self.sites, *self.live)}.values())


def power_of_two_near(size: float) -> float:
    """A unit that brings `size` into [1, 2), and by which division is exact."""
    return math.ldexp(0.5, math.frexp(size)[1])


def column_spreads(x: Floats) -> Floats:
    """Each column's standard deviation, free of overflow; 0 for fewer than two rows."""
    if len(x) < 2:
        return np.zeros(x.shape[1])
    units = np.array([power_of_two_near(size) for size in np.abs(x).max(axis=0)])
    spreads: Floats = (x / units - x[0] / units).std(axis=0, ddof=1) * units
    return spreads


def _sort_rows(x: Floats) -> tuple[Indices, Floats, Indices]:
    """The order of the rows, the distinct rows, and where each starts in that order."""
    order = np.arange(len(x)) if (x[1:, 0] >= x[:-1, 0]).all() else np.argsort(x[:, 0])
    ordered = x.take(order, axis=0)
    if x.shape[1] > 1 and (ordered[1:, 0] == ordered[:-1, 0]).any():
        order = np.lexsort(x.T[::-1])
        ordered = x.take(order, axis=0)
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    return order, ordered if len(starts) == len(x) else ordered[starts], starts


def _number(counts: Indices) -> Indices:
    return np.repeat(np.arange(len(counts)), counts)
