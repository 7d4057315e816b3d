"""How well a smoother fits its own rows: leverage, leave-one-out residuals and the noise level."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.local.leave_out import row_residuals
from fitline.solver.local.smoother import Smoother
from fitline.solver.local.solve import Wanted

_LEAST_FREEDOM = 1e-8  # for each row: below this, the degrees of freedom are rounding error
_TELLING = 0.01  # the least share of its noise that a residual must keep
_LEAST_SLOPE = 0.25  # of the mean bisquare slope, which is about 0.85 on normal noise


@dataclass(frozen=True)
class Assessment:
    """With S the matrix that takes y to the fitted values. Arrays are in row order."""

    fitted: Floats
    leverage: Floats  # the diagonal of S
    loo_residuals: Floats  # each row left out singly
    sigma: float  # for a row of weight 1; NaN with no degrees of freedom
    df_residual: float  # n - 2 tr S + tr S'S
    df_model: float  # tr S
    standardised: Floats  # the residuals with a variance of 1; NaN for rows that say nothing


@np.errstate(all="ignore")
def assess(smoother: Smoother) -> Assessment:
    """Rows whose fit is undetermined count towards neither sigma nor its degrees of freedom."""
    merged = smoother.merged
    fits = smoother.fitter.fit(merged.sites.x, Wanted(variance=True)).take(merged.site_of_row)
    assert fits.variance is not None
    leverage = merged.weight * fits.self_weight
    residuals = merged.y - fits.values
    freedom = 1 - 2 * leverage + merged.prior * fits.variance
    counted = np.isfinite(freedom)

    errors = (residuals * np.sqrt(merged.prior))[counted]
    if smoother.robustness is not None and len(errors):
        errors = _pseudo_errors(errors, smoother.robustness[counted])
    df_residual, sigma = float(freedom[counted].sum()), math.nan
    if df_residual > _LEAST_FREEDOM * len(errors):
        sigma = math.sqrt(np.square(errors).sum() / df_residual)
    else:
        df_residual = 0.0
    standardised = np.full(len(residuals), np.nan)
    standardised[counted] = errors / sigma / np.sqrt(freedom[counted])
    standardised[~(freedom > _TELLING) | (merged.weight == 0)] = np.nan
    return Assessment(
        fitted=fits.values * merged.y_unit + merged.y_centre,
        leverage=leverage,
        loo_residuals=row_residuals(merged, smoother.fitter, fits) * merged.y_unit,
        sigma=sigma * math.sqrt(merged.weight_unit) * merged.y_unit,
        df_residual=df_residual,
        df_model=float(np.nansum(leverage)),
        standardised=standardised,
    )


def _pseudo_errors(errors: Floats, robustness: Floats) -> Floats:
    """ψ(e) / mean ψ'(e) for the bisquare ψ: the residuals of the pseudovalues of R's loess."""
    root = np.sqrt(robustness)  # 1 - u², and ψ' = (1 - u²)(1 - 5u²)
    return errors * robustness / max(float(np.mean(root * (5 * root - 4))), _LEAST_SLOPE)
