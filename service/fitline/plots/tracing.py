"""Follow a model's curve closely enough that straight pieces between the points look like it."""

from typing import NamedTuple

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


def band_of(model: Model) -> Band | None:
    return None if model.fitted.why_no_interval else Band(model.level)


class Section(NamedTuple):
    """A line through the predictors of the raw columns, along one of them."""

    column: int
    through: Floats
    low: float
    high: float

    @classmethod
    def along(cls, model: Model, column: int = 0) -> "Section":
        """Over that column's range, with the others at their typical values."""
        reach = model.reach
        through = reach.typical
        if through is None:
            through = np.where(
                model.design.inputs.is_indicator, 0, reach.lows / 2 + reach.highs / 2
            )
        return cls(column, through, float(reach.lows[column]), float(reach.highs[column]))

    def at(self, x: Floats) -> Floats:
        inputs = np.tile(self.through, (len(x), 1))
        inputs[:, self.column] = x
        return inputs


def trace_curve(model: Model, section: Section, also_at: Floats) -> Trace:
    """Over the section, and as far beyond it as `also_at` reaches."""
    low, high = section.low, section.high
    ends = np.array([also_at.min(initial=low), also_at.max(initial=high)])
    # Equal steps alone would miss a narrow bump, and the rows are where bumps are.
    step, rows = np.ptp(ends / _FIRST_POINTS), np.empty(0)
    if model.design.axis and model.fitted.finest_detail(model.sample.x) < step:
        rows = model.sample.x
    wiggle = min(factor.finest_detail for factor in model.design.factors)
    if wiggle < 8 * step:
        rows = np.linspace(
            ends[0], ends[1], int(min(8 * step / wiggle * _FIRST_POINTS, _MOST_POINTS))
        )
    x = np.unique(np.concatenate([_steps(low, high), _steps(*ends), rows]))
    points = _evaluate(model, section, x)
    heights = model.typical_y
    tolerance = PIXEL * heights.max() - PIXEL * heights.min() + 1e-12 * np.abs(heights).max()
    doubtful, is_resolved = np.arange(len(x) - 1), True
    for _ in range(_HALVINGS):
        if not len(doubtful):
            break
        if points.shape[1] + len(doubtful) > _MOST_POINTS:
            is_resolved = False
            break
        left, right = points[:, doubtful], points[:, doubtful + 1]
        middle = _evaluate(model, section, left[0] / 2 + right[0] / 2)
        points = np.insert(points, doubtful + 1, middle, axis=1)
        first_halves = (doubtful + np.arange(len(doubtful)))[_bends(left, middle, right, tolerance)]
        doubtful = np.sort(np.concatenate([first_halves, first_halves + 1]))
    x, y, thin = points[:3]
    lower, upper = np.where(thin > 0, np.nan, points[3:])
    return Trace(x, y, lower, upper, (thin > 0) | (x < low) | (x > high), is_resolved)


def _steps(low: float, high: float) -> Floats:
    shares = np.linspace(0, 1, _FIRST_POINTS)
    return np.clip(low * (1 - shares) + high * shares, low, high)  # high - low may overflow


def _evaluate(model: Model, section: Section, x: Floats) -> Floats:
    """Five rows: x, the curve, 1 where the support is thin, and the edges of the band."""
    found = model.evaluate(section.at(x), band_of(model))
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
