"""A linear fit in the user's terms: its coefficients, and what to beware of."""

import math
from typing import cast

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.training import Training
from fitline.model.answers import Details, TermSummary
from fitline.model.equation import term_names, write_equation
from fitline.model.notices import Notice, notice
from fitline.model.options import FitOptions
from fitline.model.outcome import (
    constant_y_notice,
    correlation_notice,
    is_constant,
    weighted_residuals,
)
from fitline.solver.distributions import t_multiplier, t_p_values
from fitline.solver.linear.inference import Estimate
from fitline.solver.linear.raw_powers import RawPowers
from fitline.solver.linear.solution import Solution


def describe_terms(
    solution: Solution, raw: RawPowers, encoding: Encoding, options: FitOptions, response: str
) -> Details:
    basis = solution.problem.basis
    is_exact = solution.is_exact and options.loss == "squared"
    names = term_names(basis.terms, encoding)
    terms = _term_summaries(raw, names, options, solution.df_residual, is_exact)
    intercept = terms.pop(0) if basis.has_intercept else None
    if encoding.ones and intercept:  # the column of ones keeps its place among the coefficients
        before = encoding.encoders[: encoding.encoders.index(encoding.ones)]
        ones = intercept.copy()
        if options.fit_intercept:
            ones = cast(TermSummary, dict.fromkeys(intercept) | {"estimate": 0.0})
        else:
            intercept = None
        ones["name"] = encoding.ones.name
        terms.insert(sum(encoder.width for encoder in before), ones)
    return {
        "degree": basis.degree,
        "intercept": intercept["estimate"] if intercept else 0.0,
        "coefficients": np.array([term["estimate"] for term in terms]),
        "equation": write_equation(response, basis, raw, encoding),
        "terms": [intercept, *terms] if intercept else terms,
    }


def _term_summaries(
    raw: RawPowers, names: list[str], options: FitOptions, df: int, is_exact: bool
) -> list[TermSummary]:
    columns = {"name": names, "estimate": raw.estimates.tolist()}
    if options.loss != "absolute":
        t = raw.estimates / (math.nan if is_exact else raw.std_errors)
        margin = t_multiplier(options.level, df) * raw.std_errors
        columns |= {
            "std_error": raw.std_errors.tolist(),
            "t": t.tolist(),
            "p_value": t_p_values(t, df).tolist(),
            "lower": (raw.estimates - margin).tolist(),
            "upper": (raw.estimates + margin).tolist(),
        }
    rows = zip(*columns.values(), strict=True)
    return [cast(TermSummary, dict(zip(columns, row, strict=True))) for row in rows]


def linear_notices(
    training: Training, options: FitOptions, solution: Solution, estimate: Estimate, raw: RawPowers
) -> list[Notice]:
    notices: list[Notice] = []
    if np.isnan(raw.estimates).any() or (
        estimate.covariance_root and np.isnan(raw.std_errors).any()
    ):
        notices += notice(
            "overflow",
            "Some terms are beyond the range of float64 in these units, and null. Predictions are "
            "not affected. Rescale x or y to see them.",
        )
    if is_constant(training.y) and (solution.problem.basis.has_intercept or not training.y[0]):
        notices += constant_y_notice()
    elif not solution.df_residual:
        notices += notice(
            "exact_fit",
            "There are as many terms as rows, so the fit passes through every point and has no "
            "residual degrees of freedom: errors, tests and intervals are null. Send more rows.",
        )
    elif solution.is_exact or (options.loss == "huber" and not estimate.covariance_root):
        rows = "every point" if solution.is_exact else "most of the points"
        notices += notice(
            "exact_fit",
            f"The fit passes through {rows}, to rounding. Statistics that divide by the size of "
            "the residuals are null.",
        )
    elif _assumes_independence(training, options):
        notices += correlation_notice(
            training.x[:, 0],
            weighted_residuals(training, estimate.residuals),
            "If the data curve, raise the degree or use a local model. If the noise drifts, set "
            'standard_errors to "hac" or send a covariance.',
        )
    return notices


def _assumes_independence(training: Training, options: FitOptions) -> bool:
    return (
        training.encoding.is_one_curve
        and training.covariance is None
        and options.standard_errors != "hac"
        and options.loss != "absolute"
    )
