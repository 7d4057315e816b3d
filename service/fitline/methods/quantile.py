"""Quantile regression: the curve that has a given share of the rows beneath it."""

from typing import Annotated, Literal

from pydantic import Field

from fitline.design.training import Training
from fitline.fields import expecting
from fitline.methods.absolute import fit_quantile
from fitline.methods.base import Needs
from fitline.methods.linear import FittedCurve, IterativeMethod
from fitline.methods.report import Report
from fitline.notices import notice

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
        fitted, report = fit_quantile(self, training, self.quantile, "sum_quantile_loss")
        report.fields["quantile"] = self.quantile
        n_beyond = min(self.quantile, 1 - self.quantile) * training.n_rows
        if n_beyond < _FEWEST_BEYOND * len(fitted.design.terms):
            report.notices += notice(
                "thin_support",
                "So few rows lie beyond this quantile that the curve rests on the outermost ones, "
                "and is likely to fall short of it. Fit more rows, or a quantile nearer to 0.5.",
            )
        return fitted, report
