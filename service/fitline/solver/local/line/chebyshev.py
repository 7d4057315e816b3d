"""Interpolation on [-1, 1] at Chebyshev nodes."""

import numpy as np

from fitline.solver.arrays import Floats

ORDER = 16
_ANGLES = np.pi * (np.arange(ORDER) + 0.5) / ORDER
NODES: Floats = np.cos(_ANGLES)


def polynomials(points: Floats, factor: Floats | float = 1.0) -> Floats:
    """T₀ to T₁₅ at the points, times a factor, along a new first axis."""
    first = points * factor
    values = np.empty((ORDER, *first.shape))
    values[0], values[1] = factor, first
    twice = 2 * points
    for degree in range(2, ORDER):
        np.multiply(twice, values[degree - 1], out=values[degree])
        values[degree] -= values[degree - 2]
    return values


# Takes values at the nodes to coefficients. By inversion, as the cosine formula is less exact
# for nodes that are rounded.
TO_COEFFICIENTS: Floats = np.linalg.inv(polynomials(NODES).T).astype(np.float64)
