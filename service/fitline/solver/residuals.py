"""What residuals say of any fit. NaN stands for undefined."""

import math

import numpy as np

from fitline.solver.arrays import Floats, Indices, PerFit

_RUNS, _RUN_LENGTH = 256, 64
LEAST_FREEDOM = 1e-9  # below it, 1 - leverage is mostly rounding


def freedom(leverage: Floats) -> Floats:
    """1 - leverage, or NaN for a row that alone decides its own fitted value."""
    free = 1 - leverage
    free[free < LEAST_FREEDOM] = np.nan
    return free


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    """Safe from overflow and underflow in the squares."""
    with np.errstate(over="ignore"):
        mean = _mean_square(values, weights)
    if 1e-200 < mean < 1e200:
        return math.sqrt(mean)
    size = float(np.abs(values).max())
    return size * math.sqrt(_mean_square(values / size, weights)) if size > 0 else size


def _mean_square(values: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(values @ values) / len(values)
    return float((values * weights) @ values / weights.sum())


def mean_absolute(values: Floats, weights: Floats | None = None) -> float:
    if weights is None:
        return float(np.abs(values).sum()) / len(values)
    return float(np.abs(values) @ weights / weights.sum())


def r_squared(y: Floats, residuals: Floats, weights: Floats | None = None) -> float:
    """About the mean of y."""
    shifted = y - y[0]  # exactly zero throughout for a constant y
    spread = root_mean_square(shifted - np.average(shifted, weights=weights), weights)
    unexplained = root_mean_square(residuals, weights) / spread if spread else np.nan
    return 1 - unexplained * unexplained


def influence(
    standardised: Floats, leverage: Floats, df_residual: float, df_model: float
) -> dict[str, Floats]:
    """R's rstudent and cooks.distance, from residuals in units of the error's deviation."""
    free = freedom(leverage)
    internal = standardised / np.sqrt(free)
    variance_without = (
        (df_residual - internal**2) / (df_residual - 1) if df_residual > 1 else free * np.nan
    )
    variance_without[variance_without < LEAST_FREEDOM] = np.nan
    return {
        "leverage": leverage,
        "studentized": internal / np.sqrt(variance_without),
        "cooks_distance": internal**2 * leverage / (free * df_model),
    }


def runs_of_rows(n_rows: int) -> Indices | slice:
    """Of many rows, runs that are spread over them all, so that neighbours stay together."""
    if n_rows <= _RUNS * _RUN_LENGTH:
        return slice(n_rows)
    starts = np.linspace(0, n_rows - _RUN_LENGTH, _RUNS).astype(np.intp)
    return np.add.outer(starts, np.arange(_RUN_LENGTH)).ravel()


def correlation_along(x: Floats, residuals: Floats) -> float | None:
    """The correlation of neighbours along x, if it is both strong and beyond chance.

    Rows that share an x count as one, since their order among themselves means nothing.
    """
    if not (x[1:] > x[:-1]).all():
        order = x.argsort()
        x, residuals = x[order], residuals[order]
        if not (is_new := x[1:] > x[:-1]).all():
            group = np.append(0, is_new.cumsum())
            residuals = np.bincount(group, residuals) / np.sqrt(np.bincount(group))
    return float(streakiness(residuals)) or None


@np.errstate(invalid="ignore")
def streakiness(ordered: Floats) -> PerFit:
    """The correlation of neighbours (…, n) if it is both strong and beyond chance, and else 0."""
    n_rows = ordered.shape[-1]
    centred = ordered - ordered.sum(axis=-1, keepdims=True) / n_rows
    correlation = np.vecdot(centred[..., 1:], centred[..., :-1]) / np.vecdot(centred, centred)
    return np.where(correlation > max(0.3, 2.5 / math.sqrt(n_rows)), correlation, 0)
