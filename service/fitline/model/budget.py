"""What a piece of work may cost, claimed before the work is done."""

import math
from dataclasses import dataclass

from fitline.limits import Limits
from fitline.solver import local


class OverBudgetError(Exception):
    """No refusal: the caller should run the work again where it can take this long."""

    def __init__(self, seconds: float):
        super().__init__(seconds)
        self.seconds = seconds


@dataclass(frozen=True)
class Budget:
    """Times are rough guesses for one core. They choose where work runs, never whether."""

    limits: Limits
    seconds: float = math.inf

    def claim(self, seconds: float) -> None:
        if seconds > self.seconds:
            raise OverBudgetError(seconds)

    def claim_local(
        self, n_rows: int, n_queries: int, n_columns: int, degree: int, intercept: bool
    ) -> None:
        """Count every pass over the training rows among the queries."""
        work = local.work(n_rows, n_queries, n_columns, degree, intercept)
        self.limits.check(
            "max_local_work", work, "The work of this local fit (rows × queries × sums)"
        )
        self.claim(0.01 + n_queries * (degree + 1) * 3e-7 + work * 3e-10)
