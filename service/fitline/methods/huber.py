"""Huber's loss: squared for small residuals, absolute for large ones."""

import math
from typing import Literal

from fitline.design.training import Training
from fitline.fields import DEFAULT_LEVEL, Level
from fitline.methods.base import Needs
from fitline.methods.linear import (
    FittedCurve,
    IterativeMethod,
)
from fitline.methods.linear_report import (
    Inference,
    exactness_notice,
    linear_report,
    passes_through,
    runs_notice,
)
from fitline.methods.report import Report
from fitline.solver.linear.huber import huber
from fitline.solver.linear.inference import at_unit_weight, error_sizes
from fitline.solver.noise import Noise


class Huber(IterativeMethod):
    why_no_interval = 'not valid for loss "huber"'

    loss: Literal["huber"] = "huber"
    level: Level = DEFAULT_LEVEL

    @property
    def in_words(self) -> str:
        return "Huber loss"

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design, start, best = self.optimise(training, huber)
        curve, covariance_root = start.curve(best.coefficients), best.covariance_root
        report = linear_report(
            training, design, curve, best.residuals, Inference(covariance_root, self.level)
        )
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
