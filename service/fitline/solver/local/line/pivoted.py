"""The careful path in one predictor: least squares in a Newton basis on the heaviest points.

Each term vanishes exactly at the points that dominate the terms before it, so the normal equations
stay well conditioned however graded the weights are (Peters and Wilkinson, 1970).
"""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.local.line.tree import Points
from fitline.solver.local.solve import Fits, Wanted, dot, solve

_FARTHEST = 1e30  # in extents of the window: a point beyond has no weight, and must not overflow


def pivoted_fits(
    points: Points, kernel: Floats, query: Floats, extent: Floats, degree: int, wanted: Wanted
) -> Fits:
    """Fits from points and the kernel on them, each (m, width); `extent` is the unit of x."""
    queries = np.arange(len(query))
    weight = points.weight * kernel
    terms = np.empty((degree + 1, *weight.shape))
    at, slope = np.ones((degree + 1, len(query))), np.zeros((degree + 1, len(query)))
    terms[0] = 1
    pivot = queries, np.abs(weight).argmax(axis=1)
    level = points.level[pivot]
    for term in range(1, degree + 1):
        if term > 1:
            pivot = queries, (np.abs(weight) * np.square(terms[term - 1])).argmax(axis=1)
        steps, query_step = points.base - points.base[pivot][:, None], query - points.base[pivot]
        if points.offset is not None:
            steps += points.offset - points.offset[pivot][:, None]
            query_step -= points.offset[pivot]
        steps /= extent[:, None]
        np.multiply(terms[term - 1], steps.clip(-_FARTHEST, _FARTHEST, out=steps), out=terms[term])
        at[term] = at[term - 1] * (query_step / extent)
        slope[term] = slope[term - 1] * (query_step / extent) + at[term - 1] / extent

    weighted_y = weight * (points.level - level[:, None]) + kernel * points.excess
    gram = np.vecdot((terms * weight)[:, None], terms)
    coefficients, influence, _ = solve(gram, np.vecdot(terms, weighted_y), at)
    variance = None
    if wanted.variance:
        shares = np.einsum("tmw,tm->mw", terms, influence) * kernel
        variance = np.vecdot(shares * points.variance_weight, shares)
    slopes = dot(coefficients, slope)[None] if wanted.slopes else None
    return Fits(dot(coefficients, at) + level, dot(influence, at), slopes, variance)
