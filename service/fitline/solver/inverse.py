"""Read x back from y on a curve, with the interval of calibration.

Landmarks and probes only say where to look. Every answer is then settled by bisection on the
curve, or on its prediction interval, itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats, Mask

FAR = 1e12  # half-ranges of the training data; an interval that reaches this far is unbounded
_PER_WIGGLE, _MOST_POINTS, _ZOOMS = 8, 2**16, 8
_STEPS = np.append(2.0 ** np.arange(-6, 6.1, 0.5), [1e3, 1e6, FAR])


class Roots(NamedTuple):
    x: Floats  # NaN where there is none; the first, of several inside the range
    ambiguous: Mask
    outside: Mask


def find_landmarks(
    curve: Callable[[Floats], Floats], low: float, high: float, detail: float
) -> Floats:
    """Where any curve turns or ends, from a grid that resolves its shortest wiggle, `detail`.

    The grid of a curve that wiggles for ever goes only so far.
    """
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    if np.isfinite(detail):
        step = min(detail / _PER_WIGGLE, half / 64)
        x = middle + step * np.arange(-_MOST_POINTS // 2, _MOST_POINTS // 2)
        if x[0] > low:
            raise InvalidInputError("The curve has too many cycles to be inverted.", "/model_id")
    else:
        outward = 1 + np.geomspace(1e-3, FAR, 800)
        x = middle + half * np.concatenate([-outward[::-1], np.linspace(-1, 1, 2049), outward])
    y = curve(x := np.nan_to_num(x))
    is_known = np.isfinite(y)
    changes = np.flatnonzero(is_known[1:] != is_known[:-1])
    outside, inside = x[changes + is_known[changes]], x[changes + ~is_known[changes]]
    edges = _bisect(lambda at: np.isfinite(curve(at)), outside, inside)
    moving = np.flatnonzero(np.diff(y) != 0)
    rises = np.diff(y)[moving]
    turning = np.flatnonzero(rises[1:] * rises[:-1] < 0)
    left, right, side = x[moving[turning]], x[moving[turning + 1] + 1], np.sign(rises[turning])
    for _ in range(_ZOOMS if len(turning) else 0):
        places = np.linspace(left, right, 9)
        best = (side * curve(places.ravel()).reshape(places.shape))[1:-1].argmax(axis=0)
        left, right = places[best, range(len(best))], places[best + 2, range(len(best))]
    return np.unique([x[0], x[-1], *edges, *outside, *(left / 2 + right / 2)])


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
    x = np.where(distance == distance.min(axis=1, keepdims=True), roots, np.inf).min(axis=1)
    return Roots(x, ambiguous, (x < low) | (x > high))


def find_bounds(
    sides: Callable[[Floats], Floats], landmarks: Floats, x: Floats, half_range: float, cycle: float
) -> Floats:
    """(2, m): the ends of the piece around each x where the prediction interval holds y, or NaN.

    For places (m, k), `sides` is 1 where that interval lies above the row's y, -1 below, else 0.
    A curve with a `cycle` may first reach y in any of several. Its piece runs from the first
    place where the interval touches y to the first where it has passed y.
    """
    steps = np.concatenate([-_STEPS, _STEPS]) * half_range
    probes = np.nan_to_num(np.hstack([x[:, None] + steps, np.tile(landmarks, (len(x), 1))]))
    found, inner = sides(probes), np.column_stack([x, x])
    is_before = is_after = found != 0
    if cycle:
        found[(probes < landmarks[0]) | (probes > landmarks[-1])] = 0
        earlier = np.where((probes < x[:, None]) & (found != 0), probes, -np.inf).argmax(axis=1)
        start = np.take_along_axis(found, earlier[:, None], axis=1)
        is_before, is_after = (found == start) & (found != 0), (found == -start) & (found != 0)
        back = np.sort(
            np.where(is_before | (probes < landmarks[0]), 0, x[:, None] - probes).clip(0), axis=1
        )
        is_cut_off = (np.diff(back, axis=1, prepend=0) > 1.1 * cycle).cumsum(axis=1) > 0
        inner[:, 0] -= np.where(is_cut_off, 0, back).max(axis=1)
    below = np.where(is_before & (probes < inner[:, :1]), probes, -np.inf).max(axis=1)
    above = np.where(is_after & (probes > inner[:, 1:]), probes, np.inf).min(axis=1)
    bounded = np.isfinite(below) & np.isfinite(above)
    outer = np.where(bounded[:, None], np.column_stack([below, above]), inner)
    beyond = sides(outer)
    return np.where(bounded, _bisect(lambda at: sides(at) == beyond, inner, outer).T, np.nan)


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
