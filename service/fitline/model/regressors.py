"""The two kinds of fitted function, behind one interface."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.errors import InvalidInputError
from fitline.model.budget import Budget
from fitline.solver.arrays import Floats, Mask
from fitline.solver.double_double import Wide
from fitline.solver.linear.curve import Curve
from fitline.solver.local import Smoother

LARGEST_LOCAL_VALUE = 1e300  # beyond it, the difference of two values may overflow


class Evaluation(NamedTuple):
    values: Floats
    std_error: Floats | None = None
    slopes: Floats | None = None
    thin: Mask | None = None
    singular: Mask | bool = False  # any other value that is not finite has overflowed


@dataclass(frozen=True)
class LinearRegressor:
    curve: Curve
    loss: str
    root: Wide | None  # of the coefficients' covariance
    sigma: float  # of a reading of weight 1; NaN if unknown
    df_residual: float

    @property
    def has_intervals(self) -> bool:
        return self.loss == "squared"

    @property
    def nbytes(self) -> int:
        return 16 * len(self.curve.basis.terms) ** 2 + 256 * len(self.curve.basis.terms)

    def evaluate(self, x: Floats, budget: Budget, *, std_error: bool, slopes: bool) -> Evaluation:
        if slopes:
            raise InvalidInputError(
                "slopes does not apply to a linear model: its coefficients give them.", "/slopes"
            )
        n_terms = len(self.curve.basis.terms)
        flops = (len(x) + 10 * self.curve.needs_wide_sums) * n_terms * (40 + n_terms * std_error)
        budget.claim(flops * (1e-9 if self.curve.needs_wide_sums else 1e-10))
        values = self.curve.predict(x)
        if not std_error:
            return Evaluation(values)
        if not self.has_intervals:
            raise InvalidInputError(
                f'The interval is a least squares formula, not valid for loss "{self.loss}". '
                "Leave it out, or fit with the squared loss.",
                "/interval",
            )
        unknown = np.full(len(x), np.nan)
        return Evaluation(values, self.curve.std_error(self.root, x) if self.root else unknown)


@dataclass(frozen=True)
class LocalRegressor:
    smoother: Smoother
    sigma: float
    df_residual: float

    @property
    def nbytes(self) -> int:
        return self.smoother.nbytes

    def evaluate(self, x: Floats, budget: Budget, *, std_error: bool, slopes: bool) -> Evaluation:
        problem = self.smoother.problem
        budget.claim_local(
            len(problem.y), len(x) * (1 + std_error), x.shape[1], problem.degree, problem.intercept
        )
        found = self.smoother.evaluate(x, slopes=slopes, variance=std_error)
        errors = None if found.variance is None else self.sigma * np.sqrt(found.variance)
        return Evaluation(found.values, errors, found.slopes, found.thin, np.isnan(found.values))


Regressor = LinearRegressor | LocalRegressor
