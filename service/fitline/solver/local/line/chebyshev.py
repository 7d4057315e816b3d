"""Interpolation on [-1, 1] at Chebyshev nodes."""

import numpy as np

from fitline.solver.arrays import Floats

ORDER = 16
_ANGLES = np.pi * (np.arange(ORDER) + 0.5) / ORDER
NODES: Floats = np.cos(_ANGLES)


def polynomials(points: Floats) -> Floats:
    """T₀ to T₁₅ at the points, along a new first axis."""
    if points.shape == (1,):  # on floats, the same steps take a tenth of the time
        series = [1.0, point := points.item()]
        for _ in range(2, ORDER):
            series.append(2 * point * series[-1] - series[-2])
        return np.array(series)[:, None]
    values = np.empty((ORDER, *points.shape))
    values[0], values[1] = 1, points
    twice = 2 * points
    for degree in range(2, ORDER):
        np.multiply(twice, values[degree - 1], out=values[degree])
        values[degree] -= values[degree - 2]
    return values


# Takes values at the nodes to coefficients. By inversion, as the cosine formula is less exact
# for nodes that are rounded.
TO_COEFFICIENTS: Floats = np.linalg.inv(polynomials(NODES).T).astype(np.float64)
