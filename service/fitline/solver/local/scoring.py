"""The leave-one-out error by which bandwidths are compared."""

import math
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.leave_out import row_residuals, site_residuals
from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Wanted
from fitline.solver.local.space.monomials import Monomials
from fitline.solver.local.space.points import middle
from fitline.solver.noise.drift import short_range_correlation

# With fewer, rows are left out singly: without a whole site, a fit is judged on a gap that it
# will never have.
FEWEST_SITES = 16
_MANY_SITES, _GLIMPSE = 3000, 128
_LONE = 0.3  # a leverage
_FOLDS, _SPACING = 8, 4  # each fold leaves out one run in so many
_LEAST_CORRELATION = 0.4
_STANDARD_ERRORS = 3.0
_FENCE = 1.5  # interquartile ranges
_ROUNDING = 1e-12  # of the spread of y: a smaller error counts as 0


class Score(NamedTuple):
    mse: float  # in the units of the merged rows; infinite if a scored row has no fit
    df_model: float


class Scorer:
    """Leaves tied rows out together unless `singly`, and scores only those inside the fences."""

    leaves_out_blocks = False

    def __init__(self, merged: MergedRows, widest: Kernel, singly: bool = False):
        self._merged = merged
        self._fitter_for = fitters_for(merged)
        self.singly = singly or len(merged.live.y) < FEWEST_SITES
        sites = merged.sites
        is_replicated = singly & (merged.live_rows_at_site > 1)  # so it is no extrapolation
        self._weight = sites.weight * (_inside_fences(merged) | is_replicated)
        scatter = np.bincount(merged.site_of_row, merged.weight * merged.deviations**2)
        self._scatter = scatter / sites.weight
        self.is_linear = merged.problem.is_line  # in time
        # Among many sites, those beyond the fences would cost the most, and add only to tr S.
        self._fitted, self._df_factor = np.arange(len(sites.y)), 1.0
        if np.count_nonzero(self._weight) > _MANY_SITES:
            self._fitted = np.flatnonzero(self._weight)
            self._df_factor = len(merged.live.y) / len(self._fitted)
        self._scores: dict[Kernel, Score] = {}

        # A row with no fit even at the widest bandwidth says nothing about any.
        is_sure = not (self.singly or self.leaves_out_blocks) and (
            self.is_linear or self._drops_lone_sites(widest)
        )
        at_widest = None if is_sure else self._errors(widest)
        self._weight[~np.isfinite(at_widest[0] if at_widest else self._scatter)] = 0
        self.scored: Indices = np.flatnonzero(self._weight)
        self._total_weight = self._weight.sum()
        self._total_scatter = float(self._weight[self.scored] @ self._scatter[self.scored])
        if at_widest:
            self._scores[widest] = self._summarise(*at_widest)

    def score(self, kernel: Kernel) -> Score:
        if kernel not in self._scores:
            self._scores[kernel] = self._summarise(*self._errors(kernel))
        return self._scores[kernel]

    def losses(self, kernel: Kernel, sites: Indices) -> Floats:
        """The weighted squared errors of a few scored sites: a cheap glimpse of the score."""
        fitter = self._fitter_for(kernel)
        fits = fitter.fit(self._merged.sites.x[sites], Wanted())
        return self.losses_of(sites, site_residuals(self._merged, fitter, sites, fits))

    def losses_of(self, sites: Indices, residuals: Floats) -> Floats:
        return self._weight[sites] * (residuals**2 + self._scatter[sites])

    def mse(self, squares: float) -> float:
        """From the sum of weight × residual² over the scored sites."""
        return self._settled((squares + self._total_scatter) / self._total_weight)

    def _drops_lone_sites(self, widest: Kernel) -> bool:
        """Spares many sites the dearest pass of all, unless a glimpse of them finds some unfitted.

        Any other site that has no fit without itself is one that decides a term of the global fit.
        """
        if len(self._fitted) <= _MANY_SITES:
            return False
        is_lone = _global_leverage(self._merged)[self._fitted] > _LONE
        lone, others = self._fitted[is_lone], self._fitted[~is_lone]
        if not np.isfinite(self.losses(widest, others[:: len(others) // _GLIMPSE + 1])).all():
            return False
        self._weight[lone[~np.isfinite(self.losses(widest, lone))]] = 0
        return True

    def _errors(self, kernel: Kernel) -> tuple[Floats, float]:
        """Each site's mean squared leave-one-out residual, and tr S."""
        merged, sites, fitter = self._merged, self._merged.sites, self._fitter_for(kernel)
        some = self._fitted
        fits = fitter.fit(sites.x[some], Wanted())
        df_model = float(np.nansum(sites.weight[some] * fits.self_weight)) * self._df_factor
        if self.singly:
            residuals = row_residuals(merged, fitter, fits.take(merged.site_of_row))
            squares = np.bincount(merged.site_of_row, merged.weight * residuals**2)
            return squares / sites.weight, df_model
        errors = self._scatter.copy()
        errors[some] += site_residuals(merged, fitter, some, fits) ** 2
        return errors, df_model

    def _summarise(self, errors: Floats, df_model: float) -> Score:
        total = (self._weight * errors)[self.scored].sum()
        return Score(self._settled(total / self._total_weight), df_model)

    def _settled(self, mse: float) -> float:
        if math.isnan(mse):
            return math.inf
        return float(mse) if mse > (_ROUNDING * self._merged.y_spread) ** 2 else 0.0


def least_excess(losses: Floats, others: Floats) -> float:
    """The least share by which one error exceeds another, given their losses on the same sample."""
    excess = losses - others
    doubt = _STANDARD_ERRORS * excess.std() / math.sqrt(len(excess))
    return float((excess.mean() - doubt) / others.mean())


def _global_leverage(merged: MergedRows) -> Floats:
    problem, x = merged.problem, merged.sites.x.T
    basis = Monomials(len(x), problem.degree, problem.intercept)
    steps = x - basis.origin(middle(x))
    terms = basis.terms(steps / np.abs(steps).max(axis=1, keepdims=True))
    orthonormal = np.linalg.qr((terms * np.sqrt(merged.sites.weight)).T)[0]
    return np.asarray(np.vecdot(orthonormal, orthonormal))


def _inside_fences(merged: MergedRows) -> Mask:
    x = merged.sites.x
    rows = merged.problem.x if merged.problem.sorting.has_ties else x  # in order, which is quicker
    lower, upper = np.quantile(rows, [0.25, 0.75], axis=0)
    margin = _FENCE * (upper - lower)
    if x.shape[1] > 1:
        margin[margin == 0] = np.inf  # the rarer level of an indicator is no outlier
    inside: Mask = ((x >= lower - margin) & (x <= upper + margin)).all(axis=1)
    return inside if inside.any() else ~inside


class BlockScorer(Scorer):
    """Leaves out runs of rows, and scores the middle of each, where drift no longer helps a fit."""

    leaves_out_blocks = True

    def __init__(self, merged: MergedRows, widest: Kernel, order: Indices):
        correlation = max(short_range_correlation(merged.y[order])[0], _LEAST_CORRELATION)
        reach = max(min(math.log(0.1) / math.log(correlation), len(order) / 30), 1)
        margin, core = math.ceil(reach), max(round(reach / 1.5), 1)
        run = 2 * margin + core
        position, kept = np.empty_like(order), merged.weight / merged.prior
        position[order] = np.arange(len(order))
        self._folds = []
        for fold in range(_FOLDS):
            phase = (position + fold * _SPACING * run // _FOLDS) % (_SPACING * run)
            rows = np.flatnonzero((phase >= margin) & (phase < margin + core))
            if len(rows) and (rest := kept * (phase >= run)).any():
                self._folds.append((rows, fitters_for(MergedRows.of(merged.problem, rest))))
        super().__init__(merged, widest)

    def losses(self, kernel: Kernel, sites: Indices) -> Floats:
        return self._weight[sites] * self._errors(kernel)[0][sites]

    def _errors(self, kernel: Kernel) -> tuple[Floats, float]:
        merged = self._merged
        squares, weights = np.zeros((2, len(merged.sites.y)))
        for rows, fitter_for in self._folds:
            sites, weight = merged.site_of_row[rows], merged.weight[rows]
            fits = fitter_for(kernel).fit_anywhere(merged.sites.x[sites], Wanted())[0]
            np.add.at(squares, sites, weight * (merged.y[rows] - fits.values) ** 2)
            np.add.at(weights, sites, weight)
        return squares / weights, 0.0
