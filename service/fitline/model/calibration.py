"""Inverse prediction: the x behind each measured y."""

import numpy as np

from fitline.errors import InvalidInputError
from fitline.model.answers import InversePrediction
from fitline.model.budget import Budget
from fitline.model.model import Predictor
from fitline.model.notices import notice_for_rows
from fitline.model.prediction import listed_weights
from fitline.model.regressors import LinearRegressor
from fitline.solver.distributions import t_multiplier
from fitline.solver.linear.inverse import ReadingNoise, find_bounds, find_roots
from fitline.tables.roles import RULE_POWERS, Series


@np.errstate(all="ignore")
def predict_inverse(
    predictor: Predictor,
    measured: Series,
    query_weights: Series | None,
    level: float,
    replicates: int,
    budget: Budget,
) -> InversePrediction:
    regressor = predictor.regressor
    if not isinstance(regressor, LinearRegressor) or not predictor.encoding.is_one_curve:
        raise InvalidInputError(
            "Inverse prediction needs a linear or polynomial model of one numeric predictor.",
            "/model_id",
        )
    curve, y = regressor.curve, measured.numbers()
    budget.claim(0.005 + len(y) * curve.basis.degree**2 * 1e-5)
    has_interval = regressor.has_intervals and regressor.root is not None
    listed = listed_weights(predictor, query_weights, len(y), "y") if has_interval else None

    roots = find_roots(curve, y, float(predictor.lows[0]), float(predictor.highs[0]))
    found, missing = ~np.isnan(roots.x), np.isnan(y)
    bounds = np.full((2, len(y)), np.nan)
    if has_interval and regressor.root and found.any():
        weights = np.ones(len(y)) if listed is None else listed
        power = RULE_POWERS.get(predictor.weighting, 0) if listed is None else 0
        noise = ReadingNoise(regressor.sigma / np.sqrt(replicates * weights[found]), power)
        multiplier = t_multiplier(level, regressor.df_residual)
        bounds[:, found] = find_bounds(
            curve, regressor.root, y[found], roots.x[found], noise, multiplier
        )

    no_interval = (
        "the model has no residual degrees of freedom, or no standard errors"
        if regressor.has_intervals
        else f'its formula is not valid for loss "{regressor.loss}"'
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
