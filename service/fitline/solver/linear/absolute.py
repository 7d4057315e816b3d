"""Quantiles, and so least absolute deviations, solved to a vertex of the linear programme.

An interior point method (Portnoy and Koenker, 1997) comes within rounding of the optimum
whatever the ties. Simplex pivots then move to a fit through as many rows as there are terms.
"""

import numpy as np
from scipy.linalg import cho_solve, lapack

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.resistant import Optimum
from fitline.solver.linear.solution import Solution

_GAP = 1e-14  # of the mean residual
_MAX_NEWTON_STEPS = 200
_MAX_ROUNDS = 4
_RESOLVED = 1e-3  # the least typical residual, over the mean one, that a round can settle
_CLIP = 1e3  # typical residuals; only the sign of a farther one matters to the optimum


def least_absolute(start: Solution, quantile: float = 0.5) -> Optimum:
    """Weights are inverse variances, so each |residual| counts by the root of its weight."""
    problem = start.problem
    design = problem.errors.whiten(start.orthonormal(ALL_ROWS))
    coefficients, residuals = start.coefficients, start.residuals
    target = whitened = problem.errors.whiten(residuals)
    for _ in range(_MAX_ROUNDS if target.any() else 0):
        scale = np.abs(target).mean()
        rows, moves = _vertex(
            design, _interior_residuals(design, target / scale, quantile), quantile
        )
        if (target[rows] != whitened[rows]).any():
            break  # it would pass through a row that was pulled in, so the last round stands
        coefficients = _through(start, coefficients, rows, moves)
        residuals = problem.residuals(coefficients)
        whitened = problem.errors.whiten(residuals)
        sizes = np.abs(whitened)
        sizes = sizes[sizes > WIDE_NOISE * start.factor.y_norm]
        if not len(sizes) or np.median(sizes) > _RESOLVED * scale:
            break
        # Outliers swamped the ordinary rows. Pull them in, and solve again from here.
        target = np.clip(whitened, -_CLIP * np.median(sizes), _CLIP * np.median(sizes))
    return Optimum(coefficients, residuals)


def _interior_residuals(design: Floats, y: Floats, quantile: float) -> Floats:
    """Mehrotra's predictor and corrector, for a transposed design (p, n).

    Each residual is split as `parts[0] - parts[1]`, and each part has a dual slack in (0, 1).
    """
    parts = np.maximum([y, -y], 0) + 1
    slacks = np.outer([quantile, 1 - quantile], np.ones(len(y)))
    sign = np.array([[1.0], [-1.0]])
    residuals = y

    def newton(wanted: Floats) -> tuple[Floats, Floats, Floats]:
        pull = wanted[1] / slacks[1] - wanted[0] / slacks[0]
        excess = design @ (softness * pull + slacks[1] - (1 - quantile))
        shift = cho_solve((upper, False), excess, check_finite=False) @ design
        slack_step = -sign * (softness * (pull - shift))
        return shift, (wanted - parts * slack_step) / slacks, slack_step

    for _ in range(_MAX_NEWTON_STEPS):
        products = parts * slacks
        gap = products.mean()
        softness = 1 / (parts / slacks).sum(axis=0)
        softened = design * np.sqrt(softness)
        upper, failed = lapack.dpotrf(softened @ softened.T)
        if gap < _GAP or failed:  # it fails only at the very end, when the optimum is not unique
            break
        _, part_step, slack_step = newton(-products)
        reached = (parts + _stride(parts, part_step) * part_step) * (
            slacks + _stride(slacks, slack_step) * slack_step
        )
        centring = gap * (reached.mean() / gap) ** 3
        shift, part_step, slack_step = newton(centring - products - part_step * slack_step)
        stride = _stride(parts, part_step)
        residuals = residuals - stride * shift
        parts += stride * part_step
        slacks += _stride(slacks, slack_step) * slack_step
    return residuals


def _stride(positive: Floats, step: Floats) -> float:
    """How much of a step keeps every value above 0."""
    return 1 / max(float(-(step / positive).min()) / 0.9995, 1.0)


def _vertex(design: Floats, residuals: Floats, quantile: float) -> tuple[Indices, Floats]:
    """The rows that the best fit passes through, and the move that lifts each of them alone."""
    n_terms = len(design)
    tilt = 2 * quantile - 1  # twice the loss is |r| + tilt · r
    rows, moves = np.zeros(n_terms, np.intp), np.eye(n_terms)

    def line_search(released: int) -> tuple[int, Floats]:
        slopes = moves[:, released] @ design
        moving = np.flatnonzero(np.abs(slopes) > 1e-10 * np.abs(slopes).max())
        order = moving[np.argsort(residuals[moving] / slopes[moving])]
        mass = np.abs(slopes[order]).cumsum()
        turn = mass[-1] / 2 + tilt / 2 * slopes[moving].sum()
        row = int(order[np.searchsorted(mass[:-1], turn)])
        return row, residuals - residuals[row] / slopes[row] * slopes

    def pivot(released: int, row: int) -> None:
        lifts = design[:, row] @ moves
        alone = moves[:, released] / lifts[released]
        moves[:] -= np.outer(alone, lifts)
        moves[:, released], rows[released] = alone, row

    for released in range(n_terms):
        row, residuals = line_search(released)
        pivot(released, row)
    while True:
        signs = np.sign(residuals)
        signs[rows] = 0
        pulls = np.abs(design @ (signs + tilt) @ moves)
        released = int(pulls.argmax())
        row, after = line_search(released)
        gain = (np.abs(residuals) - np.abs(after) + tilt * (residuals - after)).sum()
        if pulls[released] <= 1 or gain <= _GAP * len(after):
            return rows, moves
        residuals = after
        pivot(released, row)


def _through(start: Solution, coefficients: Wide, rows: Indices, moves: Floats) -> Wide:
    problem = start.problem
    for _ in range(3):
        _, missed = problem.wide_residuals(coefficients, rows)
        step = moves @ problem.errors.whiten(missed.hi, rows)
        coefficients = dd.add(coefficients, dd.matmul(start.factor.r_inverse, dd.widen(step)))
    return coefficients
