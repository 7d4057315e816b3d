"""Bisquare reweighting, as in R's loess(family = "symmetric") (Cleveland, 1979)."""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.problem import Kernel, LocalProblem, check_solvable
from fitline.solver.local.sites import Sample
from fitline.solver.local.solve import Wanted

_REWEIGHTINGS = 3
_ROUNDING = 1e-12  # of the spread of y: a smaller residual counts as 0
_PILOT_NEIGHBOURS = 9


@np.errstate(all="ignore")
def robustness_weights(problem: LocalProblem, kernel: Kernel) -> Floats:
    """A weight in [0, 1] for each row; 0 rejects it."""
    check_solvable(problem, kernel)
    robustness = np.ones(len(problem.y))
    for step in range(_REWEIGHTINGS):
        sample = Sample.of(problem, robustness if step else None)
        fits = fitters_for(sample)(kernel).fit(sample.sites.x, Wanted())
        robustness = _bisquare(sample, sample.y - fits.values[sample.site_of_row])
    return robustness


def pilot_weights(sample: Sample, spreads: Floats) -> Floats:
    """Robustness weights that need no bandwidth: each row against the median of its neighbours."""
    x, y = sample.problem.x, sample.y
    size = min(_PILOT_NEIGHBOURS, len(y))
    if x.shape[1] == 1:
        order = np.argsort(sample.site_of_row, kind="stable")
        running = np.lib.stride_tricks.sliding_window_view(y[order], size)
        medians = np.empty(len(y))
        ends = (size // 2, (size - 1) // 2)
        medians[order] = np.pad(np.sort(running, axis=1)[:, size // 2], ends, mode="edge")
    else:
        from scipy.spatial import KDTree

        points = (x - x[0]) / spreads
        # Any rows close by will do, and an exact search is slow in many dimensions.
        _, nearest = KDTree(points).query(points, k=size, eps=1.0)
        medians = np.median(y[nearest].reshape(len(y), size), axis=1)
    return _bisquare(sample, y - medians)


def _bisquare(sample: Sample, residuals: Floats) -> Floats:
    """A row whose residual is NaN keeps its full weight."""
    size = np.abs(residuals)
    size[size <= _ROUNDING * sample.y_spread + np.spacing(abs(sample.y_centre / sample.y_unit))] = 0
    size *= np.sqrt(sample.prior)
    known = size[~np.isnan(size)]
    if not known.any():
        return np.ones(len(size))
    # Where most rows fit exactly the median is 0, but the mean still tells a spike from the rest.
    share = np.nan_to_num(size / (6 * (np.median(known) or known.mean())))
    return np.where(share <= 0.001, 1.0, np.where(share > 0.999, 0.0, (1 - share**2) ** 2))
