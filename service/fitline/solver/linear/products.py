"""Products of a block of rows, in the shapes that BLAS is quickest at.

For a few terms, its kernels for small matrices beat its general ones, so the rows go to it as a
stack of short runs. That also keeps the sums short, and so their rounding small.
"""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.blocks import RUN
from fitline.threads import has_small_kernels

_VERY_FEW_TERMS, _WORTH_SYMMETRY, _FEW_TERMS, PANEL = 5, 8, 24, 96


def squared(block: Floats) -> Floats:
    """block @ block.T, for a block (k, m)."""
    if not _is_in_runs(*block.shape):
        return np.asarray(block.dot(block.T))
    runs, square = block.reshape(len(block), -1, RUN), np.empty((len(block),) * 2)
    if len(block) <= _VERY_FEW_TERMS:
        for at, own in enumerate(runs):
            square[at, at:] = square[at:, at] = np.vecdot(own, runs[at:]).sum(axis=1)
        return square
    runs = runs.swapaxes(0, 1)
    if len(block) >= _WORTH_SYMMETRY and not has_small_kernels():
        return np.asarray((runs @ runs.mT).sum(axis=0))
    # Without its last row, the product is not seen to be symmetric, and so gets such a kernel.
    square[:-1] = (runs[:, :-1] @ runs.mT).sum(axis=0)
    square[-1, :-1], square[-1, -1] = square[:-1, -1], block[-1].dot(block[-1])
    return square


def row_squares(matrix: Floats) -> Floats:
    is_long = len(matrix) > PANEL  # where einsum's setting up is repaid, in either layout
    return np.asarray(
        np.einsum("ij,ij->i", matrix, matrix) if is_long else np.vecdot(matrix, matrix)
    )


def times_values(block: Floats, values: Floats) -> Floats:
    """block @ values, for a long block (k, m)."""
    end = len(values) // RUN * RUN
    runs = np.vecdot(block[:, :end].reshape(len(block), -1, RUN), values[:end].reshape(-1, RUN))
    return np.asarray(np.ascontiguousarray(runs).sum(axis=1) + block[:, end:] @ values[end:])


def times_triangle(block: Floats, triangle: Floats, product: Floats) -> Floats:
    """For a block (m, k). SciPy's triangular product would keep Python's lock."""
    if _is_in_runs(*block.T.shape):
        shape = -1, RUN, len(triangle)
        np.matmul(block.reshape(shape), triangle, out=product.reshape(shape))
        return product
    for start in range(0, len(triangle), PANEL):  # which skips most zeros
        stop = start + PANEL
        np.matmul(block[:, :stop], triangle[:stop, start:stop], out=product[:, start:stop])
    return product


def times_triangles(left: Floats, right: Floats) -> Floats:
    """Of two upper ones."""
    product = np.zeros_like(left)
    for start in range(0, len(left), PANEL):
        rows, rest = slice(start, start + PANEL), slice(start, None)
        times_triangle(left[rows, rest], right[rest, rest], product[rows, rest])
    return product


def _is_in_runs(n_terms: int, n_rows: int) -> bool:
    return 1 < n_terms <= _FEW_TERMS and n_rows > RUN and not n_rows % RUN
