"""The model of the noise, fitted to a smoother's residuals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.coded import levels_of
from fitline.solver.local.assessment import Assessment
from fitline.solver.local.problem import LocalProblem
from fitline.solver.local.sites import column_spreads
from fitline.solver.noise import MATTERS, Noise
from fitline.solver.noise.drift import confirm_drifts, suspect_drift
from fitline.solver.noise.profile import find_profile
from fitline.solver.noise.trace import HeldTrace, RowOrder
from fitline.solver.sampling import sample_rows


class LocalDrift(NamedTuple):
    """Drift along x, under which a run of rows counts for little more than one."""

    run: float  # in rows
    share: float  # of the variance that drifts
    row_variance: float  # of a typical row, in the units of a smoother's variances

    def inflate(self, variance: Floats) -> Floats:
        """A local fit's variance says how many rows it averages. No run can be longer."""
        run = 1 / np.hypot(1 / self.run, variance / self.row_variance)
        return variance * (1 - self.share + self.share * np.maximum(run, 1))


def path_through(x: Floats, categories: Sequence[slice]) -> Indices:
    """An order of the rows in which most follow a near one: level by level, and ties by chance."""
    rows = np.random.default_rng(0).permutation(len(x))
    levels = [levels_of(x, span) for span in categories]
    quantities = np.delete(x, np.r_[0:0, *categories], axis=1)[rows]
    if quantities.shape[1] == 1:
        rows = rows[quantities[:, 0].argsort()]
    elif quantities.size:
        from scipy.spatial import KDTree

        spreads = column_spreads(quantities)
        points = (quantities - quantities[0]) / np.where(spreads > 0, spreads, 1)
        rows = rows[KDTree(points, leafsize=2, compact_nodes=False).indices]
    return rows[np.lexsort([own[rows] for own in levels])] if levels else rows


def assess_noise(
    problem: LocalProblem,
    found: Assessment,
    order: Indices,
    categories: Sequence[slice],
) -> tuple[Noise, Floats | None, LocalDrift | None]:
    """With each row's variance, if those differ. In that `order`, neighbours follow each other."""
    n_rows, residuals = len(problem.y), np.nan_to_num(found.standardised)

    def waves(rows: Indices) -> Floats:
        """About what the smoother has taken out."""
        place = np.arange(len(rows)) + 0.5
        count = min(math.ceil(found.df_model), len(rows) // 3)
        return np.cos(np.outer(np.arange(count), place * (np.pi / len(rows))))

    suspect = suspect_drift([HeldTrace(residuals, RowOrder(order))], min(found.df_model, 1), waves)
    drift, trace = confirm_drifts([suspect])[0] or (None, None)
    rows = sample_rows(n_rows)
    rows, standardised = (
        drift.innovations(trace, rows) if drift and trace else (rows, found.standardised[rows])
    )
    profile = find_profile(standardised, problem.x[rows], found.fitted[rows], categories)
    variances = None
    if profile:
        variances = np.nan_to_num(profile.at(problem.x, found.fitted) ** 2, nan=1.0)
    df = found.df_residual
    noise = Noise(
        found.sigma, df, min(df, float(np.median(profile.df))) if profile else df, profile
    )
    if not drift:
        return noise, variances, None
    link = drift.correlation / drift.share
    run = min((1 + link) / (1 - link), n_rows / 2)
    inflation = 1 - drift.share + drift.share * run
    if inflation < MATTERS**2:
        return noise, variances, None
    df = max(df / inflation, 3.0)
    typical = 1.0 if problem.weights is None else 1 / float(problem.weights.mean())
    sigma = found.sigma * math.sqrt(np.clip(drift.variance, 1, 4))
    return Noise(sigma, df, df, profile), variances, LocalDrift(run, drift.share, typical)
