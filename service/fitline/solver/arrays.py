"""Names for the array types that cross module borders."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
PerFit = Any  # a number, or for a stack of fits, an array with one for each


def any_in_row(mask: Mask) -> Mask:
    """Most masks are empty, and counting is many times quicker than reducing."""
    if not np.count_nonzero(mask):
        return np.zeros(len(mask), bool)
    return reduce(np.logical_or, mask.T) if mask.shape[1] < 8 else np.asarray(mask.any(axis=1))


def as_one_array(columns: Sequence[Floats]) -> Floats | None:
    """A view (n, k), if they follow one another in one array, as those of a frame often are."""
    first, *others = columns
    if not all(c.flags.c_contiguous and c.dtype == np.float64 for c in columns):
        return None
    if not others:
        return first[:, None]
    if first.base is None or any(column.base is not first.base for column in others):
        return None
    if any(after.ctypes.data - c.ctypes.data != c.nbytes for c, after in pairwise(columns)):
        return None
    return as_strided(first, (len(first), len(columns)), (8, first.nbytes), writeable=False)


def scaled(values: Floats, exponent: int) -> Floats:
    """Times 2^exponent. Without AVX-512, `np.ldexp` takes fifteen times as long as a product."""
    return values * 2.0**exponent if -1022 <= exponent <= 1023 else np.ldexp(values, exponent)
