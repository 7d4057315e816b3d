"""Huber's M-estimate with the scale re-estimated at each step, as in R's MASS::rlm."""

import math

import numpy as np

from fitline.errors import InvalidInputError
from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.blocks import row_blocks, sum_slices
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.products import squared
from fitline.solver.linear.resistant import Optimum
from fitline.solver.linear.solution import Solution

_THRESHOLD = 1.345  # in scales: 95% as efficient as least squares on normal errors
_NORMAL_MEDIAN = 0.6745
_TOLERANCE = 1e-13
_MAX_STEPS = 20_000
_NEAR = 0.05  # scales, that a step moves the typical fitted value by
_HURRY = 0.01


def huber(start: Solution) -> Optimum:
    problem = start.problem
    design = problem.errors.whiten(start.orthonormal(ALL_ROWS))
    coefficients, residuals = start.coefficients, start.residuals
    whitened = problem.errors.whiten(residuals)
    floor = WIDE_NOISE * start.factor.y_norm  # reached when most rows lie on one curve
    settled = False
    while not settled and _scale(whitened) > floor:
        step, settled = _reweighted_step(design, whitened)
        coefficients = dd.add(coefficients, dd.matmul(start.factor.r_inverse, dd.widen(step)))
        residuals = problem.residuals(coefficients)
        whitened = problem.errors.whiten(residuals)
    scale = _scale(whitened) if settled else 0.0
    covariance_root = _covariance_root(start, whitened / scale, scale) if scale else None
    return Optimum(coefficients, residuals, covariance_root, scale, _THRESHOLD * scale)


def _scale(residuals: Floats) -> float:
    """From the median size. NumPy's own median takes three times as long."""
    sizes, middle = np.abs(residuals), len(residuals) // 2
    sizes.partition(middle)
    below = sizes[middle] if len(sizes) % 2 else sizes[:middle].max()
    return float(below + sizes[middle]) / 2 / _NORMAL_MEDIAN


def _reweighted_step(design: Floats, residuals: Floats) -> tuple[Floats, bool]:
    """Iterate until settled, or until the residuals have shrunk enough to need recomputing.

    Near the end, the outliers count for far less in the curvature, which makes the steps nearly
    Newton's. If such a step fails to lessen the pull, it is taken back, and no other is tried.
    """
    first_scale = scale = _scale(residuals)
    total, pull, length = np.zeros(len(design)), _pull(design, residuals, scale), math.inf
    unit, may_hurry = math.sqrt(len(residuals)), True
    for _ in range(_MAX_STEPS):
        if scale < first_scale / 100:
            return total, False
        hurries = may_hurry and length < _NEAR * scale * unit
        curvature = _curvature(design, residuals, scale, _HURRY if hurries else 1.0)
        step = np.linalg.lstsq(curvature, pull)[0]
        if (length := math.sqrt(step @ step)) <= _TOLERANCE * first_scale * unit:
            return total + step, True
        moved = residuals - step @ design
        new_scale = _scale(moved)
        new_pull = _pull(design, moved, new_scale)
        if hurries and not new_pull @ new_pull < pull @ pull:
            may_hurry = False
        else:
            total, residuals, scale, pull = total + step, moved, new_scale, new_pull
    raise InvalidInputError(
        'The Huber fit does not settle on these data. Use loss "absolute" instead.', "/loss"
    )


def _pull(design: Floats, residuals: Floats, scale: float) -> Floats:
    return np.asarray(design @ residuals.clip(-_THRESHOLD * scale, _THRESHOLD * scale))


def _curvature(design: Floats, residuals: Floats, scale: float, share: float) -> Floats:
    """The weighted Gram matrix, in which each outlier has a `share` of its weight."""
    bound = _THRESHOLD * scale

    def of_block(rows: slice) -> Floats:
        sizes = np.maximum(np.abs(residuals[rows]), bound)
        weights = (1 - (1 - share) * (sizes > bound)) * bound / sizes
        return squared(design[:, rows] * np.sqrt(weights))

    return sum_slices(of_block, list(row_blocks(*design.T.shape)), len(design))


def _covariance_root(start: Solution, standardised: Floats, scale: float) -> Wide:
    """Huber's (1981) asymptotic covariance, with his correction for few rows."""
    inside = np.abs(standardised) <= _THRESHOLD
    clipped = np.clip(standardised, -_THRESHOLD, _THRESHOLD)
    share, n = inside.mean(), len(inside)
    correction = 1 + start.problem.n_terms * inside.var(ddof=1) / (n * share**2)
    spread = scale * math.sqrt(clipped @ clipped / start.df_residual) * correction / share
    return dd.multiply(start.factor.r_inverse, dd.widen(np.array(spread)))
