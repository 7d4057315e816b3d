"""Read x back from y on a curve of one predictor, with the interval of calibration.

Eigenvalues of companion matrices only say where to look. Every answer is then settled by
bisection on the curve itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Mask
from fitline.solver.double_double import Wide
from fitline.solver.linear.curve import Curve

_FAR = 1e12  # half-ranges of the training data; an interval that reaches this far is unbounded
_CHUNK = 2048


@dataclass(frozen=True)
class Roots:
    x: Floats  # NaN where there is none, or several inside the range
    ambiguous: Mask
    outside: Mask


@dataclass(frozen=True)
class ReadingNoise:
    """A reading's standard deviation at x is std · |x|^(power / 2)."""

    std: Floats  # (m,)
    power: int


def find_roots(curve: Curve, y: Floats, low: float, high: float) -> Roots:
    """The root inside [low, high], or else the nearest one."""
    powers = polynomial.polytrim(_in_powers(curve, curve.coefficients.hi))
    if len(powers) == 1:
        flat = y == curve.predict(np.array([[low]]))
        return Roots(np.full(len(y), np.nan), flat, np.zeros(len(y), bool))
    turns = polynomial.polyroots(polynomial.polyder(powers))
    turns = np.clip(turns.real[np.abs(turns.imag) < 1e-9], -_FAR, _FAR)
    ends = _to_x(curve, np.array([-_FAR, *turns, _FAR]))
    ends = np.unique([*ends, low, high])  # the curve is monotone between neighbours
    misses = curve.predict(ends[:, None]) - y[:, None]
    # A y that is an end's own value, to rounding, has its root there and not beside it.
    misses[np.abs(misses) <= 4 * np.spacing(np.abs(y))[:, None]] = 0
    rows, pieces = np.nonzero(np.sign(misses[:, :-1]) * np.sign(misses[:, 1:]) < 0)
    side = np.sign(misses[rows, pieces])
    crossings = np.full((len(y), len(ends) - 1), np.nan)
    crossings[rows, pieces] = _bisect(
        lambda x: side * (curve.predict(x[:, None]) - y[rows]) <= 0, ends[pieces], ends[pieces + 1]
    )
    roots = np.hstack([crossings, np.where(misses == 0, ends, np.nan)])
    distance = np.nan_to_num(np.maximum(np.maximum(low - roots, roots - high), 0), nan=np.inf)
    ambiguous = (distance == 0).sum(axis=1) > 1
    x = np.where(ambiguous, np.nan, roots[np.arange(len(y)), distance.argmin(axis=1)])
    return Roots(x, ambiguous, (x < low) | (x > high))


def find_bounds(
    curve: Curve,
    covariance_root: Wide,
    y: Floats,
    x: Floats,
    noise: ReadingNoise,
    multiplier: float,
) -> Floats:
    """(2, m): the ends of the piece around each x where the prediction interval holds y.

    Both are NaN where the piece is unbounded.
    """
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(y), _CHUNK)]
    return np.hstack(
        [
            _bounds(
                curve,
                covariance_root,
                y[rows],
                x[rows],
                ReadingNoise(noise.std[rows], noise.power),
                multiplier,
            )
            for rows in chunks
        ]
    )


def _bounds(
    curve: Curve,
    covariance_root: Wide,
    y: Floats,
    x: Floats,
    noise: ReadingNoise,
    multiplier: float,
) -> Floats:
    def excludes(at: Floats) -> Mask:
        """For places (m, k), whether the prediction interval there misses that row's y."""
        flat = at.reshape(-1, 1)
        reading = noise.std[:, None] * np.abs(at) ** (noise.power / 2)
        spread = np.hypot(curve.std_error(covariance_root, flat).reshape(at.shape), reading)
        return np.abs(curve.predict(flat).reshape(at.shape) - y[:, None]) > multiplier * spread

    marks = _to_x(curve, _edge_candidates(curve, covariance_root, y, noise, multiplier))
    marks = np.sort(np.column_stack([marks, x, np.zeros_like(x)]), axis=1)
    probes = np.hstack([marks, marks[:, 1:] / 2 + marks[:, :-1] / 2])
    excluded = excludes(probes)
    below = np.where(excluded & (probes < x[:, None]), probes, -np.inf).max(axis=1)
    above = np.where(excluded & (probes > x[:, None]), probes, np.inf).min(axis=1)
    bounded = np.isfinite(below) & np.isfinite(above)
    inner = np.column_stack([x, x])
    outer = np.where(bounded[:, None], np.column_stack([below, above]), inner)
    return np.where(bounded, _bisect(excludes, inner, outer).T, np.nan)


def _edge_candidates(
    curve: Curve, covariance_root: Wide, y: Floats, noise: ReadingNoise, multiplier: float
) -> Floats:
    """In scaled x, places that include every root of (curve - y)² - (multiplier · spread)²."""
    powers = _in_powers(curve, curve.coefficients.hi)
    columns = [_in_powers(curve, column) for column in covariance_root.hi.T]
    shared = np.convolve(powers, powers) - multiplier**2 * sum(np.convolve(c, c) for c in columns)
    level = np.ldexp(y, -curve.y_exponent)
    edge = np.tile(shared, (len(y), 1))
    edge[:, : len(powers)] -= 2 * level[:, None] * powers
    edge[:, 0] += level**2

    basis = curve.basis
    growth = np.zeros(len(shared))
    growth[: noise.power + 1] = polynomial.polypow([basis.shift[0, 0], 1.0], noise.power)
    std = np.ldexp(noise.std, -curve.y_exponent) / basis.scale[0, 0] ** (noise.power / 2)
    reading = (multiplier * std[:, None]) ** 2 * growth
    signs = (1, -1) if noise.power == 1 else (1,)  # |x| is one polynomial on each side of 0
    found = [_real_parts_of_roots(edge - sign * reading) for sign in signs]
    candidates: Floats = np.hstack([*found, np.tile([-_FAR, _FAR], (len(y), 1))]).clip(-_FAR, _FAR)
    return candidates


def _real_parts_of_roots(polynomials: Floats) -> Floats:
    degree = polynomials.shape[1] - 1
    companions = np.tile(np.eye(degree, k=-1), (len(polynomials), 1, 1))
    companions[:, :, -1] = np.nan_to_num(
        -polynomials[:, :-1] / polynomials[:, -1:], posinf=0, neginf=0
    )
    return np.asarray(np.linalg.eigvals(companions).real, np.float64)


def _in_powers(curve: Curve, coefficients: Floats) -> Floats:
    """Coefficients of the basis, as those of rising powers of scaled, centred x."""
    leading = [1.0] if curve.basis.has_intercept else [curve.basis.shift[0, 0], 1.0]
    powers: Floats = np.convolve(coefficients, leading)
    return powers


def _to_x(curve: Curve, scaled: Floats) -> Floats:
    x: Floats = np.nan_to_num(scaled / curve.basis.scale[0, 0] + curve.basis.centre[0])
    return x


def _bisect(is_past: Callable[[Floats], Mask], before: Floats, past: Floats) -> Floats:
    """Close each bracket to neighbouring floats, in 64 halvings of the floats between."""
    start, end = _flip_negatives(before.view(np.int64)), _flip_negatives(past.view(np.int64))
    for _ in range(64):
        middle = (start >> 1) + (end >> 1) + (start & end & 1)
        passed = is_past(_flip_negatives(middle).view(np.float64))
        start, end = np.where(passed, start, middle), np.where(passed, middle, end)
    return _flip_negatives(end).view(np.float64)


def _flip_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
