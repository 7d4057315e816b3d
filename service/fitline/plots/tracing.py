"""Follow a model's curve closely enough that straight pieces between the points look like it."""

import numpy as np

from fitline.limits import Limits
from fitline.methods.base import Band
from fitline.model.model import PIXEL, Model
from fitline.plots.views import Trace
from fitline.solver.arrays import Floats, Mask

_FIRST_POINTS = 257
_MOST_POINTS = 8000
_HALVINGS = 6  # of the first steps, which leaves them far below a pixel


def tracing_cost(model: Model, limits: Limits) -> float:
    return model.fitted.cost(_MOST_POINTS, True, limits)


def trace_curve(model: Model, also_at: Floats) -> Trace:
    """Over the training range, and as far beyond it as `also_at` reaches."""
    low, high = model.reach.lows[0], model.reach.highs[0]
    ends = np.array([also_at.min(initial=low), also_at.max(initial=high)])
    # Equal steps alone would miss a narrow bump, and the rows are where bumps are.
    is_fine = model.fitted.finest_detail(model.sample.x) < np.ptp(ends / _FIRST_POINTS)
    rows = model.sample.x if is_fine else np.empty(0)
    x = np.unique(np.concatenate([_steps(low, high), _steps(*ends), rows]))
    points = _evaluate(model, x)
    heights = model.typical_y
    tolerance = PIXEL * heights.max() - PIXEL * heights.min() + 1e-12 * np.abs(heights).max()
    doubtful, is_resolved = np.arange(len(x) - 1), True
    for _ in range(_HALVINGS):
        if points.shape[1] + len(doubtful) > _MOST_POINTS:
            is_resolved = False
            break
        left, right = points[:, doubtful], points[:, doubtful + 1]
        middle = _evaluate(model, left[0] / 2 + right[0] / 2)
        points = np.insert(points, doubtful + 1, middle, axis=1)
        first_halves = (doubtful + np.arange(len(doubtful)))[_bends(left, middle, right, tolerance)]
        doubtful = np.sort(np.concatenate([first_halves, first_halves + 1]))
        if not len(doubtful):
            break
    x, y, thin = points[:3]
    lower, upper = np.where(thin > 0, np.nan, points[3:])
    return Trace(x, y, lower, upper, (thin > 0) | (x < low) | (x > high), is_resolved)


def _steps(low: float, high: float) -> Floats:
    shares = np.linspace(0, 1, _FIRST_POINTS)
    return np.clip(low * (1 - shares) + high * shares, low, high)  # high - low may overflow


def _evaluate(model: Model, x: Floats) -> Floats:
    """Five rows: x, the curve, 1 where the support is thin, and the edges of the band."""
    band = None if model.fitted.why_no_interval else Band(model.level)
    found = model.fitted.evaluate(x[:, None], band)
    points = np.full((5, len(x)), np.nan)
    points[0], points[1], points[2] = x, found.values, 0 if found.thin is None else found.thin
    if found.bounds:
        points[3:] = found.bounds[:2]
    points[np.isinf(points)] = np.nan
    return points


def _bends(left: Floats, middle: Floats, right: Floats, tolerance: float) -> Mask:
    """Where a straight piece would misplace the curve, or the edge of a gap in it."""
    bends: Mask = np.abs(left[1] / 2 + right[1] / 2 - middle[1]) > tolerance
    for end in (left, right):
        bends |= (np.isnan(end[1]) != np.isnan(middle[1])) | (end[2] != middle[2])
    return bends
