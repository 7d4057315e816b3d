"""A linear fit in the user's terms: its coefficients, and what to beware of."""

import math
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.design.design import Design
from fitline.design.equation import (
    EXACT,
    report_order,
    term_names,
    write_centred_equation,
    write_equation,
)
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
from fitline.solver.arrays import Floats, scaled
from fitline.solver.distributions import t_multiplier, t_p_values
from fitline.solver.double_double import Wide
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.raw_terms import RawTerms, steady_products
from fitline.solver.linear.solution import Solution

CURVE_REMEDY = "If they curve, raise the degree, add a spline or a season, or use a local model."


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
    vif: NotRequired[Annotated[float | None, Field(description="Its variance inflation factor.")]]


class EffectSummary(TypedDict):
    """The type II test of one column, or of one term of the formula."""

    name: str
    df: int
    f: float | None
    p_value: float | None


class LinearFit(AnyFit):
    """A linear or polynomial model."""

    model: Literal["linear"]
    intercept: float | None
    coefficients: Values
    equation: str | None
    terms: list[TermSummary]
    effects: NotRequired[list[EffectSummary]]
    loss: NotRequired[str]
    quantile: NotRequired[float]
    penalty: NotRequired[str]
    alpha: NotRequired[float]


class Inference(NamedTuple):
    """What gives each term more than its estimate."""

    covariance_root: Wide | None
    level: float
    is_exact: bool = False
    term_df: Floats | None = None
    classical_root: Wide | None = None
    inflation: Floats | None = None


def linear_report(
    training: Training,
    design: Design,
    curve: Curve,
    residuals: Floats,
    inference: Inference | None = None,
    raw: RawTerms | None = None,
) -> Report:
    """From residuals in the curve's scaled units."""
    raw, df = raw or RawTerms(curve.basis, design.merges), training.n_rows - len(design.terms)
    estimates = raw.estimates(curve)
    columns = {"name": term_names(design), "estimate": estimates.tolist()}
    columns |= _inference(raw, curve, estimates, inference, df) if inference else {}
    rows = list(zip(*columns.values(), strict=True))
    terms = [dict(zip(columns, rows[index], strict=True)) for index in report_order(design)]
    intercept = terms.pop(0) if design.reports_intercept else None
    if intercept:
        intercept.pop("vif", None)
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
        "equation": equation_of(training.response, design, curve, estimates),
        "terms": [intercept, *terms] if intercept else terms,
    }
    notices: list[Notice] = []
    has_errors = inference and inference.covariance_root
    if np.isnan(estimates).any() or (has_errors and np.isnan(columns["std_error"]).any()):
        notices += notice(
            "overflow",
            "Some terms are beyond the range of float64 in these units, and null. Predictions are "
            "not affected. Rescale x or y to see them.",
        )
    residuals = scaled(residuals, curve.y_exponent)
    by_row = {"fitted": training.y - residuals, "residuals": residuals}
    return Report(fields, notices, {"df_residual": df}, by_row)


def _inference(
    raw: RawTerms, curve: Curve, estimates: Floats, given: Inference, df_residual: float
) -> dict[str, Any]:
    std_errors = raw.std_errors(curve, given.covariance_root)
    df: Any = df_residual if given.term_df is None else given.term_df
    columns = {
        **term_tests(estimates, std_errors, df, given.level, given.is_exact),
        "df": given.term_df,
        "classical_std_error": raw.std_errors(curve, given.classical_root)
        if given.classical_root
        else None,
        "vif": given.inflation,
    }
    return {name: values.tolist() for name, values in columns.items() if values is not None}


def term_tests(
    estimates: Floats, std_errors: Floats, df: Floats | float, level: float, is_exact: bool = False
) -> dict[str, Floats]:
    t = estimates / (math.nan if is_exact else std_errors)
    margin = t_multiplier(level, df) * std_errors
    return {
        "std_error": std_errors,
        "t": t,
        "p_value": t_p_values(t, df),
        "lower": estimates - margin,
        "upper": estimates + margin,
    }


def equation_of(response: str, design: Design, curve: Curve, estimates: Floats) -> str | None:
    """None if a coefficient is beyond float64."""
    indicators = {at for at, is_indicator in enumerate(design.is_indicator) if is_indicator}
    centred = steady_products(curve, estimates, indicators)
    if any(map(math.isnan, centred.values() if centred else estimates)):
        return None
    if centred:
        return write_centred_equation(response, design, centred, curve.basis.centre.tolist())
    return write_equation(response, design, estimates.tolist(), EXACT)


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
        f"the data curve, or the noise drifts as x grows. {CURVE_REMEDY} Standard errors are too "
        "small for drift unless they are ar1, which needs the squared loss and rows in order.",
    )
