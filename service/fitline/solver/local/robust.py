"""Bisquare reweighting, as in R's loess(family = "symmetric") (Cleveland, 1979)."""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.problem import Kernel, LocalProblem, check_solvable
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Wanted

_REWEIGHTINGS = 3
_ROUNDING = 1e-12  # of the spread of y: a smaller residual counts as 0
_PILOT_NEIGHBOURS = 9
_LONGEST_BURST = 10  # rows in a run that can still pass for spikes, if they are 2% of all or fewer


@np.errstate(all="ignore")
def robustness_weights(problem: LocalProblem, kernel: Kernel) -> Floats:
    """A weight in [0, 1] for each row; 0 rejects it."""
    check_solvable(problem, kernel)
    robustness, step_of_y = np.ones(len(problem.y)), _resolution(problem.y)
    for step in range(_REWEIGHTINGS):
        merged = MergedRows.of(problem, robustness if step else None)
        fits = fitters_for(merged)(kernel).fit(merged.sites.x, Wanted())
        robustness = _bisquare(merged, merged.y - fits.values[merged.site_of_row], step_of_y)
    return robustness


def pilot_weights(merged: MergedRows, spreads: Floats) -> Floats:
    """Robustness weights that need no bandwidth: each row against the median of its neighbours."""
    x, y = merged.problem.x, merged.y
    size = min(_PILOT_NEIGHBOURS, len(y))
    if x.shape[1] == 1:
        from scipy.ndimage import median_filter

        order = np.argsort(merged.site_of_row, kind="stable")
        half = max((size - 1) // 2, min(len(y) // 50, _LONGEST_BURST))
        running = median_filter(y[order], 2 * half + 1)[half : len(y) - half]
        medians = np.empty(len(y))
        medians[order] = np.pad(running, half, mode="edge")
    else:
        from scipy.spatial import KDTree

        points = (x - x[0]) / spreads
        # Any rows close by will do, and an exact search is slow in many dimensions.
        _, nearest = KDTree(points).query(points, k=size, eps=1.0)
        medians = np.median(y[nearest].reshape(len(y), size), axis=1)
    return _bisquare(merged, y - medians, _resolution(merged.problem.y))


def _resolution(y: Floats) -> float:
    """The step between readings, if they are rounded so coarsely that most repeat; else 0."""
    levels, counts = np.unique(y, return_counts=True)
    common = counts >= max(3, len(y) // 200)
    # Beside one level, a rare second one is a stuck code such as -999, and not the next step.
    is_pair_with_code = np.count_nonzero(common) == 2 and counts[common].min() < len(y) / 10
    if np.count_nonzero(common) < 2 or is_pair_with_code or counts[common].sum() < len(y) / 2:
        return 0.0
    return float(np.diff(levels[common]).min())


def _bisquare(merged: MergedRows, residuals: Floats, step_of_y: float) -> Floats:
    """A row whose residual is NaN keeps its full weight."""
    size = np.abs(residuals)
    size[size <= _ROUNDING * merged.y_spread + np.spacing(abs(merged.y_centre / merged.y_unit))] = 0
    size *= np.sqrt(merged.prior)
    known = size[~np.isnan(size)]
    if not known.any():
        return np.ones(len(size))
    # Where most rows fit exactly the median is 0, but the mean still tells a spike from the rest.
    # Rounded readings fit exactly by accident: rounding alone moves a reading by half a step.
    least = step_of_y / merged.y_unit / 2 * np.sqrt(merged.prior)
    share = np.nan_to_num(size / (6 * np.maximum(np.median(known) or known.mean(), least)))
    return np.where(share <= 0.001, 1.0, np.where(share > 0.999, 0.0, (1 - share**2) ** 2))
