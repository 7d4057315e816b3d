"""Rough seconds on one core for local fits, which choose where they run and what is refused."""

from typing import NamedTuple

from fitline.design.design import Design
from fitline.limits import Limits
from fitline.solver import local
from fitline.solver.local.sharper import has_parabola

_CALL, _SET_UP = 7e-4, 0.01
_CAREFUL_QUERY, _MOST_CAREFUL = 4e-5, 200  # a few queries may all lie in a gap
_SHARED_QUERY = {"gaussian": 2e-7, "tricube": 6e-7}  # for each term, where queries share their sums
_ROW_SET_UP = 3e-7
_PAIR, _LONE_PAIR = 3e-10, 3e-8  # for each sum


class LocalCost(NamedTuple):
    design: Design
    family: local.Family
    degree: int
    n_rows: int
    limits: Limits

    def set_up(self) -> float:
        return _SET_UP + self.n_rows * _ROW_SET_UP

    def queries(self, n_queries: int, n_passes: int = 0) -> float:
        """With some passes over the training rows. It refuses work that is past the limit."""
        design, n_rows = self.design, self.n_rows
        # Across the levels of a category the lattice's sums are too rough, and pairs take over.
        is_separable = self.family == "gaussian" and not design.has_indicators
        shape = design.n_predictors, self.degree, design.has_intercept, is_separable
        work = local.work(n_rows, n_queries, *shape) + n_passes * local.work(n_rows, n_rows, *shape)
        what = "The work of this local fit (each query’s sums and solve)"
        self.limits.check("max_local_work", work, what)

        shared = _SHARED_QUERY[self.family] * (self.degree + 1)
        seconds = _CALL * (1 + n_passes) + shared * (n_queries + n_passes * n_rows)
        seconds += _CAREFUL_QUERY * min(n_queries, _MOST_CAREFUL)
        if work:
            return seconds + work * _PAIR + local.work(n_rows, 1, *shape[:3]) * _LONE_PAIR
        if self.family == "tricube":  # running sums pass over the rows between the queries
            seconds += min(n_queries * _CAREFUL_QUERY, n_rows * shared)
        return seconds

    def band(self, n_queries: int) -> float:
        """What the variances and the sharper smoother add."""
        design = self.design
        is_parabola = has_parabola(design.n_predictors, self.degree, design.has_indicators)
        return self._replace(degree=2 if is_parabola else self.degree).queries(2 * n_queries)
