"""What the absolute and Huber losses share: indifference to how wild an outlier is.

An instrument's overflow code, such as 9.9e37, would drown every other digit of the least
squares start. Neither loss notices such a y being pulled in, as long as it stays an outlier on
the same side. So it is pulled in, and that condition is checked afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fitline.solver.arrays import Floats, scaled
from fitline.solver.double_double import Wide
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import Term

_REACH = 1e4  # typical distances from the median y


@dataclass(frozen=True)
class Optimum:
    """In the scaled units of the solution that it started from."""

    coefficients: Wide
    residuals: Floats
    covariance_root: Wide | None = None
    scale: float = 0.0  # of the whitened residuals, for a loss that estimates one
    threshold: float = 0.0  # the whitened residual beyond which only its sign matters


def fit_resistant(
    minimise: Callable[[Solution], Optimum],
    x: Floats,
    y: Floats,
    terms: tuple[Term, ...],
    weights: Floats | None = None,
) -> tuple[Solution, Optimum]:
    """The least squares fit that `minimise` starts from, and the optimum."""
    middle = 2 * float(np.median(y / 2))  # halved, so that the mean of two cannot overflow
    distances = np.abs(y - middle)
    typical, reach = float(np.median(distances)) or abs(middle) or float(distances.max()), _REACH
    while True:
        tame = np.clip(y, middle - reach * typical, middle + reach * typical)
        start = least_squares(x, tame, terms, Independent(weights))
        optimum = minimise(start)
        whiten, pulled = start.problem.errors.whiten, tame != y
        outward = optimum.residuals * np.sign(y - tame)
        if ((whiten(outward) > optimum.threshold) & (outward > 1e-6))[pulled].all():
            break
        reach *= reach
    residuals = optimum.residuals + scaled(y - tame, -start.problem.y_exponent)
    return start, replace(optimum, residuals=residuals)
