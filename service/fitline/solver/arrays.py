"""Names for the array types that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
PerFit = Any  # a number, or for a stack of fits, an array with one for each


def any_in_row(mask: Mask) -> Mask:
    """Most masks are empty, and counting is many times quicker than reducing."""
    return np.asarray(mask.any(axis=1)) if np.count_nonzero(mask) else np.zeros(len(mask), bool)
