"""Least absolute deviations: the conditional median."""

import math
from functools import partial
from typing import Literal

import numpy as np

from fitline.design.training import Training
from fitline.methods.base import Needs
from fitline.methods.linear import (
    FittedCurve,
    IterativeMethod,
)
from fitline.methods.linear_report import exactness_notice, linear_report
from fitline.methods.report import Report
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.inference import at_unit_weight, error_sizes
from fitline.solver.noise import Noise


class Absolute(IterativeMethod):
    why_no_interval = 'not valid for loss "absolute"'

    loss: Literal["absolute"] = "absolute"

    @property
    def in_words(self) -> str:
        return "absolute loss"

    def fit(self, training: Training, needs: Needs) -> tuple[FittedCurve, Report]:
        return fit_quantile(self, training, 0.5, "sum_abs_residuals", 2)


def fit_quantile(
    method: IterativeMethod, training: Training, quantile: float, metric: str, factor: float = 1
) -> tuple[FittedCurve, Report]:
    """The sum of the losses, times `factor`, is reported as `metric`."""
    design, start, best = method.optimise(training, partial(least_absolute, quantile=quantile))
    curve, whitened = start.curve(best.coefficients), start.problem.errors.whiten(best.residuals)
    report = linear_report(training, design, curve, best.residuals)
    losses = np.maximum(quantile * whitened, (quantile - 1) * whitened)
    report.metrics |= error_sizes(start, best.residuals)
    report.metrics[metric] = at_unit_weight(start, factor * losses.sum())
    report.notices += exactness_notice(training, start)
    return FittedCurve(method, design, Noise.even(math.nan, start.df_residual), curve, None), report
