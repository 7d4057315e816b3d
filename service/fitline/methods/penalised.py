"""What the methods share that shrink coefficients."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.powers import design_of_degree
from fitline.design.training import Training
from fitline.errors import InvalidInputError
from fitline.fields import Positive, expecting
from fitline.methods.base import Needs, Tuning
from fitline.methods.linear import FittedCurve, LinearMethod, count_terms
from fitline.methods.linear_report import linear_report
from fitline.methods.report import Report, constant_y_notice, is_constant
from fitline.solver.arrays import scaled
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.lasso import FOLDS
from fitline.solver.linear.penalised import Margins, Penalised, Standardised, residual_sums
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.summing import sweeper
from fitline.solver.noise import Noise
from fitline.text import number


class PenalisedMethod(LinearMethod):
    why_no_interval = "not valid under a penalty, which biases the fit"
    stored_options = ("alpha",)
    alpha_has_units_of_y: ClassVar[bool]

    loss: Literal["squared"] = "squared"
    alpha: Annotated[Literal["auto"] | Positive, expecting('"auto" or a number above 0')] = Field(
        default="auto",
        description='The strength of the penalty, on standardised terms; "auto" by default.',
    )

    @abstractmethod
    def solve(
        self, training: Training, terms: Standardised, alpha: float | None
    ) -> tuple[Margins, Penalised]: ...

    @property
    def in_words(self) -> str:
        alpha = "" if self.alpha == "auto" else f", alpha = {number(self.alpha)}"
        return f"{self.selectors()['penalty']}{alpha}"

    def tuning(self, design: Design) -> Tuning:
        return Tuning("alpha", None)

    def cost(self, training: Training, needs: Needs) -> float:
        n_rows, n_terms = training.n_rows, count_terms(training, self.given_degree())
        training.limits.check("max_terms", n_terms, "The number of terms")
        if not training.design.reports_intercept:
            raise InvalidInputError(
                "A penalty needs an intercept, which it leaves free.", "/fit_intercept"
            )
        if n_rows < (fewest := FOLDS if self.alpha == "auto" else 2):
            raise InvalidInputError(
                f"Too few rows: x has {n_rows} usable row(s), and this fit needs {fewest}.", "/x"
            )
        return (
            2e-3 + n_terms * 1e-3 + n_terms**3 * 5e-9 + n_rows * n_terms * (2e-8 + n_terms * 1e-10)
        )

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design = replace(design_of_degree(training, self.given_degree()), absorbed=())
        y, noise = training.y, Independent(training.weights)
        terms = Standardised.of(
            LinearProblem.of(
                training.coded, y, design.terms, noise, training.x_ranges, training.pieces
            )
        )
        exponent = terms.problem.y_exponent
        unit = exponent * self.alpha_has_units_of_y
        whole, found = self.solve(
            training, terms, None if self.alpha == "auto" else np.ldexp(self.alpha, -unit)
        )
        alpha = float(np.ldexp(found.alpha, unit)) if self.alpha == "auto" else self.alpha
        curve = terms.curve(whole, found.slopes)
        residuals = y - scaled(sweeper(terms.problem).times(curve.coefficients.hi), exponent)
        report = linear_report(training, design, curve, scaled(residuals, -exponent))
        report.fields["alpha"] = alpha
        if found.candidates is not None and found.errors is not None:
            candidates, errors = (
                np.ldexp(found.candidates, unit),
                np.ldexp(found.errors, 2 * exponent),
            )
            report.fields["selection"] = {"candidates": candidates, "loo_mse": errors}
        weight, *sums = terms.total(partial(residual_sums, curve.coefficients.hi))
        mean, of_y, squares, sizes = np.array(sums) / weight
        report.metrics = {
            "r_squared": math.nan if is_constant(y) else float(1 - squares / (of_y - mean**2)),
            "rmse": float(np.ldexp(np.sqrt(squares), exponent)),
            "mae": float(np.ldexp(sizes, exponent)),
            "df_model": found.df_model,
        }
        report.notices += constant_y_notice() if is_constant(y) else []
        settled = self.model_copy(update={"alpha": alpha})
        return FittedCurve(settled, design, Noise.even(math.nan, math.nan), curve, None), report
