"""A local regression made ready to answer queries."""

from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.problem import Kernel, LocalProblem, check_solvable
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Wanted


@dataclass(frozen=True)
class Estimates:
    values: Floats  # (m,) NaN where the local fit is numerically singular
    slopes: Floats | None  # (m, d) the local polynomial's gradient
    variance: Floats | None  # (m,) Σ l² / weight: the standard error is sigma × its root
    thin: Mask  # (m,) far from every row, or from enough of its own level


class Smoother:
    """Precomputes what queries share. Immutable in effect, so threads may share it."""

    def __init__(self, problem: LocalProblem, kernel: Kernel, robustness: Floats | None = None):
        check_solvable(problem, kernel)
        self.problem = problem
        self.kernel = kernel
        self.robustness = robustness
        self.is_prepared = False
        largest = 1.0 if problem.variances is None else float(problem.variances.max())
        # Here and at the other entry points: overflow and 0/0 are met on purpose, and end as NaN.
        with np.errstate(all="ignore"):
            self.merged = MergedRows.of(problem, robustness)
            self.fitter = fitters_for(self.merged)(kernel)
        self._variance_unit = self.merged.weight_unit / largest

    @property
    def nbytes(self) -> int:
        """The memory held, with the problem's arrays and the tables built on first use."""
        given = (self.problem.x, self.problem.y, self.problem.weights, self.robustness)
        own = self.merged.nbytes + self.fitter.nbytes
        return own + sum(part.nbytes for part in given if part is not None)

    @np.errstate(all="ignore")
    def prepare(self) -> None:
        """For a model that is kept: even its first lone query will not pass over the rows."""
        self.fitter.prepare()
        self.is_prepared = True

    @np.errstate(all="ignore")
    def evaluate(self, query: Floats, *, slopes: bool = False, variance: bool = False) -> Estimates:
        """The local fit at each row of `query`, of shape (m, d)."""
        merged, wanted = self.merged, Wanted(slopes, variance)
        may_be_rows = len(query) == len(merged.y) and not self.fitter.has_levels
        if may_be_rows and np.array_equal(query, self.problem.x):  # already sorted
            fits = self.fitter.fit(merged.sites.x, wanted).take(merged.site_of_row)
            thin = np.zeros(len(query), np.bool_)
        else:
            fits, thin = self.fitter.fit_anywhere(query, wanted)
        return Estimates(
            values=fits.values * merged.y_unit + merged.y_centre,
            slopes=None if fits.slopes is None else (fits.slopes.T * merged.y_unit).copy(),
            variance=None if fits.variance is None else fits.variance / self._variance_unit,
            thin=thin,
        )
