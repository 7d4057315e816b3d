"""Huber's loss: squared for small residuals, absolute for large ones."""

import math
from typing import Literal

from fitline.design.powers import design_of_degree
from fitline.design.training import Training
from fitline.fields import DEFAULT_LEVEL, Level
from fitline.methods.base import Needs
from fitline.methods.linear import FittedCurve, LinearMethod, iteration_cost, naming_dependent_terms
from fitline.methods.linear_report import (
    exactness_notice,
    linear_report,
    passes_through,
    runs_notice,
)
from fitline.methods.report import Report
from fitline.solver.linear.huber import huber
from fitline.solver.linear.inference import at_unit_weight, error_sizes
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.noise import Noise


class Huber(LinearMethod):
    in_words = "Huber loss"
    why_no_interval = 'not valid for loss "huber"'

    loss: Literal["huber"] = "huber"
    level: Level = DEFAULT_LEVEL

    def cost(self, training: Training, needs: Needs) -> float:
        return iteration_cost(training, self.given_degree())

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design = design_of_degree(training, self.given_degree())
        with naming_dependent_terms(design):
            start, best = fit_resistant(
                huber, training.x, training.y, design.terms, training.weights
            )
        curve, covariance_root = start.curve(best.coefficients), best.covariance_root
        report = linear_report(training, design, curve, best.residuals, covariance_root, self.level)
        report.metrics |= error_sizes(start, best.residuals)
        report.metrics["scale"] = at_unit_weight(start, best.scale)
        report.notices += exactness_notice(training, start) or (
            runs_notice(training, best.residuals)
            if covariance_root
            else passes_through("most of the points")
        )
        return FittedCurve(
            self, design, Noise.even(math.nan, start.df_residual), curve, covariance_root
        ), report
