"""Follow a model's curve closely enough that straight pieces between the points look like it."""

import numpy as np

from fitline.model.budget import Budget
from fitline.model.model import Model
from fitline.model.regressors import LocalRegressor
from fitline.plots.views import Trace
from fitline.solver.arrays import Floats, Mask
from fitline.solver.distributions import t_multiplier
from fitline.solver.local import Gaussian

_FIRST_POINTS = 257
_MOST_POINTS = 8000
_HALVINGS = 6  # of the first steps, which leaves them far below a pixel
_TOLERANCE = 0.002  # of the range of y: about a pixel


def trace_curve(model: Model, also_at: Floats, budget: Budget) -> Trace:
    """Over the training range, and as far beyond it as `also_at` reaches."""
    low, high = model.predictor.lows[0], model.predictor.highs[0]
    ends = np.array([also_at.min(initial=low), also_at.max(initial=high)])
    # Equal steps alone would miss a narrow bump, and the rows are where bumps are.
    rows = model.sample.x if _follows_rows(model, ends) else np.empty(0)
    x = np.unique(np.concatenate([_steps(low, high), _steps(*ends), rows]))
    points = _evaluate(model, x, budget)
    tolerance = _TOLERANCE * model.sample.y.max() - _TOLERANCE * model.sample.y.min()
    tolerance += 1e-12 * np.abs(model.sample.y).max()
    doubtful, is_resolved = np.arange(len(x) - 1), True
    for _ in range(_HALVINGS):
        if points.shape[1] + len(doubtful) > _MOST_POINTS:
            is_resolved = False
            break
        left, right = points[:, doubtful], points[:, doubtful + 1]
        middle = _evaluate(model, left[0] / 2 + right[0] / 2, budget)
        points = np.insert(points, doubtful + 1, middle, axis=1)
        first_halves = (doubtful + np.arange(len(doubtful)))[_bends(left, middle, right, tolerance)]
        doubtful = np.sort(np.concatenate([first_halves, first_halves + 1]))
        if not len(doubtful):
            break
    x, y, margin, thin = points
    unsupported = (thin > 0) | (x < low) | (x > high)
    return Trace(x, y, np.where(thin > 0, np.nan, margin), unsupported, is_resolved)


def _steps(low: float, high: float) -> Floats:
    shares = np.linspace(0, 1, _FIRST_POINTS)
    return np.clip(low * (1 - shares) + high * shares, low, high)  # high - low may overflow


def _follows_rows(model: Model, ends: Floats) -> bool:
    """Whether the bandwidth is, somewhere, narrower than a few of the first steps."""
    regressor = model.predictor.regressor
    if not isinstance(regressor, LocalRegressor):
        return False
    kernel, step = regressor.smoother.kernel, np.ptp(ends / _FIRST_POINTS)
    if isinstance(kernel, Gaussian):
        return bool(kernel.k[0] < step)
    x = np.sort(model.sample.x)
    held = min(max(int(kernel.span * len(x)), 1), len(x) - 1)
    return bool((x[held:] - x[:-held]).min() < 4 * step)


def _evaluate(model: Model, x: Floats, budget: Budget) -> Floats:
    """Four rows: x, the curve, the band's margin, and 1 where the support is thin."""
    regressor = model.predictor.regressor
    has_band = isinstance(regressor, LocalRegressor) or regressor.has_intervals
    found = regressor.evaluate(x[:, None], budget, std_error=has_band, slopes=False)
    points = np.stack([x, found.values, np.full(len(x), np.nan), np.zeros(len(x))])
    if found.std_error is not None:
        points[2] = t_multiplier(model.level, regressor.df_residual) * found.std_error
    if found.thin is not None:
        points[3] = found.thin
    points[np.isinf(points)] = np.nan
    return points


def _bends(left: Floats, middle: Floats, right: Floats, tolerance: float) -> Mask:
    """Where a straight piece would misplace the curve, or the edge of a gap in it."""
    bends: Mask = np.abs(left[1] / 2 + right[1] / 2 - middle[1]) > tolerance
    for end in (left, right):
        bends |= (np.isnan(end[1]) != np.isnan(middle[1])) | (end[3] != middle[3])
    return bends
