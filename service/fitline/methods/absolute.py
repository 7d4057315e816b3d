"""Least absolute deviations: the conditional median."""

import math
from typing import Literal

import numpy as np

from fitline.design.powers import design_of_degree
from fitline.design.training import Training
from fitline.methods.base import Needs
from fitline.methods.linear import FittedCurve, LinearMethod, iteration_cost, naming_dependent_terms
from fitline.methods.linear_report import exactness_notice, linear_report
from fitline.methods.report import Report
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.inference import at_unit_weight, error_sizes
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.noise import Noise


class Absolute(LinearMethod):
    in_words = "absolute loss"
    why_no_interval = 'not valid for loss "absolute"'

    loss: Literal["absolute"] = "absolute"

    def cost(self, training: Training, needs: Needs) -> float:
        return iteration_cost(training, self.given_degree())

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design = design_of_degree(training, self.given_degree())
        with naming_dependent_terms(design):
            start, best = fit_resistant(
                least_absolute, training.x, training.y, design.terms, training.weights
            )
        curve, whitened = (
            start.curve(best.coefficients),
            start.problem.errors.whiten(best.residuals),
        )
        report = linear_report(training, design, curve, best.residuals)
        report.metrics |= error_sizes(start, best.residuals)
        report.metrics["sum_abs_residuals"] = at_unit_weight(start, np.abs(whitened).sum())
        report.notices += exactness_notice(training, start)
        return FittedCurve(
            self, design, Noise.even(math.nan, start.df_residual), curve, None
        ), report
