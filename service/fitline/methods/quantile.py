"""Quantile regression: the curve that has a given share of the rows beneath it."""

import math
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fitline.design.training import Training
from fitline.fields import expecting
from fitline.methods.base import Needs
from fitline.methods.linear import FittedCurve, IterativeMethod
from fitline.methods.linear_report import exactness_notice, linear_report
from fitline.methods.report import Report
from fitline.notices import notice
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.inference import at_unit_weight, error_sizes
from fitline.solver.noise import Noise

_FEWEST_BEYOND = 1  # rows for each term


class Quantile(IterativeMethod):
    why_no_interval = 'not valid for loss "quantile"'
    stored_options = ("quantile",)

    loss: Literal["quantile"] = "quantile"
    quantile: Annotated[
        float, Field(ge=1e-6, le=1 - 1e-6), expecting("a number between 0 and 1, such as 0.9")
    ] = Field(
        default=0.5,
        description="quantile loss: the share of rows beneath the curve; 0.5 by default.",
    )

    @property
    def in_words(self) -> str:
        return f"quantile {self.quantile:g}"

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        design, start, best = self.optimise(
            training, partial(least_absolute, quantile=self.quantile)
        )
        curve, whitened = (
            start.curve(best.coefficients),
            start.problem.errors.whiten(best.residuals),
        )
        report = linear_report(training, design, curve, best.residuals)
        report.fields["quantile"] = self.quantile
        losses = np.maximum(self.quantile * whitened, (self.quantile - 1) * whitened)
        report.metrics |= error_sizes(start, best.residuals)
        report.metrics["sum_quantile_loss"] = at_unit_weight(start, losses.sum())
        report.notices += exactness_notice(training, start)
        if min(self.quantile, 1 - self.quantile) * len(whitened) < _FEWEST_BEYOND * len(
            design.terms
        ):
            report.notices += notice(
                "thin_support",
                "So few rows lie beyond this quantile that the curve rests on the outermost ones, "
                "and is likely to fall short of it. Fit more rows, or a quantile nearer to 0.5.",
            )
        return FittedCurve(
            self, design, Noise.even(math.nan, start.df_residual), curve, None
        ), report
