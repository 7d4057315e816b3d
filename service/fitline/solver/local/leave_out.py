"""Leave-one-out residuals, from the full fit wherever that does not cancel.

A tricube neighbourhood keeps its radius when a row is left out: the row only loses its weight.
"""

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fits, Fitter

_REFIT_ABOVE = 0.99  # leverage past which 1 - leverage has lost too many digits


def site_residuals(merged: MergedRows, fitter: Fitter, sites: Indices, fits: Fits) -> Floats:
    """The mean y of each of `sites`, less the fit without it. `fits` are the full fits there."""
    y = merged.sites.y[sites]
    leverage = merged.sites.weight[sites] * fits.self_weight
    residuals = (y - fits.values) / (1 - leverage)
    refit = np.flatnonzero(leverage > _REFIT_ABOVE)
    if len(refit):
        residuals[refit] = y[refit] - fitter.fit_without(merged.sites.x[sites[refit]]).values
    return residuals


def row_residuals(merged: MergedRows, fitter: Fitter, fits: Fits) -> Floats:
    """Each row's y less the fit without that row. `fits` are the full fits, row by row."""
    leverage = merged.weight * fits.self_weight
    residuals = (merged.y - fits.values) / (1 - leverage)
    refit = np.flatnonzero(leverage > _REFIT_ABOVE)
    if not len(refit):
        return residuals
    sites = merged.site_of_row[refit]
    without = fitter.fit_without(merged.sites.x[sites])

    # Put back the rows tied with the one left out, by Sherman and Morrison's formula.
    others = merged.weight.copy()
    others[refit] = 0
    tied_weight = np.bincount(merged.site_of_row, others)[sites]
    tied_y = np.bincount(merged.site_of_row, others * merged.y)[sites] / tied_weight
    pull = (without.values - tied_y) / (1 + tied_weight * without.self_weight)
    with_tied = tied_y + np.where(np.isnan(without.values), 0.0, pull)
    residuals[refit] = merged.y[refit] - np.where(tied_weight > 0, with_tied, without.values)
    return residuals
