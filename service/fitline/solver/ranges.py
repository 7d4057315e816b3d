"""The least and greatest value of each column, and whether all are finite."""

import math
from functools import reduce
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats
from fitline.solver.cores import in_parts

_BLOCK_BYTES = 2**19
_T = TypeVar("_T", np.float64, np.uint8)


def column_ranges(x: NDArray[_T]) -> tuple[NDArray[_T], NDArray[_T]]:
    """For x (n, d). A column with a NaN has NaN for both."""
    lows, highs = zip(*in_parts(lambda rows: _ranges(x[rows]), *x.shape), strict=True)
    return reduce(np.minimum, lows), reduce(np.maximum, highs)


def _ranges(x: NDArray[_T]) -> tuple[NDArray[_T], NDArray[_T]]:
    n_rows, n_columns = x.shape
    fold = 64
    if not x.flags.c_contiguous or n_rows < fold * 16 or not n_columns:
        return x.min(axis=0), x.max(axis=0)
    # NumPy reduces long rows ten times faster than short ones, so lay rows side by side.
    folded = x[: n_rows - n_rows % fold].reshape(-1, fold * n_columns)
    step = max(_BLOCK_BYTES // folded[0].nbytes, 16)
    lows, highs = x[-fold:].ravel().copy(), x[-fold:].ravel().copy()
    for start in range(0, len(folded), step):
        np.minimum(lows, folded[start : start + step].min(axis=0), out=lows)
        np.maximum(highs, folded[start : start + step].max(axis=0), out=highs)
    return lows.reshape(fold, -1).min(axis=0), highs.reshape(fold, -1).max(axis=0)


def all_finite(x: Floats) -> bool:
    if x.nbytes < _BLOCK_BYTES:
        return _is_finite(x)
    x = x.T if x.flags.f_contiguous else x
    return all(in_parts(lambda rows: _is_finite(x[rows]), len(x), x.size // len(x)))


def _is_finite(x: Floats) -> bool:
    """A sum of squares reads each value once, and writes nothing."""
    is_plainly = x.flags.c_contiguous and math.isfinite(np.vdot(x, x))
    return is_plainly or bool(np.isfinite(x).all())
