"""Fit a linear or polynomial model."""

import math
from functools import partial

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.training import Training
from fitline.errors import InvalidInputError, SingularError, listing
from fitline.limits import Limits
from fitline.model.answers import Selection
from fitline.model.budget import Budget
from fitline.model.equation import term_names
from fitline.model.linear_report import describe_terms, linear_notices
from fitline.model.options import FitOptions
from fitline.model.outcome import Outcome, known_or_nan
from fitline.model.regressors import LinearRegressor
from fitline.solver.arrays import Floats
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.covariance import Correlated, ErrorCovariance, Independent
from fitline.solver.linear.degree import HIGHEST_AUTOMATIC_DEGREE, choose_degree
from fitline.solver.linear.factorisation import DependentTermsError
from fitline.solver.linear.huber import huber
from fitline.solver.linear.inference import Estimate, infer, row_influence
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.raw_powers import raw_powers
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import count_terms, polynomial_terms


def claim_linear(
    options: FitOptions, n_rows: int, encoding: Encoding, has_covariance: bool, budget: Budget
) -> None:
    """Refuse what cannot be fitted, or may not be, before any of the work."""
    seconds = n_rows**2 * (2e-7 + n_rows * 5e-11) if has_covariance else 0.0
    for degree in _degrees(options, n_rows, encoding, budget.limits):
        n_terms = _count_terms(options, encoding, degree)
        budget.limits.check("max_terms", n_terms, f"The number of terms at degree {degree}")
        if n_rows < n_terms:
            raise InvalidInputError(
                f"Too few rows: the model has {n_terms} terms, and x has {n_rows} usable row(s). "
                f"Send at least {n_terms} rows, or ask for fewer terms.",
                "/x",
            )
        seconds += 1e-3 + n_terms * 3e-5 + n_rows * n_terms * (6e-8 + n_terms * 1e-9)
    if options.loss != "squared":
        budget.limits.check("max_design_cells", n_rows * n_terms, "Rows × terms")
        seconds *= 20
    budget.claim(seconds)


def fit_linear(training: Training, options: FitOptions, response: str, limits: Limits) -> Outcome:
    solution, estimate, selection = _solve(training, options, limits)
    raw = raw_powers(estimate.curve, estimate.covariance_root)
    details = describe_terms(solution, raw, training.encoding, options, response)
    if selection:
        details["selection"] = selection

    residuals = np.ldexp(estimate.residuals, estimate.curve.y_exponent)
    sigma = known_or_nan(estimate.statistics.get("residual_std", math.nan))
    with_rows = options.diagnostics and options.loss == "squared"
    return Outcome(
        LinearRegressor(
            estimate.curve, options.loss, estimate.covariance_root, sigma, solution.df_residual
        ),
        details,
        {**estimate.statistics, "df_residual": solution.df_residual},
        training.y - residuals,
        residuals,
        linear_notices(training, options, solution, estimate, raw),
        solution.leverage if with_rows else None,
        row_influence(solution) if with_rows else None,
    )


def _count_terms(options: FitOptions, encoding: Encoding, degree: int) -> int:
    return count_terms(encoding.categories, degree, encoding.has_intercept(options.fit_intercept))


def _degrees(options: FitOptions, n_rows: int, encoding: Encoding, limits: Limits) -> list[int]:
    if options.degree != "auto":
        return [options.degree]
    degrees = [1]
    for degree in range(2, HIGHEST_AUTOMATIC_DEGREE + 1):
        n_terms = _count_terms(options, encoding, degree)
        if (
            not _count_terms(options, encoding, degree - 1)
            < n_terms
            <= min(n_rows - 1, limits.max_terms)
        ):
            break
        degrees.append(degree)
    return degrees


def _solve(
    training: Training, options: FitOptions, limits: Limits
) -> tuple[Solution, Estimate, Selection | None]:
    encoding, covariance = training.encoding, training.covariance
    noise: ErrorCovariance = (
        Independent(training.weights) if covariance is None else Correlated(covariance)
    )
    degrees = _degrees(options, len(training.y), encoding, limits)
    terms_of = {
        degree: polynomial_terms(
            encoding.categories, degree, encoding.has_intercept(options.fit_intercept)
        )
        for degree in degrees
    }

    def solve(degree: int, y: Floats = training.y) -> Solution:
        terms, with_leverage = terms_of[degree], options.loss == "squared"
        return least_squares(training.x, y, terms, noise, with_leverage=with_leverage)

    degree = degrees[0]
    selection: Selection | None = None
    try:
        if options.loss != "squared":
            minimise = huber if options.loss == "huber" else least_absolute
            return *fit_resistant(minimise, partial(solve, degree), training.y), None
        if options.degree == "auto":
            choice = choose_degree(map(solve, degrees))
            tried = np.array(degrees[: len(choice.loo_mse)])
            degree, selection = choice.degree, {"candidates": tried, "loo_mse": choice.loo_mse}
        solution = solve(degree)
    except DependentTermsError as error:
        terms = terms_of[degree]
        raise _singular(error, term_names(terms, encoding), len(terms[error.term])) from None
    return solution, infer(solution, options.standard_errors), selection


def _singular(error: DependentTermsError, names: list[str], degree: int) -> SingularError:
    others = [names[index] for index in error.others if names[index] != "intercept"]
    cause = f"is a linear combination of {listing(others)}" if others else "does not vary"
    remedy = "Remove it."
    if degree > 1:  # which lower terms it depends on is true only of the centred ones
        cause = "follows from the terms before it"
        remedy = "There are too few distinct values of x for this degree. Lower the degree."
    return SingularError(
        f"The coefficients are not determined: {listing([names[error.term]])} {cause}, to within "
        f"rounding. {remedy}",
        "/x",
    )
