"""`np.interp` for many values in no order, on which its binary search keeps guessing wrong."""

import numpy as np

from fitline.solver.arrays import Floats

_MANY, _CELLS = 8192, 4096


def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """An even grid says which knot comes before each value, save where a cell has one inside."""
    if len(values) < _MANY:
        return np.interp(values, knots, heights)
    with np.errstate(all="ignore"):
        density = _CELLS / (knots[-1] - knots[0])
        slopes = np.append(np.diff(heights) / np.diff(knots), 0)
    if not (0 < density < np.inf and np.isfinite(slopes).all()):
        return np.interp(values, knots, heights)
    within = values.clip(knots[0], knots[-1])
    of_knots, cells = (
        np.fmax((own - knots[0]) * density, 0).astype(np.intp) for own in (knots, within)
    )
    counts = np.bincount(of_knots)
    before = np.where(counts, -1, counts.cumsum() - 1).take(cells)
    unsure = np.flatnonzero(before < 0)
    before[unsure] = knots.searchsorted(within[unsure], side="right") - 1
    within -= knots.take(before)
    within *= slopes.take(before)
    within += heights.take(before)
    return within
