"""What the absolute and Huber losses share: indifference to how wild an outlier is.

An instrument's overflow code, such as 9.9e37, would drown every other digit of the least
squares start. Neither loss notices such a y being pulled in, as long as it stays an outlier on
the same side. So it is pulled in, and that condition is checked afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.inference import Estimate, at_unit_weight, error_sizes
from fitline.solver.linear.solution import Solution

_REACH = 1e4  # typical distances from the median y


@dataclass(frozen=True)
class Optimum:
    """In the scaled units of the solution that it started from."""

    coefficients: Wide
    residuals: Floats
    covariance_root: Wide | None = None
    scale: float | None = None  # of the whitened residuals, for a loss that estimates one
    threshold: float = 0.0  # the whitened residual beyond which only its sign matters


def fit_resistant(
    minimise: Callable[[Solution], Optimum], solve: Callable[[Floats], Solution], y: Floats
) -> tuple[Solution, Estimate]:
    """`solve` gives the least squares start for a y. Returns that start, and the optimum."""
    middle = 2 * float(np.median(y / 2))  # halved, so that the mean of two cannot overflow
    distances = np.abs(y - middle)
    typical, reach = float(np.median(distances)) or abs(middle) or float(distances.max()), _REACH
    while True:
        tame = np.clip(y, middle - reach * typical, middle + reach * typical)
        start = solve(tame)
        optimum = minimise(start)
        whiten, pulled = start.problem.errors.whiten, tame != y
        outward = optimum.residuals * np.sign(y - tame)
        if ((whiten(outward) > optimum.threshold) & (outward > 1e-6))[pulled].all():
            break
        reach *= reach
    residuals = optimum.residuals + np.ldexp(y - tame, -start.problem.y_exponent)
    statistics = error_sizes(start, residuals)
    if optimum.scale is None:
        statistics["sum_abs_residuals"] = at_unit_weight(start, np.abs(whiten(residuals)).sum())
    else:
        statistics["scale"] = at_unit_weight(start, optimum.scale)
    return start, Estimate(
        start.curve(optimum.coefficients), optimum.covariance_root, residuals, statistics
    )
