"""The least and greatest value of each column, and whether all are finite."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Mask, any_in_row
from fitline.solver.cores import in_parts

_BLOCK_BYTES, _FOLD = 2**20, 64
_T = TypeVar("_T", np.float64, np.uint8)


def column_ranges(x: NDArray[_T]) -> tuple[NDArray[_T], NDArray[_T]]:
    """For x (n, d). A column with a NaN has NaN for both."""
    return _joined(in_parts(lambda rows: _ranges(x[rows]), *x.shape))


def _joined(parts: Iterable[tuple[NDArray[_T], NDArray[_T]]]) -> tuple[NDArray[_T], NDArray[_T]]:
    lows, highs = zip(*parts, strict=True)
    return reduce(np.minimum, lows), reduce(np.maximum, highs)


def _ranges(x: NDArray[_T]) -> tuple[NDArray[_T], NDArray[_T]]:
    n_rows, n_columns = x.shape
    if n_rows < _FOLD * 16 or not n_columns:
        return x.min(axis=0), x.max(axis=0)
    if n_columns > 1 and x.strides[0] > x.strides[1] and not x.flags.c_contiguous:
        blocks = np.array_split(x, min(x.nbytes // _BLOCK_BYTES + 1, n_rows))
        return _joined(_ranges(block.copy()) for block in blocks)
    # NumPy reduces long rows ten times faster than short ones, so lay rows side by side.
    fold = _FOLD if x.flags.c_contiguous and n_columns > 1 else 1
    folded = x[: n_rows - n_rows % fold].reshape(-1, fold * n_columns)
    step = max(_BLOCK_BYTES // folded[0].nbytes, 16 * _FOLD // fold)
    least, most = x[-fold:].flatten(), x[-fold:].flatten()
    for start in range(0, len(folded), step):
        np.minimum(least, folded[start : start + step].min(axis=0), out=least)
        np.maximum(most, folded[start : start + step].max(axis=0), out=most)
    return least.reshape(fold, -1).min(axis=0), most.reshape(fold, -1).max(axis=0)


def finite_ranges(x: Floats) -> Floats | None:
    """(2, d): as `column_ranges`, or None unless x has values, and all are finite."""
    return ranges if x.size and np.isfinite(ranges := np.array(column_ranges(x))).all() else None


def rows_beyond(x: Floats, lows: Floats, highs: Floats) -> Mask | None:
    """None if there are none. The limits are those of each column, or of each cell."""
    if x.nbytes < _BLOCK_BYTES or lows.ndim > 1:
        beyond = (x < lows) | (x > highs)
        return any_in_row(beyond) if np.count_nonzero(beyond) else None
    found, step = np.zeros(len(x), bool), max(_BLOCK_BYTES // x[0].nbytes, 1)
    order: Literal["C", "F"] = "F" if x.strides[0] < x.strides[1] else "C"
    # Tiled limits compare faster than broadcast ones.
    least, most = (
        np.array(np.broadcast_to(own, x[:step].shape), order=order) for own in (lows, highs)
    )

    def mark(part: slice) -> None:
        for start in range(part.start, part.stop, step):
            block = x[start : min(start + step, part.stop)]
            beyond = (block < least[: len(block)]) | (block > most[: len(block)])
            cells = np.flatnonzero(beyond.ravel(order))
            found[start + (cells // x.shape[1] if order == "C" else cells % len(block))] = True

    in_parts(mark, *x.shape)
    return found if found.any() else None


def all_finite(x: Floats) -> bool:
    if x.nbytes < _BLOCK_BYTES:
        return _is_finite(x)
    x = x.T if x.flags.f_contiguous else x
    return all(in_parts(lambda rows: _is_finite(x[rows]), len(x), x.size // len(x)))


def _is_finite(x: Floats) -> bool:
    """A sum of squares reads each value once, and writes nothing."""
    is_plainly = x.flags.c_contiguous and math.isfinite(np.vdot(x, x))
    return is_plainly or bool(np.isfinite(x).all())
