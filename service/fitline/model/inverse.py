"""Inverse prediction: the x behind each measured y."""

import numpy as np

from fitline.model.answers import InversePrediction
from fitline.model.model import Model
from fitline.model.options import InverseOptions
from fitline.model.prediction import listed_weights
from fitline.notices import notice_for_rows
from fitline.solver.distributions import t_multiplier
from fitline.solver.linear.inverse import ReadingNoise, find_bounds, find_roots
from fitline.tables.roles import RULE_POWERS, Series


def inverse_cost(model: Model, measured: Series) -> float:
    """Rough seconds."""
    return 0.005 + measured.table.n_rows * model.design.degree**2 * 1e-5


@np.errstate(all="ignore")
def predict_inverse(
    model: Model, measured: Series, query_weights: Series | None, options: InverseOptions
) -> InversePrediction:
    fitted = model.fitted
    (curve, covariance_root), y = fitted.invertible_curve(), measured.numbers()
    has_interval = not fitted.why_no_interval and covariance_root is not None
    listed = listed_weights(model, query_weights, len(y), "y") if has_interval else None

    roots = find_roots(curve, y, float(model.lows[0]), float(model.highs[0]))
    found, missing = ~np.isnan(roots.x), np.isnan(y)
    bounds = np.full((2, len(y)), np.nan)
    if has_interval and found.any():
        weights = np.ones(len(y)) if listed is None else listed
        power = RULE_POWERS.get(model.weighting, 0) if listed is None else 0
        noise = ReadingNoise(fitted.sigma / np.sqrt(options.replicates * weights[found]), power)
        multiplier = t_multiplier(options.level, fitted.df_residual)
        bounds[:, found] = find_bounds(
            curve, covariance_root, y[found], roots.x[found], noise, multiplier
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
