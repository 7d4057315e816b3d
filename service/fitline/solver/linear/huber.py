"""Huber's M-estimate with the scale re-estimated at each step, as in R's MASS::rlm."""

import math

import numpy as np

from fitline.errors import InvalidInputError
from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.resistant import Optimum
from fitline.solver.linear.solution import Solution

_THRESHOLD = 1.345  # in scales: 95% as efficient as least squares on normal errors
_NORMAL_MEDIAN = 0.6745
_TOLERANCE = 1e-13
_MAX_STEPS = 20_000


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
    return float(np.median(np.abs(residuals))) / _NORMAL_MEDIAN


def _reweighted_step(design: Floats, residuals: Floats) -> tuple[Floats, bool]:
    """Iterate until settled, or until the residuals have shrunk enough to need recomputing."""
    first_scale = _scale(residuals)
    total = np.zeros(len(design))
    for _ in range(_MAX_STEPS):
        scale = _scale(residuals)
        if scale < first_scale / 100:
            return total, False
        bound = _THRESHOLD * scale
        weighted = design * (bound / np.maximum(np.abs(residuals), bound))
        step = np.linalg.lstsq(weighted @ design.T, weighted @ residuals)[0]
        total += step
        residuals = residuals - step @ design
        if np.linalg.norm(step) <= _TOLERANCE * first_scale * math.sqrt(len(residuals)):
            return total, True
    raise InvalidInputError(
        'The Huber fit does not settle on these data. Use loss "absolute" instead.', "/loss"
    )


def _covariance_root(start: Solution, standardised: Floats, scale: float) -> Wide:
    """Huber's (1981) asymptotic covariance, with his correction for few rows."""
    inside = np.abs(standardised) <= _THRESHOLD
    clipped = np.clip(standardised, -_THRESHOLD, _THRESHOLD)
    share, n = inside.mean(), len(inside)
    correction = 1 + start.problem.n_terms * inside.var(ddof=1) / (n * share**2)
    spread = scale * math.sqrt(clipped @ clipped / start.df_residual) * correction / share
    return dd.multiply(start.factor.r_inverse, dd.widen(np.array(spread)))
