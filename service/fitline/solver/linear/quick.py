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
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.factorisation import Factorisation, factorise_gram
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import Term

_LEAST_RESIDUAL = 1e-3  # of y's spread; float64 residuals then keep 13 digits
_UNFELT_OFFSET = 1e-13  # its relative effect on a leverage
_SAFE_SQUARES = 1e-200, 1e200


def solve_quickly(
    x: Floats, y: Floats, terms: tuple[Term, ...], errors: Independent, with_leverage: bool
) -> Solution | None:
    """None if the problem turns out to need the careful method."""
    intercept = terms[0] == ()
    centre = rough_centre(x, errors.weights) if intercept else np.zeros(x.shape[1])
    y_centre = float(rough_centre(y[:, None], errors.weights)[0]) if intercept else 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        gram = _gram(x, centre, y, y_centre, errors)
    squares = gram.diagonal()
    if not (_SAFE_SQUARES[0] < squares.min() and squares.max() < _SAFE_SQUARES[1]):
        return None
    # Scaling the sums by powers of two gives the bits that scaling every row would.
    exponent = np.frexp(np.sqrt(squares / squares[0]))[1].astype(np.intp)
    exponent[0] = 0
    kept = slice(0 if intercept else 1, None)
    basis = Basis.of(terms, centre, exponent[1:-1])
    factor = factorise_gram(basis, np.ldexp(gram, -exponent - exponent[:, None])[kept, kept])
    # Only a test of size: a small residual sum of squares cancels in this difference.
    if (
        not factor
        or np.linalg.norm(factor.projection / factor.y_norm) ** 2 > 1 - _LEAST_RESIDUAL**2
    ):
        return None
    y_exponent = int(exponent[-1])
    problem = LinearProblem(x, y, basis, errors, y_exponent, float(np.ldexp(y_centre, -y_exponent)))
    return _refine(problem, factor, centre + intercept * gram[0, 1:-1] / gram[0, 0], with_leverage)


def _centred_blocks(x: Floats, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    """x - centre, in one reused buffer. A tiled centre subtracts faster than a broadcast one."""
    tiled = buffer = np.empty((0, 0))
    for rows in row_blocks(*x.shape):
        if len(buffer) != rows.stop - rows.start:
            tiled, buffer = np.empty_like(x[rows]), np.empty_like(x[rows])
            tiled[:] = centre
        yield rows, np.subtract(x[rows], tiled, out=buffer)


def _gram(x: Floats, centre: Floats, y: Floats, y_centre: float, errors: Independent) -> Floats:
    """Of [1, x, y], centred and whitened."""
    gram = np.zeros((len(centre) + 2,) * 2)
    all_ones = np.ones(next(row_blocks(*x.shape)).stop)
    for rows, block in _centred_blocks(x, centre):
        whitened = errors.whiten(block.T, rows)
        ones = errors.whiten(all_ones[: len(block)], rows)
        values = errors.whiten(y[rows] - y_centre, rows)
        gram[1:-1, 1:-1] += whitened @ whitened.T
        gram[0, 1:-1] += whitened @ ones
        gram[1:-1, -1] += whitened @ values
        gram[0, 0] += ones @ ones
        gram[0, -1] += ones @ values
        gram[-1, -1] += values @ values
    return np.triu(gram) + np.triu(gram, 1).T


def _refine(
    problem: LinearProblem, factor: Factorisation, mean: Floats, with_leverage: bool
) -> Solution:
    """This pass centres on the columns' `mean`, which keeps the intercept out of the leverages."""
    basis, r_inverse = problem.basis, factor.r_inverse.hi
    first, scale = int(basis.has_intercept), basis.scale[:, 0]
    at_mean = basis.columns(mean[None])[:, 0]
    start = r_inverse @ factor.projection
    slopes, constant = start[first:] * scale, at_mean @ start
    leverage_of = _Leverage(r_inverse[first:, first:] * scale[:, None], at_mean @ r_inverse)

    residuals = np.empty(problem.n_rows)
    leverage = np.empty(problem.n_rows) if with_leverage else None
    total, moments, ss_residual = 0.0, np.zeros(len(scale)), 0.0
    for rows, block in _centred_blocks(problem.x, mean):
        left = np.multiply(problem.y[rows], 2.0**-problem.y_exponent, out=residuals[rows])
        left -= problem.y_shift
        left -= block @ slopes + constant
        weighted = problem.errors.weigh(left, rows)
        total += weighted.sum()
        moments += weighted @ block
        ss_residual += float(weighted @ left)
        if leverage is not None:
            leverage[rows] = problem.errors.weigh(leverage_of(block), rows)
    gradient = total * at_mean
    gradient[first:] += moments * scale
    coefficients = dd.two_sum(start, r_inverse @ (gradient @ r_inverse))
    ss_regression = float(factor.projection[first:] @ factor.projection[first:])
    return Solution(problem, factor, coefficients, residuals, ss_residual, ss_regression, leverage)


class _Leverage:
    """For each row of a block, |origin + row @ triangle|². It may overwrite the block."""

    def __init__(self, triangle: Floats, origin: Floats):
        self._triangle, self._ones = np.asfortranarray(triangle), np.ones(len(triangle))
        self._constant = float(origin @ origin)
        # Only the rounding of the mean is left here. It counts where x is an epoch, or the like.
        offset = origin[-len(triangle) :]
        is_felt = offset @ offset > _UNFELT_OFFSET**2 * self._constant
        self._cross = 2 * triangle @ offset if is_felt else None

    def __call__(self, block: Floats) -> Floats:
        rest = self._constant if self._cross is None else self._constant + block @ self._cross
        if block.flags.c_contiguous:
            mixed = blas.dtrmm(1.0, self._triangle, block.T, trans_a=True, overwrite_b=True).T
        else:
            mixed = (
                self._triangle.T @ block.T
            ).T  # in this layout, quicker than the triangular one
        leverage: Floats = np.square(mixed, out=mixed) @ self._ones
        leverage += rest
        return leverage
