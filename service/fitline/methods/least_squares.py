"""Least squares: ordinary, weighted, or with a covariance."""

from typing import Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.errors import InvalidInputError
from fitline.fields import DEFAULT_LEVEL, Level
from fitline.methods.base import Needs
from fitline.methods.linear import FittedCurve, LinearMethod, naming_dependent_terms, solve_cost
from fitline.methods.linear_report import drift_notice, exactness_notice, linear_report
from fitline.methods.report import Report, Selection
from fitline.solver.linear.covariance import Correlated, Independent
from fitline.solver.linear.degree import HIGHEST_AUTOMATIC_DEGREE, choose_degree
from fitline.solver.linear.inference import StandardErrors, infer, row_influence
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.solution import Solution
from fitline.stored import known, or_nan


class LeastSquares(LinearMethod):
    takes_covariance = True

    loss: Literal["squared"] = Field(default="squared", description="linear: squared by default.")
    level: Level = DEFAULT_LEVEL
    standard_errors: StandardErrors = Field(
        default="classical",
        description="linear: classical (the default), hc3 for unequal variances, or hac "
        "(Newey-West) for errors that are also correlated.",
    )

    def cost(self, training: Training, needs: Needs) -> float:
        seconds = sum(solve_cost(training, degree) for degree in self._degrees(training))
        if training.covariance is None:
            return seconds
        if training.weights is not None or self.standard_errors != "classical":
            option = "standard_errors" if training.weights is None else "weights"
            raise InvalidInputError(
                f"{option} does not apply to a fit with covariance, which holds the variances. "
                "Leave it out.",
                f"/{option}",
            )
        return seconds + len(training.y) ** 2 * (2e-7 + len(training.y) * 5e-11)

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design, solution, selection = self._solve(training)
        covariance_root, metrics = infer(solution, self.standard_errors)
        curve, residuals = solution.curve(solution.coefficients), solution.residuals
        report = linear_report(
            training, design, curve, residuals, covariance_root, self.level, solution.is_exact
        )
        report.metrics = metrics | report.metrics
        if selection:
            report.fields["selection"] = selection
        if exact := exactness_notice(training, solution):
            report.notices += exact
        elif training.covariance is None and self.standard_errors != "hac":
            report.notices += drift_notice(training, residuals)
        if needs.diagnostics:
            report.rows |= row_influence(solution)
        sigma, df = or_nan(known(metrics["residual_std"])), solution.df_residual
        return FittedCurve(self, design, sigma, df, curve, covariance_root), report

    def _degrees(self, training: Training) -> list[int]:
        if self.degree != "auto":
            return [self.given_degree()]
        count, degrees = training.design.count_terms, [1]
        most = min(len(training.y) - 1, training.limits.max_terms)
        while degrees[-1] < HIGHEST_AUTOMATIC_DEGREE:
            if not count(degrees[-1]) < count(degrees[-1] + 1) <= most:
                break
            degrees.append(degrees[-1] + 1)
        return degrees

    def _solve(self, training: Training) -> tuple[Design, Solution, Selection | None]:
        covariance, degrees = training.covariance, self._degrees(training)
        errors = Independent(training.weights) if covariance is None else Correlated(covariance)
        designs = [training.design.of_degree(degree) for degree in degrees]

        def solve(design: Design) -> Solution:
            return least_squares(training.x, training.y, design.terms, errors, with_leverage=True)

        with naming_dependent_terms(designs[0]):
            if self.degree != "auto":
                return designs[0], solve(designs[0]), None
            choice = choose_degree(map(solve, designs))
        design, tried = designs[choice.degree - 1], np.array(degrees[: len(choice.loo_mse)])
        return design, solve(design), {"candidates": tried, "loo_mse": choice.loo_mse}
