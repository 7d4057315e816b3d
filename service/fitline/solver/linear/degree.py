"""Choose a polynomial's degree by leave-one-out error."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.linear.factorisation import DependentTermsError
from fitline.solver.linear.inference import loo_squared_errors
from fitline.solver.linear.solution import Solution

HIGHEST_AUTOMATIC_DEGREE = 10


@dataclass(frozen=True)
class DegreeChoice:
    degree: int
    loo_mse: Floats  # for degree 1, 2, … as far as the data allow


def choose_degree(solutions: Iterator[Solution]) -> DegreeChoice:
    """Of fits of degree 1, 2, …, the lowest within a standard error of the best.

    The standard error is that of the row-by-row difference, which is free of the noise that
    all degrees share.
    """
    solution = next(solutions)
    y_exponent = solution.problem.y_exponent
    errors = [loo_squared_errors(solution, y_exponent)]
    with suppress(DependentTermsError):  # too few distinct x for a higher degree
        while not solution.is_exact and (higher := next(solutions, None)):
            solution, squared = higher, loo_squared_errors(higher, y_exponent)
            if np.isnan(squared).any():
                break
            errors.append(squared)
    means = np.array([squared.mean() for squared in errors])
    best = int(means.argmin())
    close = (lower for lower in range(best) if _is_within_noise(errors[lower] - errors[best]))
    return DegreeChoice(next(close, best) + 1, np.ldexp(means, 2 * y_exponent))


def _is_within_noise(excess: Floats) -> bool:
    return bool(excess.mean() < excess.std(ddof=1) / np.sqrt(len(excess)))
