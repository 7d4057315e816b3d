"""Least squares in two passes over the rows, for large, well-posed, noisy fits of degree 1.

The first pass sums the Gram matrix of the roughly centred data. The second refines the
coefficients from the residuals, and sums their squares. Both run at the speed of BLAS, on
blocks that stay in cache and keep the caller's layout.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.linear.basis import Basis, rough_centre, row_blocks
from fitline.solver.linear.factor import Factor, factorise_gram
from fitline.solver.linear.noise import Independent
from fitline.solver.linear.problem import Problem
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import Term

_LEAST_RESIDUAL = 1e-3  # of y's spread; float64 residuals then keep 13 digits
_SAFE_SQUARES = 1e-200, 1e200


def solve_quickly(
    x: Floats, y: Floats, terms: tuple[Term, ...], noise: Independent, with_leverage: bool
) -> Solution | None:
    """None if the problem turns out to need the careful method."""
    intercept = terms[0] == ()
    centre = rough_centre(x, noise.weights) if intercept else np.zeros(x.shape[1])
    y_centre = float(rough_centre(y[:, None], noise.weights)[0]) if intercept else 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        gram = _gram(x, centre, y, y_centre, noise)
    squares = gram.diagonal()
    if not (_SAFE_SQUARES[0] < squares.min() and squares.max() < _SAFE_SQUARES[1]):
        return None
    # Scaling the sums by powers of two gives the bits that scaling every row would.
    exponent = np.frexp(np.sqrt(squares / squares[0]))[1].astype(np.intp)
    exponent[0] = 0
    kept = slice(0 if intercept else 1, None)
    basis = Basis(terms, centre, exponent[1:-1])
    factor = factorise_gram(basis, np.ldexp(gram, -exponent - exponent[:, None])[kept, kept])
    # Only a test of size: a small residual sum of squares cancels in this difference.
    if (
        not factor
        or np.linalg.norm(factor.projection / factor.y_norm) ** 2 > 1 - _LEAST_RESIDUAL**2
    ):
        return None
    y_exponent = int(exponent[-1])
    problem = Problem(x, y, basis, noise, y_exponent, float(np.ldexp(y_centre, -y_exponent)))
    return _refine(problem, factor, with_leverage)


def _centred_blocks(x: Floats, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    """x - centre, in one reused buffer. A tiled centre subtracts faster than a broadcast one."""
    tiled = buffer = np.empty((0, 0))
    for rows in row_blocks(*x.shape):
        if len(buffer) != rows.stop - rows.start:
            tiled, buffer = np.empty_like(x[rows]), np.empty_like(x[rows])
            tiled[:] = centre
        yield rows, np.subtract(x[rows], tiled, out=buffer)


def _gram(x: Floats, centre: Floats, y: Floats, y_centre: float, noise: Independent) -> Floats:
    """Of [1, x, y], centred and whitened."""
    gram = np.zeros((len(centre) + 2,) * 2)
    for rows, block in _centred_blocks(x, centre):
        whitened = noise.whiten(block.T, rows)
        ones, values = (
            noise.whiten(np.ones(len(block)), rows),
            noise.whiten(y[rows] - y_centre, rows),
        )
        gram[1:-1, 1:-1] += whitened @ whitened.T
        gram[0, 1:-1] += whitened @ ones
        gram[1:-1, -1] += whitened @ values
        gram[0, 0] += ones @ ones
        gram[0, -1] += ones @ values
        gram[-1, -1] += values @ values
    return np.triu(gram) + np.triu(gram, 1).T


def _refine(problem: Problem, factor: Factor, with_leverage: bool) -> Solution:
    basis, root = problem.basis, factor.root.hi
    first = int(basis.has_intercept)
    start = root @ factor.projection
    scale = basis.scale[:, 0]
    slopes, constant = start[first:] * scale, start[:first].sum()
    y_scale = 2.0**-problem.y_exponent
    leverage_of = _Leverage(root, first, scale)

    residuals = np.empty(problem.n_rows)
    leverage = np.empty(problem.n_rows) if with_leverage else None
    gradient, ss_residual = np.zeros(1 + len(scale)), 0.0
    for rows, block in _centred_blocks(problem.x, basis.centre):
        left = np.multiply(problem.y[rows], y_scale, out=residuals[rows])
        left -= problem.y_shift
        left -= block @ slopes + constant
        weighted = problem.noise.weigh(left, rows)
        gradient[0] += weighted.sum()
        gradient[1:] += weighted @ block
        ss_residual += float(weighted @ left)
        if leverage is not None:
            leverage[rows] = problem.noise.weigh(leverage_of(block), rows)
    gradient[1:] *= scale
    coefficients = dd.two_sum(start, root @ (gradient[1 - first :] @ root))
    ss_regression = float(factor.projection[first:] @ factor.projection[first:])
    return Solution(problem, factor, coefficients, residuals, ss_residual, ss_regression, leverage)


class _Leverage:
    """|[1, x] @ root|² for each row of a block, computed in the block's own memory."""

    def __init__(self, root: Floats, first: int, scale: Floats):
        self._triangle = np.asfortranarray(root[first:, first:] * scale[:, None])
        offset = root[:first, first:].sum(axis=0)
        self._cross = 2 * self._triangle @ offset
        self._constant = float((root[:first] ** 2).sum())
        self._ones = np.ones(len(scale))

    def __call__(self, block: Floats) -> Floats:
        leverage: Floats = block @ self._cross + self._constant
        if block.flags.c_contiguous:
            mixed = blas.dtrmm(1.0, self._triangle, block.T, trans_a=True, overwrite_b=True).T
        else:
            mixed = blas.dtrmm(1.0, self._triangle, block, side=True, overwrite_b=True)
        mixed *= mixed
        leverage += mixed @ self._ones
        return leverage
