"""The lasso: it shrinks coefficients, and sets those that help least to 0."""

from typing import Literal

from fitline.design.row_order import comes_sorted
from fitline.design.training import Training
from fitline.methods.penalised import PenalisedMethod
from fitline.solver.linear.lasso import lasso
from fitline.solver.linear.penalised import Margins, Penalised, Standardised


class Lasso(PenalisedMethod):
    alpha_has_units_of_y = True

    penalty: Literal["lasso"] = "lasso"

    def solve(
        self, training: Training, terms: Standardised, alpha: float | None
    ) -> tuple[Margins, Penalised]:
        return lasso(terms, alpha, is_sorted=comes_sorted(training))
