"""A linear fit in the user's terms: its coefficients, and what to beware of."""

import math
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.design.design import Design
from fitline.design.equation import EXACT, raw_products, term_names, write_equation
from fitline.design.training import Training
from fitline.fields import Values
from fitline.methods.report import (
    AnyFit,
    Report,
    constant_y_notice,
    is_constant,
    runs_along_x,
)
from fitline.notices import Notice, notice
from fitline.solver.arrays import Floats
from fitline.solver.distributions import t_multiplier, t_p_values
from fitline.solver.double_double import Wide
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.raw_powers import RawPowers, raw_powers, steady_products
from fitline.solver.linear.solution import Solution

CURVE_REMEDY = "If they curve, raise the degree or use a local model."


class TermSummary(TypedDict):
    """One term, in the user's units. Inference is absent under the absolute loss."""

    name: str
    estimate: float | None
    std_error: NotRequired[float | None]
    t: NotRequired[float | None]
    p_value: NotRequired[float | None]
    lower: NotRequired[float | None]
    upper: NotRequired[float | None]
    df: NotRequired[
        Annotated[float | None, Field(description="Of its t, where that is not df_residual.")]
    ]
    classical_std_error: NotRequired[float | None]


class LinearFit(AnyFit):
    """A linear or polynomial model."""

    model: Literal["linear"]
    intercept: float | None
    coefficients: Values
    equation: str | None
    terms: list[TermSummary]
    loss: NotRequired[str]


def linear_report(
    training: Training,
    design: Design,
    curve: Curve,
    residuals: Floats,
    covariance_root: Wide | None = None,
    level: float | None = None,
    is_exact: bool = False,
    term_df: Floats | None = None,
    classical_root: Wide | None = None,
) -> Report:
    """From residuals in the curve's scaled units. Terms have no inference without a `level`."""
    raw = raw_powers(curve, covariance_root, design.other_levels)
    df = len(training.y) - len(design.terms)
    columns = {"name": term_names(design), "estimate": raw.estimates.tolist()}
    if level is not None:
        columns |= _inference(raw, level, df if term_df is None else term_df, is_exact)
    if term_df is not None:
        columns["df"] = term_df.tolist()
    if classical_root:
        classical = raw_powers(curve, classical_root, design.other_levels)
        columns["classical_std_error"] = classical.std_errors.tolist()
    terms = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    intercept = terms.pop(0) if design.has_intercept else None
    if design.baseline and intercept:
        terms.insert(design.other_levels.start, intercept)
        intercept = None
    if design.ones and intercept:  # the column of ones keeps its place among the coefficients
        before = design.factors[: design.factors.index(design.ones)]
        ones = dict.fromkeys(intercept) | {"estimate": 0.0}
        ones = (ones if training.fit_intercept else intercept) | {"name": design.ones.name}
        terms.insert(sum(factor.width for factor in before), ones)
        intercept = intercept if training.fit_intercept else None
    fields = {
        "degree": design.degree,
        "intercept": intercept["estimate"] if intercept else 0.0,
        "coefficients": [term["estimate"] for term in terms],
        "equation": _equation(training.response, design, curve, raw),
        "terms": [intercept, *terms] if intercept else terms,
    }
    notices: list[Notice] = []
    if np.isnan(raw.estimates).any() or (covariance_root and np.isnan(raw.std_errors).any()):
        notices += notice(
            "overflow",
            "Some terms are beyond the range of float64 in these units, and null. Predictions are "
            "not affected. Rescale x or y to see them.",
        )
    residuals = np.ldexp(residuals, curve.y_exponent)
    rows = {"fitted": training.y - residuals, "residuals": residuals}
    return Report(fields, notices, {"df_residual": df}, rows)


def _inference(raw: RawPowers, level: float, df: Any, is_exact: bool) -> dict[str, Any]:
    t = raw.estimates / (math.nan if is_exact else raw.std_errors)
    margin = t_multiplier(level, df) * raw.std_errors
    return {
        "std_error": raw.std_errors.tolist(),
        "t": t.tolist(),
        "p_value": t_p_values(t, df).tolist(),
        "lower": (raw.estimates - margin).tolist(),
        "upper": (raw.estimates + margin).tolist(),
    }


def _equation(response: str, design: Design, curve: Curve, raw: RawPowers) -> str | None:
    """None if a coefficient is beyond float64."""
    indicators = {
        at for at, factor in enumerate(design.factor_of_predictor) if not factor.is_quantity
    }
    products = steady_products(curve, raw.estimates, indicators, design.other_levels)
    products = products or raw_products(design, raw.estimates.tolist())
    if any(map(math.isnan, products.values())):
        return None
    return write_equation(response, design, products, curve.basis.centre.tolist(), EXACT)


def exactness_notice(training: Training, solution: Solution) -> list[Notice]:
    if is_constant(training.y) and (training.design.has_intercept or not training.y[0]):
        return constant_y_notice()
    if not solution.df_residual:
        return notice(
            "exact_fit",
            "There are as many terms as rows, so the fit passes through every point and has no "
            "residual degrees of freedom: errors, tests and intervals are null. Send more rows.",
        )
    return passes_through("every point") if solution.is_exact else []


def passes_through(rows: str) -> list[Notice]:
    return notice(
        "exact_fit",
        f"The fit passes through {rows}, to rounding. Statistics that divide by the size of "
        "the residuals are null.",
    )


def runs_notice(training: Training, residuals: Floats) -> list[Notice]:
    if (correlation := runs_along_x(training, residuals)) is None:
        return []
    return notice(
        "lack_of_fit",
        f"The residuals run in streaks along x (neighbours correlate by {correlation:.2f}). Either "
        f"the data curve, or the noise drifts as x grows. {CURVE_REMEDY}",
    )
