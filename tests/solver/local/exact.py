"""Local regression straight from its definition, in as many digits as the weights call for."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import mpmath
import numpy as np
from mpmath import mpf

from fitline.solver.local import Gaussian


class Exact(NamedTuple):
    value: float
    slopes: np.ndarray
    shares: np.ndarray  # of each row's y in the value


def exact_fit(problem, kernel, query, robustness=None, without=(), digits=120):
    """The fit at one point, or None if it is singular. The rows `without` get no weight."""
    with mpmath.workdps(digits):
        rows = [[mpf(v) for v in row] for row in problem.x.tolist()]
        point = [mpf(v) for v in query.tolist()]
        weights = kernel_weights(problem, kernel, rows, point)
        for factors in (problem.weights, robustness):
            if factors is not None:
                weights = [w * f for w, f in zip(weights, factors.tolist(), strict=True)]
        for row in without:
            weights[row] = mpf(0)
        return weighted_fit(problem, rows, point, weights)


def kernel_weights(problem, kernel, rows, point):
    units = kernel.k if isinstance(kernel, Gaussian) else divisors(problem.x)
    squares = [
        sum(((a - b) / unit) ** 2 for a, b, unit in zip(row, point, units, strict=True))
        for row in rows
    ]
    if isinstance(kernel, Gaussian):
        least = min(squares)
        return [mpmath.exp((least - square) / 2) for square in squares]
    rank = min(len(rows), math.floor(len(rows) * kernel.span + 1e-5))
    limit = sorted(squares)[rank - 1] * max(kernel.span, 1)
    return [(1 - mpmath.sqrt(s / limit) ** 3) ** 3 if s < limit else mpf(0) for s in squares]


def divisors(x):
    if x.shape[1] == 1:
        return [1.0]
    trim = math.ceil(len(x) / 10)
    return (np.sort(x, axis=0) - x[0])[trim:-trim].std(axis=0, ddof=1).tolist()


def weighted_fit(problem, rows, point, weights):
    columns = range(len(point))
    orders = range(0 if problem.intercept else 1, problem.degree + 1)
    monomials = [m for order in orders for m in combinations_with_replacement(columns, order)]
    origin = rows[weights.index(max(weights))] if problem.intercept else [0] * len(point)

    def terms(row):
        return [mpmath.fprod(row[c] - origin[c] for c in monomial) for monomial in monomials]

    design = list(zip(*map(terms, rows), strict=True))
    weighted = [[w * v for w, v in zip(weights, column, strict=True)] for column in design]
    gram = [[mpmath.fdot(a, b) for b in design] for a in weighted]
    scales = [mpmath.sqrt(gram[i][i]) for i in range(len(gram))]
    if not all(scales):
        return None
    unscale = mpmath.diag([1 / scale for scale in scales])
    scaled = unscale * mpmath.matrix(gram) * unscale
    if mpmath.det(scaled) < mpf(10) ** (30 - mpmath.mp.dps):
        return None
    inverse = unscale * mpmath.inverse(scaled) * unscale
    coefficients = inverse * mpmath.matrix([mpmath.fdot(a, problem.y.tolist()) for a in weighted])

    def polynomial(at):
        return mpmath.fdot(coefficients, terms(at))

    def slope(column):  # a central difference is exact up to degree 2
        ahead, behind = ([v + s * (c == column) for c, v in enumerate(point)] for s in (1, -1))
        return (polynomial(ahead) - polynomial(behind)) / 2

    influence = list(inverse * mpmath.matrix(terms(point)))
    shares = [mpmath.fdot(influence, row) for row in zip(*weighted, strict=True)]
    slopes = np.array([float(slope(column)) for column in columns])
    return Exact(float(polynomial(point)), slopes, np.array(shares, float))


def allowed_error(problem, value):
    """The promise: 1e-9 of the larger of sd(y) and the distance from mean(y), beyond rounding."""
    y = problem.y
    return 1e-9 * np.maximum(y.std(), np.abs(value - y.mean())) + 2 * np.spacing(np.abs(value))


def exact_variance(problem, fit):
    return np.sum(fit.shares**2 / (1 if problem.weights is None else problem.weights))
