"""A fixed sample of the rows, for the checks and pictures that need not see them all."""

import numpy as np

from fitline.solver.arrays import Indices

_SIZE = 4096
_JITTER = np.random.default_rng(0).random(_SIZE)


def sample_rows(n_rows: int, size: int = _SIZE) -> Indices:
    """Spread over all the rows, and in step with no period in them."""
    if n_rows <= size:
        return np.arange(n_rows)
    edges = np.arange(0, (size + 1) * n_rows, n_rows) // size
    return edges[:-1] + (_JITTER[:size] * (edges[1:] - edges[:-1])).astype(np.intp)
