"""Local regression straight from its definition, in as many digits as the weights call for."""

import math
from dataclasses import replace
from functools import lru_cache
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
        x = tuple(map(tuple, problem.x.tolist()))
        rows, point, weights = weigh(x, kernel, tuple(query.tolist()), digits)
        for factors in (problem.weights, robustness):
            if factors is not None:
                weights = [w * f for w, f in zip(weights, factors.tolist(), strict=True)]
        used = [row for row, weight in enumerate(weights) if weight and row not in without]
        if not used:
            return None
        some = replace(problem, y=problem.y[used])
        fit = weighted_fit(some, [rows[i] for i in used], point, [weights[i] for i in used])
        return fit and fit._replace(shares=np.bincount(used, fit.shares, len(rows)))


@lru_cache(maxsize=32)  # tests of each degree ask for the same weights
def weigh(x, kernel, query, digits):
    rows, point = [[mpf(v) for v in row] for row in x], [mpf(v) for v in query]
    units = kernel.k if isinstance(kernel, Gaussian) else divisors(np.array(x))
    return rows, point, kernel_weights(kernel, units, rows, point)


def kernel_weights(kernel, units, rows, point):
    squares = [
        sum(((a - b) / unit) ** 2 for a, b, unit in zip(row, point, units, strict=True))
        for row in rows
    ]
    if isinstance(kernel, Gaussian):
        least, nearest = min(squares), sorted(squares)[: kernel.neighbours]
        stretch = max([1, *(square / 4 for square in nearest)])
        return [mpmath.exp((least - square) / stretch / 2) for square in squares]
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


def assert_exact(smoother, query, estimates, digits=120, with_slopes=True):
    """Compare wherever `digits` are enough for the definition, and say at how many queries."""
    problem, compared = smoother.problem, 0
    weights = 1 if problem.weights is None else problem.weights
    slope_unit = problem.y.std() / problem.x.std(axis=0)
    for row, point in enumerate(query):
        fit = exact_fit(problem, smoother.kernel, point, smoother.robustness, digits=digits)
        if fit is None:
            continue
        compared += 1
        assert abs(estimates.values[row] - fit.value) <= allowed_error(problem, fit.value)
        assert abs(estimates.variance[row] / np.sum(fit.shares**2 / weights) - 1) <= 1e-8
        if not with_slopes:
            continue
        slope_errors = np.abs(estimates.slopes[row] - fit.slopes)
        assert (slope_errors <= 1e-8 * np.maximum(slope_unit, np.abs(fit.slopes))).all()
    return compared


def plain_fits(problem, kernel, query):
    """Values and variances in one predictor by a pass for each query: for large, tame data."""
    x, values, variances = problem.x[:, 0], [], []
    for point in query[:, 0]:
        distances = np.abs(x - point)
        if isinstance(kernel, Gaussian):
            weights = np.exp((distances.min() ** 2 - distances**2) / (2 * kernel.k[0] ** 2))
        else:
            radius = np.sort(distances)[int(len(x) * kernel.span) - 1]
            weights = np.maximum(1 - (distances / radius) ** 3, 0) ** 3
        centre, roots = np.average(x, weights=weights), np.sqrt(weights)
        q, r = np.linalg.qr(np.vander(x - centre, problem.degree + 1, True) * roots[:, None])
        shares = q @ np.linalg.solve(r.T, (point - centre) ** np.arange(len(r))) * roots
        values.append(shares @ problem.y)
        variances.append(shares @ shares)
    return np.array(values), np.array(variances)
