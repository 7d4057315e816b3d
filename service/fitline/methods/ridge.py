"""Ridge: it shrinks every coefficient, and steadies those of related columns."""

from typing import Literal

from pydantic import Field

from fitline.design.training import Training
from fitline.methods.penalised import PenalisedMethod
from fitline.solver.linear.penalised import Margins, Penalised, Standardised
from fitline.solver.linear.ridge import ridge


class Ridge(PenalisedMethod):
    alpha_has_units_of_y = False
    takes_pieces = True

    penalty: Literal["ridge"] = Field(
        default="ridge", description="linear: ridge or lasso; none by default."
    )

    def solve(
        self, training: Training, terms: Standardised, alpha: float | None
    ) -> tuple[Margins, Penalised]:
        return ridge(terms, alpha)
