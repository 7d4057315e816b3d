"""The training rows with tied x merged, in units that cannot overflow."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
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

    def take(self, some: Indices) -> "Sites":
        return Sites(*(part[some] for part in self))


@dataclass(frozen=True)
class MergedRows:
    """A problem as the fitters see it: y is (y - y_centre) / y_unit, weights are at most 1."""

    problem: LocalProblem
    y: Floats  # by row, as are the next three
    prior: Floats
    weight: Floats  # prior × robustness
    site_of_row: Indices
    rows_at_site: Indices
    live_rows_at_site: Indices  # those of positive weight
    sites: Sites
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
        _, order, distinct, rows_at_site, site_of_row = problem.sorting
        has_ties = problem.sorting.has_ties
        starts = rows_at_site.cumsum() - rows_at_site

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
            return np.add.reduceat(values[order], starts) if has_ties else values[order]

        unweighted = problem.weights is None and robustness is None
        site_weight = rows_at_site.astype(np.float64) if unweighted else total(weight)
        first_y = raw_y[order[starts] if has_ties else order]
        site_y = exact_sum(first_y, -centre)
        if has_ties:
            # The mean is taken about the heaviest row's y, so that equal rows keep theirs exactly.
            heaviest = weight == np.maximum.reduceat(weight[order], starts)[site_of_row]
            first_y[site_of_row[heaviest]] = raw_y[heaviest]
            excess = total(weight * (raw_y - first_y[site_of_row]))
            rounded, error = exact_sum(first_y, -centre)
            site_y = exact_sum(rounded, error + excess / np.where(site_weight > 0, site_weight, 1))
        site_variance = site_weight if variance_weight is prior else total(variance_weight)
        sites = Sites(distinct, *site_y, site_weight, site_variance)
        live_rows_at_site = rows_at_site
        if not weight.all():
            live_rows_at_site = np.bincount(site_of_row[weight > 0], minlength=len(distinct))
        return cls(
            problem=problem,
            y=y,
            prior=prior,
            weight=weight,
            site_of_row=site_of_row,
            rows_at_site=rows_at_site,
            live_rows_at_site=live_rows_at_site,
            sites=sites,
            y_centre=centre * y_unit,
            y_mean=float(y.mean()),
            y_unit=y_unit,
            y_spread=y_spread,
            weight_unit=weight_unit,
        )

    @cached_property
    def live(self) -> Sites:
        """The sites of positive weight."""
        weight = self.sites.weight
        return self.sites if weight.all() else self.sites.take(np.flatnonzero(weight))

    @cached_property
    def rows_are_sites(self) -> bool:
        return bool((self.rows_at_site == 1).all() and self.live is self.sites)

    @property
    def deviations(self) -> Floats:
        """Of each row from the mean of its site."""
        return self.y - self.sites.y[self.site_of_row]

    def live_rows(self, by_site: Floats) -> Floats:
        """Something of each live site, repeated for each of its rows of positive weight."""
        if self.rows_are_sites:
            return by_site
        return by_site.repeat(self.live_rows_at_site[self.sites.weight > 0], axis=0)

    def standing_in(self, sites: Sites, rows: Indices, live_rows: Indices) -> "MergedRows":
        """Other sites in the same units, for a fitter in one predictor, which reads no row."""
        return replace(self, sites=sites, rows_at_site=rows, live_rows_at_site=live_rows)

    def only_at(self, some: Indices) -> "MergedRows":
        counts = self.rows_at_site[some], self.live_rows_at_site[some]
        return self.standing_in(self.sites.take(some), *counts)

    def allowed_error(self, values: Floats) -> Floats:
        # Without an intercept the values keep any offset of y, and so does their rounding.
        size = np.abs(values - self.y_mean)
        return _TOLERANCE * np.maximum(self.y_spread, size) + _ROUNDING * np.abs(values)

    @property
    def nbytes(self) -> int:
        rows = (self.y, self.prior, self.weight, self.live_rows_at_site, *self.problem.sorting[1:])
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
