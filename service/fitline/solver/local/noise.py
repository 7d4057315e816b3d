"""The model of the noise, fitted to a smoother's residuals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.assessment import Assessment
from fitline.solver.local.problem import LocalProblem
from fitline.solver.noise import MATTERS, Noise
from fitline.solver.noise.drift import confirm_drifts, suspect_drift
from fitline.solver.noise.profile import find_profile, sample_rows
from fitline.solver.noise.trace import HeldTrace, RowOrder


class LocalDrift(NamedTuple):
    """Drift along x, under which a run of rows counts for little more than one."""

    run: float  # in rows
    share: float  # of the variance that drifts
    row_variance: float  # of a typical row, in the units of a smoother's variances

    def inflate(self, variance: Floats) -> Floats:
        """A local fit's variance says how many rows it averages. No run can be longer."""
        run = 1 / np.hypot(1 / self.run, variance / self.row_variance)
        return variance * (1 - self.share + self.share * np.maximum(run, 1))


def assess_noise(
    problem: LocalProblem,
    found: Assessment,
    orders: Sequence[RowOrder],
    categories: Sequence[slice],
) -> tuple[Noise, Floats | None, LocalDrift | None]:
    """With each row's variance, if those differ. `orders` are along the only predictor."""
    n_rows, residuals = len(problem.y), np.nan_to_num(found.standardised)

    def waves(rows: Indices) -> Floats:
        """About what the smoother has taken out."""
        place = np.argsort(np.argsort(problem.x[rows, 0])) + 0.5
        count = min(math.ceil(found.df_model), len(rows) // 3)
        return np.cos(np.outer(np.arange(count), place * (np.pi / len(rows))))

    traces = [HeldTrace(residuals, order) for order in orders]
    suspect = suspect_drift(traces, min(found.df_model, 1), waves)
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
