"""Inverse prediction: the x behind each measured y."""

from functools import partial

import numpy as np

from fitline.limits import NO_LIMITS
from fitline.methods.base import Band
from fitline.model.answers import InversePrediction
from fitline.model.model import Model
from fitline.model.options import InverseOptions
from fitline.model.prediction import listed_weights
from fitline.notices import notice_for_rows
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.inverse import find_bounds, find_roots
from fitline.tables.roles import RULE_POWERS, Series

_CHUNK = 2048


def inverse_cost(model: Model, measured: Series) -> float:
    """Rough seconds."""
    return 0.006 + model.fitted.cost(250 * measured.table.n_rows, True, NO_LIMITS) * 5


@np.errstate(all="ignore")
def predict_inverse(
    model: Model, measured: Series, query_weights: Series | None, options: InverseOptions
) -> InversePrediction:
    fitted = model.fitted
    landmarks, y = fitted.landmarks(), measured.numbers()
    has_interval = not fitted.why_no_interval and not np.isnan(fitted.noise.sigma)
    listed = listed_weights(model, query_weights, len(y), "y") if has_interval else None
    low, high = float(model.reach.lows[0]), float(model.reach.highs[0])

    roots = find_roots(lambda x: fitted.evaluate(x[:, None]).values, landmarks, y, low, high)
    found, missing = ~np.isnan(roots.x), np.isnan(y)
    weights = options.replicates * (np.ones(len(y)) if listed is None else listed)
    power = RULE_POWERS.get(model.weighting, 0) if listed is None else 0

    def excludes(rows: Indices, at: Floats) -> Mask:
        band = Band(
            model.level_for(options),
            (weights[rows, None] / np.abs(at) ** power).ravel(),
        )
        held = fitted.evaluate(at.reshape(-1, 1), band).bounds
        assert held
        wanted = y[rows, None]
        return (held.lower.reshape(at.shape) > wanted) | (held.upper.reshape(at.shape) < wanted)

    bounds, bounded = np.full((2, len(y)), np.nan), np.flatnonzero(found & has_interval)
    for start in range(0, len(bounded), _CHUNK):
        rows = bounded[start : start + _CHUNK]
        bounds[:, rows] = find_bounds(
            partial(excludes, rows), landmarks, roots.x[rows], high / 2 - low / 2
        )

    no_interval = (
        f"its formula is {fitted.why_no_interval}"
        if fitted.why_no_interval
        else "the model has no residual degrees of freedom, or no standard errors"
    )
    notices = [
        *notice_for_rows(
            "missing_input", "These rows have no y, so their answers are null.", missing
        ),
        *notice_for_rows(
            "extrapolation", "These x lie outside the range of the training data.", roots.outside
        ),
        *notice_for_rows(
            "ambiguous_inverse",
            "The curve takes these y at several x within the training range, so x is null. Fit a "
            "range over which the curve only rises or only falls.",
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
    return {"x": roots.x, "lower": bounds[0], "upper": bounds[1], "warnings": notices}
