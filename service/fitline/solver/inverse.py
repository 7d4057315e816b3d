"""Read x back from y on a curve, with the interval of calibration.

Landmarks and probes only say where to look. Every answer is then settled by bisection on the
curve, or on its prediction interval, itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Mask

FAR = 1e12  # half-ranges of the training data; an interval that reaches this far is unbounded
_STEPS = np.append(2.0 ** np.arange(-6, 6.1, 0.5), [1e3, 1e6, FAR])


@dataclass(frozen=True)
class Roots:
    x: Floats  # NaN where there is none, or several inside the range
    ambiguous: Mask
    outside: Mask


def find_roots(
    curve: Callable[[Floats], Floats], landmarks: Floats, y: Floats, low: float, high: float
) -> Roots:
    """The root inside [low, high], or else the nearest. The curve turns only at `landmarks`."""
    ends = np.unique([*landmarks, low, high])
    misses = curve(ends) - y[:, None]
    # A y that is an end's own value, to rounding, has its root there and not beside it.
    misses[np.abs(misses) <= 4 * np.spacing(np.abs(y))[:, None]] = 0
    rows, pieces = np.nonzero(np.sign(misses[:, :-1]) * np.sign(misses[:, 1:]) < 0)
    side = np.sign(misses[rows, pieces])
    crossings = np.full((len(y), len(ends) - 1), np.nan)
    crossings[rows, pieces] = _bisect(
        lambda x: side * (curve(x) - y[rows]) <= 0, ends[pieces], ends[pieces + 1]
    )
    roots = np.hstack([crossings, np.where(misses == 0, ends, np.nan)])
    distance = np.nan_to_num(np.maximum(np.maximum(low - roots, roots - high), 0), nan=np.inf)
    ambiguous = (distance == 0).sum(axis=1) > 1
    x = np.where(ambiguous, np.nan, roots[np.arange(len(y)), distance.argmin(axis=1)])
    return Roots(x, ambiguous, (x < low) | (x > high))


def find_bounds(
    excludes: Callable[[Floats], Mask], landmarks: Floats, x: Floats, half_range: float
) -> Floats:
    """(2, m): the ends of the piece around each x that is not excluded; NaN if it is unbounded.

    For places (m, k), `excludes` says whether the prediction interval there misses that row's y.
    """
    steps = np.concatenate([-_STEPS, _STEPS]) * half_range
    probes = np.nan_to_num(np.hstack([x[:, None] + steps, np.tile(landmarks, (len(x), 1))]))
    excluded = excludes(probes)
    below = np.where(excluded & (probes < x[:, None]), probes, -np.inf).max(axis=1)
    above = np.where(excluded & (probes > x[:, None]), probes, np.inf).min(axis=1)
    bounded = np.isfinite(below) & np.isfinite(above)
    inner = np.column_stack([x, x])
    outer = np.where(bounded[:, None], np.column_stack([below, above]), inner)
    return np.where(bounded, _bisect(excludes, inner, outer).T, np.nan)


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
