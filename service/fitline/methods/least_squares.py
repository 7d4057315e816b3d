"""Least squares: ordinary, weighted, or with a covariance."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.powers import design_of_degree
from fitline.design.row_order import row_orders
from fitline.design.training import Training
from fitline.errors import InvalidInputError
from fitline.fields import DEFAULT_LEVEL, Level
from fitline.methods.base import Needs
from fitline.methods.linear import (
    FittedCurve,
    LinearMethod,
    count_terms,
    naming_dependent_terms,
    solve_cost,
)
from fitline.methods.linear_report import (
    CURVE_REMEDY,
    EffectSummary,
    Inference,
    exactness_notice,
    linear_report,
    runs_notice,
)
from fitline.methods.noise import unequal_noise_notice
from fitline.methods.report import Report, Selection, irreplaceable_notice
from fitline.notices import Notice, notice
from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.linear.covariance import Correlated, Independent
from fitline.solver.linear.degree import HIGHEST_AUTOMATIC_DEGREE, choose_degree
from fitline.solver.linear.inference import (
    MOST_DISTINCT,
    at_unit_weight,
    infer,
    lack_of_fit,
    replicates_in_pieces,
    row_influence,
    type_two_tests,
)
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.rare_levels import allow_for_rare_levels
from fitline.solver.linear.sandwiches import StandardErrors, Uncertainty
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.standard_errors import Case, assess_uncertainties
from fitline.solver.linear.terms import Term
from fitline.solver.noise import Noise
from fitline.solver.residuals import runs_of_rows
from fitline.solver.ties import (
    Replicates,
    Ties,
    are_replicates,
    find_ties,
    has_ties,
    rows_to_compare,
)
from fitline.stored import known, or_nan

_LACK_OF_FIT = 0.01


class LeastSquares(LinearMethod):
    takes_covariance = True
    takes_pieces = True

    loss: Literal["squared"] = Field(default="squared", description="linear: squared by default.")
    level: Level = DEFAULT_LEVEL
    standard_errors: StandardErrors = Field(
        default="auto",
        description="auto (the default) follows noise that is unequal or drifts; classical is the "
        "textbook's. linear also takes hc3, hac (Newey-West) and ar1.",
    )

    @property
    def follows_order(self) -> bool:
        return self.standard_errors not in ("classical", "hc3")

    def cost(self, training: Training, needs: Needs) -> float:
        seconds = sum(
            solve_cost(training, degree, self.degree == "auto")
            for degree in self._degrees(training)
        )
        if training.covariance is None:
            return seconds
        if training.weights is not None or self.standard_errors not in ("auto", "classical"):
            option = "standard_errors" if training.weights is None else "weights"
            raise InvalidInputError(
                f"{option} does not apply to a fit with covariance, which holds the variances. "
                "Leave it out.",
                f"/{option}",
            )
        return seconds + len(training.y) ** 2 * (2e-7 + len(training.y) * 5e-11)

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        pieces = training.pieces
        ties = find_ties(training.columns) if training.covariance is None and not pieces else None
        design, solution, selection = self._solve(training, ties)
        raw, r_inverse = solution.problem.raw, solution.factor.r_inverse
        raw = replace(raw, merges=design.merges) if design.absorbed else raw
        case = self.case(training, design, solution, partial(raw.directions, r_inverse))
        (found,) = assess_uncertainties([case], self.standard_errors)
        found = allow_for_rare_levels(solution, found, design.is_indicator)
        about_zero = design.has_intercept and not design.reports_intercept
        covariance_root, metrics = infer(solution, found, about_zero)
        curve = solution.own_curve
        inflation = None if design.absorbed else raw.inflation(r_inverse, solution.factor.norms)
        inference = Inference(
            covariance_root,
            self.level,
            solution.is_exact,
            found.term_df,
            None if found.kind == "classical" else _classical_root(solution),
            inflation if inflation is not None and np.isfinite(inflation).all() else None,
        )
        report = linear_report(training, design, curve, solution.residuals, inference, raw)
        report.fields["effects"] = _effects(design, solution, found)
        report.fields["standard_errors"] = found.kind
        of_replicates, notices = self.remarks(training, design, solution, ties, found)
        report.metrics = metrics | report.metrics | of_replicates
        if selection:
            report.fields["selection"] = selection
        report.notices += exactness_notice(training, solution) or [
            *notices,
            *_irreplaceable_notices(training, solution),
        ]
        if needs.diagnostics:
            report.rows |= row_influence(solution)
        noise = in_own_units(solution, found.noise)
        return FittedCurve(self, design, noise, curve, covariance_root), report

    def case(
        self,
        training: Training,
        design: Design,
        solution: Solution,
        directions: Callable[[], Floats],
        may_drift: bool = True,
    ) -> Case:
        orders = []
        if self.follows_order and may_drift:
            orders = training.pieces.orders if training.pieces else row_orders(training)
        may_bend = design.axis is not None and design.axis.day_zero is None
        return Case(solution, orders, directions, may_bend, categories=design.category_spans)

    def remarks(
        self,
        training: Training,
        design: Design,
        solution: Solution,
        ties: Ties | None,
        found: Uncertainty,
    ) -> tuple[dict[str, float], list[Notice]]:
        """The test for lack of fit, if there is one, and what the noise and the shape call for."""
        replicates, untested = _replicates(training, solution, ties)
        metrics = lack_of_fit(solution, replicates) if replicates else {}
        of_shape = _shape_notices(training, solution, replicates, metrics, found.is_bent)
        return metrics, [*self._noise_notices(found, design), *of_shape, *untested]

    def _noise_notices(self, found: Uncertainty, design: Design) -> list[Notice]:
        consequence = "Prediction intervals follow it"
        consequence += ", and the standard errors are hc3." if found.kind == "hc3" else "."
        notices = unequal_noise_notice(found.noise.profile, design, consequence)
        if found.kind == "ar1" and self.standard_errors == "auto":
            notices += notice(
                "correlated_residuals",
                f"Each residual follows the one before (by {found.correlation:.2f}), so the "
                "standard errors are ar1, and not the classical ones. If the order of the "
                'rows means nothing, set standard_errors to "classical" or "hc3".',
            )
        return notices

    def _degrees(self, training: Training) -> list[int]:
        if self.degree != "auto":
            return [self.given_degree()]
        count, degrees = cache(partial(count_terms, training, sparing=True)), [1]
        most = min(len(training.y) - 1, training.limits.max_terms)
        while degrees[-1] < HIGHEST_AUTOMATIC_DEGREE:
            if not count(degrees[-1]) < count(degrees[-1] + 1) <= most:
                break
            degrees.append(degrees[-1] + 1)
        return degrees

    def _solve(
        self, training: Training, ties: Ties | None
    ) -> tuple[Design, Solution, Selection | None]:
        covariance, degrees = training.covariance, self._degrees(training)
        errors = Independent(training.weights) if covariance is None else Correlated(covariance)
        designs = [design_of_degree(training, degree, self.degree == "auto") for degree in degrees]

        def solve(terms: tuple[Term, ...]) -> Solution:
            return least_squares(
                training.coded,
                training.y,
                terms,
                errors,
                training.x_ranges,
                training.pieces,
                with_leverage=True,
            )

        with naming_dependent_terms(designs[0]):
            if self.degree != "auto":
                return designs[0], solve(designs[0].terms), None
            choice = choose_degree([design.terms for design in designs], solve, ties)
        design, tried = designs[choice.degree - 1], np.array(degrees[: len(choice.loo_mse)])
        selection: Selection = {"candidates": tried, "loo_mse": choice.loo_mse}
        return design, choice.solution or solve(design.terms), selection


def in_own_units(solution: Solution, noise: Noise) -> Noise:
    return replace(noise, sigma=or_nan(known(at_unit_weight(solution, noise.sigma))))


def _effects(design: Design, solution: Solution, found: Uncertainty) -> list[EffectSummary]:
    tests = type_two_tests(solution, found, design.tested)
    return [
        {"name": effect.name, "df": len(effect.terms), "f": f, "p_value": p_value}
        for effect, f, p_value in zip(design.effects, *tests, strict=True)
    ]


def _classical_root(solution: Solution) -> dd.Wide:
    sigma = np.sqrt(solution.ss_residual / solution.df_residual)
    return dd.multiply(solution.factor.r_inverse, dd.widen(sigma))


def _replicates(
    training: Training, solution: Solution, ties: Ties | None
) -> tuple[Replicates | None, list[Notice]]:
    if ties:
        return Replicates.of(ties, solution.residuals, solution.problem.errors.weights), []
    pieces = training.pieces
    if not (pieces and has_ties(pieces.take(rows_to_compare(pieces.n_rows)).columns)):
        return None, []
    if found := replicates_in_pieces(solution):
        return found, []
    return None, notice(
        "undetermined",
        "Some rows are replicates, but lack of fit was not tested: in pieces, that takes at most "
        f"{MOST_DISTINCT:,} distinct rows.",
    )


def _shape_notices(
    training: Training,
    solution: Solution,
    replicates: Replicates | None,
    metrics: dict[str, float],
    is_bent: bool,
) -> list[Notice]:
    notices: list[Notice] = []
    n_repeats = training.n_rows - len(replicates.keys) if replicates else 0
    is_replicated = are_replicates(n_repeats, training.n_rows)
    if is_replicated and metrics.get("lack_of_fit_p_value", 1) < _LACK_OF_FIT:
        notices += notice(
            "lack_of_fit",
            "Replicates agree with each other far better than with the model (F = "
            f"{metrics['lack_of_fit_f']:.4g}), so it misses something in the data. {CURVE_REMEDY}",
        )
    elif is_bent:
        notices += notice(
            "lack_of_fit",
            "The residuals follow a curve along x, which the model misses, and its intervals do "
            "not allow for. Raise the degree, or use a local model.",
        )
    elif training.pieces and training.design.axis:
        some = training.pieces.take(np.r_[runs_of_rows(training.n_rows)])
        notices += runs_notice(some, solution.on(some).residuals)
    elif training.covariance is None:
        notices += runs_notice(training, solution.residuals)
    return notices


def _irreplaceable_notices(training: Training, solution: Solution) -> list[Notice]:
    if not len(alone := solution.sums.irreplaceable):
        return []
    return irreplaceable_notice(
        training,
        alone,
        "loo_rmse is over the other rows, and hc3 errors take its noise to be typical.",
    )
