"""Residuals with more bits than float64 would leave them, in a few passes.

With the columns and their coefficients each cut at a grid, the products of the leading parts add
up exactly, and the rest is too small for its rounding to count.
"""

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import LONG_ROW
from fitline.solver.double_double import Wide
from fitline.solver.linear.problem import LinearProblem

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


def _tiled_like(row: Floats | float, like: Floats) -> Floats:
    """A tiled row adds faster than a broadcast one, unless it is long."""
    if like.shape[1] >= LONG_ROW and like.flags.c_contiguous:
        return np.broadcast_to(row, like.shape)
    tiled = np.empty_like(like)
    tiled[:] = row
    return tiled


class SplitResiduals:
    """Of a design in which x, these `columns` of the predictors, are each a term."""

    def __init__(self, problem: LinearProblem, x: Floats, columns: Indices, coefficients: Wide):
        self._x, self._problem, basis = x, problem, problem.basis
        centre, scale = basis.centre[columns], basis.scale[columns, 0]
        self._rounder = GRID_ROUNDER / scale
        self._mover = self._rounder - centre
        slopes, rest = (part[columns + basis.has_intercept] for part in coefficients)
        leading = leading_bits(slopes)
        self._slopes, self._leading = slopes * scale, leading * scale
        self._rest = ((slopes - leading) + rest) * scale
        self._off_grid = ((self._rounder - self._mover) - centre) @ self._slopes
        self._buffers = [np.empty(0)]

    def __call__(self, rows: slice, others: Wide) -> Floats:
        """`others` is what the other terms add to the fitted values."""
        x = self._x[rows]
        if len(self._buffers[0]) != len(x):
            self._buffers = [_tiled_like(row, x) for row in (self._mover, self._rounder)]
            self._buffers += [np.empty_like(x), np.empty_like(x)]
        mover, rounder, top, end = self._buffers
        cut_columns(x, mover, rounder, top, end)
        y, fitted = self._problem.wide_y(rows), dd.two_sum(top @ self._leading, others.hi)
        small = fitted.lo - y.lo + (others.lo + self._off_grid)
        left: Floats = (y.hi - fitted.hi) - (top @ self._rest + end @ self._slopes + small)
        return left
