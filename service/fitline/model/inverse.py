"""Inverse prediction: the x behind each measured y."""

import math
from functools import partial

import numpy as np

from fitline.design.factors import Factor
from fitline.design.transforms import TRANSFORMS
from fitline.limits import NO_LIMITS
from fitline.methods.base import Band
from fitline.model.answers import InversePrediction
from fitline.model.model import Model
from fitline.model.options import InverseOptions
from fitline.model.prediction import listed_weights
from fitline.notices import Notice, notice_for_rows
from fitline.solver.arrays import Floats, Mask
from fitline.solver.brackets import FEW_BRACKETS
from fitline.solver.inverse import Roots, find_bounds, find_roots
from fitline.tables.roles import RULE_POWERS, Series

_CELLS = 2**17
_YEAR_1, _YEAR_10000 = -62_135_596_800e6, 253_402_300_800e6  # in microseconds from 1970


def inverse_cost(model: Model, measured: Series) -> float:
    """Rough seconds."""
    is_cyclic = any(factor.cycle for factor in model.design.factors)
    n_places = (250 + 10_000 * is_cyclic) * measured.table.n_rows + 10**5 * is_cyclic
    # A formula's landmarks take a search, and many brackets take a bisection.
    is_quick = 2 * measured.table.n_rows <= FEW_BRACKETS and model.design.is_polynomial
    return (0.003 if is_quick else 0.006) + model.fitted.cost(n_places, True, NO_LIMITS) * 5


@np.errstate(all="ignore")
def predict_inverse(
    model: Model, measured: Series, query_weights: Series | None, options: InverseOptions
) -> InversePrediction:
    fitted = model.fitted
    outline, y, design = model.outline, measured.numbers(), model.design
    missing = np.isnan(y)
    y = TRANSFORMS[design.link](y) if design.link else y
    y = np.where(np.isinf(y), np.nan, y)
    cycle = max(factor.cycle for factor in design.factors)
    has_interval = not fitted.why_no_interval and not math.isnan(fitted.noise.sigma)
    listed = listed_weights(model, query_weights, len(y), "y") if has_interval else None

    chunk = max(_CELLS // (len(outline.landmarks) + 64), 1)
    pieces = [
        find_roots(model.curve, outline, y[start : start + chunk])
        for start in range(0, max(len(y), 1), chunk)
    ]
    roots = Roots(*map(np.concatenate, zip(*pieces, strict=True))) if pieces[1:] else pieces[0]
    if not cycle:
        roots.x[roots.ambiguous] = np.nan
    weights = options.replicates * (np.ones(len(y)) if listed is None else listed)
    power = RULE_POWERS.get(model.weighting, 0) if listed is None else 0

    level = model.level_for(options)

    def interval(weights: Floats, at: Floats) -> tuple[Floats, Floats]:
        each = (weights / np.abs(at) ** power).ravel() if power else weights.repeat(at.shape[1])
        held = model.on_fitted_scale(at.reshape(-1, 1), Band(level, each)).bounds
        assert held
        return held.lower.reshape(at.shape), held.upper.reshape(at.shape)

    bounds, bounded = np.full((2, len(y)), np.nan), (~np.isnan(roots.x) & has_interval).nonzero()[0]
    for start in range(0, len(bounded), chunk):
        rows = bounded[start : start + chunk]
        of_rows = partial(interval, weights[rows, None])
        bounds[:, rows] = find_bounds(of_rows, outline, roots.x[rows], y[rows], cycle)

    is_plain = not np.count_nonzero(np.isnan(bounds[0]) | roots.outside | roots.ambiguous)
    notices = [] if is_plain else _notices(model, roots, missing, bounds, has_interval)
    answer: InversePrediction = {
        "x": roots.x,
        "lower": bounds[0],
        "upper": bounds[1],
        "warnings": notices,
    }
    if design.axis and design.axis.day_zero is not None:
        x, lower, upper = (_times(design.axis, days) for days in (roots.x, *bounds))
        answer["times"] = {"x": x, "lower": lower, "upper": upper}
        dated = np.not_equal([x, lower, upper], None)  # type: ignore[call-overload]
        notices += notice_for_rows(
            "overflow",
            "A time in these rows is beyond the years 1 to 9999, so `times` has null for it.",
            (~dated & ~np.isnan([roots.x, *bounds])).any(axis=0),
        )
    return answer


def _notices(
    model: Model, roots: Roots, missing: Mask, bounds: Floats, has_interval: bool
) -> list[Notice]:
    found, cycle = ~np.isnan(roots.x), any(factor.cycle for factor in model.design.factors)
    no_interval = (
        f"its formula is {model.fitted.why_no_interval}"
        if model.fitted.why_no_interval
        else "the model has no residual degrees of freedom, or no standard errors"
    )
    return [
        *notice_for_rows(
            "missing_input", "These rows have no y, so their answers are null.", missing
        ),
        *notice_for_rows(
            "extrapolation", "These x lie outside the range of the training data.", roots.outside
        ),
        *notice_for_rows(
            "ambiguous_inverse",
            "The curve takes these y at several x within the training range, "
            + (
                "and x is the first."
                if cycle
                else "so x is null. Fit a range where it is monotone."
            ),
            roots.ambiguous,
        ),
        *notice_for_rows(
            "undetermined",
            "The curve never reaches these y, so x is null.",
            ~(found | missing | roots.ambiguous),
        ),
        *notice_for_rows(
            "unbounded_interval",
            "The data do not bound these x at this level, so lower and upper are null. The curve "
            "is too flat for its noise.",
            found & np.isnan(bounds[0]) & has_interval,
        ),
        *notice_for_rows(
            "undetermined", f"The interval is null: {no_interval}.", found & (not has_interval)
        ),
    ]


def _times(axis: Factor, days: Floats) -> list[str | None]:
    instants = (axis.day_zero or 0) + np.round(days * 86_400e3) * 1e3  # to the millisecond
    is_dated = (instants >= _YEAR_1) & (instants < _YEAR_10000)
    return [
        axis.time_text(int(t)) if ok else None for t, ok in zip(instants, is_dated, strict=True)
    ]
