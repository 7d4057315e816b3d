"""Quantiles, and so least absolute deviations, solved to a vertex of the linear programme.

An interior point method (Portnoy and Koenker, 1997) comes within rounding of the optimum
whatever the ties. Simplex pivots then move to a fit through as many rows as there are terms.
"""

import numpy as np
from scipy.linalg import lapack

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.resistant import Optimum
from fitline.solver.linear.solution import Solution

_GAP, _ROUGH_GAP = 1e-14, 1e-5  # of the mean residual
_FEWEST_SAMPLES = 5  # that the rows must make up, for one to be worth fitting first
_BAND = 0.5  # samples' worth of rows, that are kept on each side of its fit
_MAX_MENDINGS = 4
_NEAREST = 512  # rows that a line search looks at first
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
        rows, moves = _vertex(design, _best_residuals(design, target / scale, quantile), quantile)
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


def _best_residuals(design: Floats, y: Floats, quantile: float) -> Floats:
    """Of many rows, a sample tells which lie well above the fit or below it.

    Each such side is then summed into one row, which changes nothing if they all stay there.
    """
    n_terms, n_rows = design.shape
    size = round((n_terms * n_rows) ** (2 / 3))
    if n_rows > _FEWEST_SAMPLES * size:
        sample = np.sort(np.random.default_rng(0).integers(n_rows, size=size))
        y = y - _interior_step(design[:, sample], y[sample], quantile, _ROUGH_GAP) @ design
        places = y / np.sqrt(np.einsum("ij,ij->j", design, design) + 1e-300)
        shares = quantile + np.array([-1, 1]) * (_BAND * size / n_rows)
        low, high = np.quantile(places[sample], shares.clip(0, 1))
        sides = np.array([places < min(low, 0), places > max(high, 0)])
        for _ in range(_MAX_MENDINGS):
            near, marks = np.flatnonzero(~(sides[0] | sides[1])), sides.astype(np.float64)
            few = np.hstack([design[:, near], design @ marks.T]), np.append(y[near], marks @ y)
            residuals = y - _interior_step(*few, quantile) @ design
            crossed = sides & [residuals > 0, residuals < 0]
            if not (n_crossed := np.count_nonzero(crossed)):
                return residuals
            if n_crossed > 2 * size:
                break
            sides ^= crossed
    return y - _interior_step(design, y, quantile) @ design


def _interior_step(design: Floats, y: Floats, quantile: float, least_gap: float = _GAP) -> Floats:
    """The coefficients, by Mehrotra's predictor and corrector, for a transposed design (p, n).

    Each residual is split as `parts[0] - parts[1]`, and each part has a dual slack in (0, 1).
    """
    parts = np.maximum([y, -y], 0) + 1
    slacks = np.outer([quantile, 1 - quantile], np.ones(len(y)))
    sign = np.array([[1.0], [-1.0]])
    coefficients = np.zeros(len(design))

    def newton(wanted: Floats) -> tuple[Floats, Floats, Floats]:
        pull = wanted[1] / slacks[1] - wanted[0] / slacks[0]
        excess = design @ (softness * pull + slacks[1] - (1 - quantile))
        step = lapack.dpotrs(upper, excess)[0]
        slack_step = -sign * (softness * (pull - step @ design))
        return step, (wanted - parts * slack_step) / slacks, slack_step

    for _ in range(_MAX_NEWTON_STEPS):
        products = parts * slacks
        gap = products.mean()
        softness = 1 / (parts / slacks).sum(axis=0)
        softened = design * np.sqrt(softness)
        upper, failed = lapack.dpotrf(softened @ softened.T)
        if gap < least_gap or failed:  # it fails at the very end, when the optimum is not unique
            break
        _, part_step, slack_step = newton(-products)
        reached = (parts + _stride(parts, part_step) * part_step) * (
            slacks + _stride(slacks, slack_step) * slack_step
        )
        centring = gap * (reached.mean() / gap) ** 3
        step, part_step, slack_step = newton(centring - products - part_step * slack_step)
        stride = _stride(parts, part_step)
        coefficients += stride * step
        parts += stride * part_step
        slacks += _stride(slacks, slack_step) * slack_step
    return coefficients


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
        sizes = np.abs(slopes)
        moving = np.flatnonzero(sizes > 1e-10 * sizes.max())
        own = slopes[moving]
        turn = (sizes[moving].sum() + tilt * own.sum()) / 2
        row = int(moving[_turning_point(residuals[moving] / own, sizes[moving], turn)])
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


def _turning_point(steps: Floats, masses: Floats, turn: float) -> int:
    """The step at which the masses, in order of step, reach `turn`. It is most often near 0."""
    if len(steps) > 8 * _NEAREST:
        reach = np.partition(np.abs(steps), _NEAREST)[_NEAREST]
        near, left = np.flatnonzero(np.abs(steps) <= reach), turn - masses @ (steps < -reach)
        if 0 < left <= masses[near].sum() and len(near) < len(steps) / 2:
            return int(near[_turning_point(steps[near], masses[near], left)])
    order = steps.argsort()
    return int(order[masses[order].cumsum()[:-1].searchsorted(turn)])


def _through(start: Solution, coefficients: Wide, rows: Indices, moves: Floats) -> Wide:
    problem = start.problem
    for _ in range(3):
        _, missed = problem.wide_residuals(coefficients, rows)
        step = moves @ problem.errors.whiten(missed.hi, rows)
        coefficients = dd.add(coefficients, dd.matmul(start.factor.r_inverse, dd.widen(step)))
    return coefficients
