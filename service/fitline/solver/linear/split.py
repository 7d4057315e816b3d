"""Residuals with more bits than float64 would leave them, in a few passes.

With the columns and their coefficients each cut at a grid, the products of the leading parts add
up exactly, and the rest is too small for its rounding to count.
"""

import numpy as np

from fitline.solver.arrays import Floats

SPLIT_BITS = 24  # that the residuals gain
GRID_ROUNDER = 1.5 * 2.0 ** (52 - SPLIT_BITS)  # for columns that lie within ±1 once centred


def cut_columns(
    x: Floats, mover: Floats, rounder: Floats | float, top: Floats, end: Floats
) -> None:
    """With `mover` the rounder less the centre, x is the top, the end, and about that centre."""
    np.add(x, mover, out=top)
    np.subtract(x, np.subtract(top, mover, out=end), out=end)
    top -= rounder


def leading_bits(coefficients: Floats) -> Floats:
    size = np.abs(coefficients).sum(axis=-1, keepdims=True)
    rounder = np.ldexp(1.5, np.frexp(size)[1] + SPLIT_BITS + 1)
    return np.asarray((coefficients + rounder) - rounder)
