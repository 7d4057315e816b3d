"""Read x back from y on a curve, with the interval of calibration.

Landmarks and probes only say where to look. Every answer is then settled within a bracket on the
curve, or on its prediction interval, itself.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats, Mask

FAR = 1e12  # half-ranges of the training data; an interval that reaches this far is unbounded
_PER_WIGGLE, _MOST_POINTS, _ZOOMS = 8, 2**16, 8
_OUTWARD = np.append(2.0 ** np.arange(-6, 6.1, 0.5), [1e3, 1e6, FAR])
_STEPS = np.concatenate([-_OUTWARD, [0], _OUTWARD])
_RUNGS = np.append(3.0 ** np.arange(-33, -1), [0.2, 0.35, 0.55, 0.75, 1])
_LADDER = np.concatenate([-_RUNGS[::-1], [0], _RUNGS])  # in widths of a bracket
_FEW_BRACKETS, _SECANT_ROUNDS = 100, 8
_PAIR = np.arange(2)
_LEAST, _LARGEST = math.ulp(0.0), sys.float_info.max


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
    ends = np.array(sorted({*landmarks.tolist(), low, high}))
    misses, grain = curve(ends) - y[:, None], np.spacing(np.abs(y))
    # A y that is an end's own value, to rounding, has its root there and not beside it.
    misses[np.abs(misses) <= 4 * grain[:, None]] = 0
    signs = np.sign(misses)
    rows, pieces = (signs[:, :-1] * signs[:, 1:] < 0).nonzero()
    rows, pairs = rows[:, None], pieces[:, None] + _PAIR
    side, wanted = signs[rows, pairs[:, 1:]], y[rows]

    def excess(at: Floats) -> Floats:
        return side * (curve(at.ravel()).reshape(at.shape) - wanted) + _LEAST  # a hit is past

    roots = np.where(misses == 0, ends, np.inf)
    # No end of a piece that is crossed is a root, so its place is free.
    roots[rows[:, 0], pieces] = _settle(
        excess, ends[pairs], side * misses[rows, pairs], grain[rows]
    )
    distance = np.maximum(np.maximum(low - roots, roots - high), 0)
    x = roots[np.arange(len(y)), distance.argmin(axis=1)]
    x[x == np.inf] = np.nan
    return Roots(x, (distance == 0).sum(axis=1) > 1, (x < low) | (x > high))


def find_bounds(
    interval: Callable[[Floats], tuple[Floats, Floats]],
    landmarks: Floats,
    x: Floats,
    y: Floats,
    half_range: float,
    cycle: float,
) -> Floats:
    """(2, m): the ends of the piece around each x where the prediction interval holds y, or NaN.

    `interval` gives its lower and upper ends at places (m, k). A curve with a `cycle` may first
    reach y in any of several. Its piece runs from the first place where the interval touches y to
    the first where it has passed y.
    """
    x, y, rows = x[:, None], y[:, None], np.arange(len(x))[:, None, None]
    probes = np.empty((len(x), len(_STEPS) + len(landmarks)))
    probes[:, : len(_STEPS)], probes[:, len(_STEPS) :] = x + _STEPS * half_range, landmarks
    probes = np.minimum(np.maximum(probes, -_LARGEST), _LARGEST)
    probes.sort(axis=1)
    lower, upper = interval(probes)
    over, under = lower - y, y - upper
    is_before = is_after = (over > 0) | (under > 0)
    earliest = x
    if cycle:
        sides = np.where(over > 0, 1.0, -1.0) * is_before
        is_before, is_after, earliest = _first_passage(sides, probes, landmarks, x, cycle)
    is_before, is_after = is_before & (probes < earliest), is_after & (probes > x)

    # The probes on each side of each end, the inner one first: (m, 2, 2).
    places = np.empty((len(x), 2, 2), np.intp)
    places[:, 0] = probes.shape[1] - is_before[:, ::-1].argmax(axis=1)[:, None] - _PAIR
    places[:, 1] = is_after.argmax(axis=1)[:, None] + (_PAIR - 1)
    bounded = is_before.any(axis=1) & is_after.any(axis=1)
    places[~bounded] = 0
    at_ends = over[rows, places]
    is_over = at_ends[:, :, 1:] > 0

    def excess(at: Floats) -> Floats:
        lower, upper = (end.reshape(at.shape) for end in interval(at.reshape(len(x), -1)))
        return np.where(is_over, lower - y[:, :, None], y[:, :, None] - upper)

    at_ends = np.where(is_over, at_ends, under[rows, places])
    bounds = _settle(excess, probes[rows, places], at_ends, np.spacing(np.abs(y))[:, :, None])
    return np.where(bounded, bounds.T, np.nan)


def _first_passage(
    sides: Floats, probes: Floats, landmarks: Floats, x: Floats, cycle: float
) -> tuple[Mask, Mask, Floats]:
    """The probes on the side of y that the curve starts from, those beyond, and the first touch.

    `sides` is 1 where the interval lies above y, -1 below, and else 0.
    """
    sides[(probes < landmarks[0]) | (probes > landmarks[-1])] = 0
    earlier = np.where((probes < x) & (sides != 0), probes, -np.inf).argmax(axis=1)
    start = np.take_along_axis(sides, earlier[:, None], axis=1)
    is_before, is_after = (sides == start) & (sides != 0), (sides == -start) & (sides != 0)
    back = np.sort(np.where(is_before | (probes < landmarks[0]), 0, x - probes).clip(0), axis=1)
    is_cut_off = (np.diff(back, axis=1, prepend=0) > 1.1 * cycle).cumsum(axis=1) > 0
    return is_before, is_after, x - np.where(is_cut_off, 0, back).max(axis=1, keepdims=True)


def _settle(
    excess: Callable[[Floats], Floats], ends: Floats, at_ends: Floats, grain: Floats
) -> Floats:
    """Where `excess` passes 0 in each bracket (..., 2): to the last digit of x, or within `grain`.

    A call costs more than its points where brackets are few, so each call then probes a ladder
    around the secant's root, which doubles the digits.
    """
    is_few = 0 < ends.size <= 2 * _FEW_BRACKETS
    rows = np.arange(0, ends.size // 2 * len(_LADDER), len(_LADDER)).reshape(*ends.shape[:-1], 1)
    for _ in range(_SECANT_ROUNDS if is_few and np.abs(ends).max() < _LARGEST / 2 else 0):
        before, past, at_before = ends[..., :1], ends[..., 1:], at_ends[..., :1]
        shares = np.fmin(np.fmax(at_before / (at_before - at_ends[..., 1:]), 0), 1) + _LADDER
        probes = before + np.minimum(np.maximum(shares, 0), 1) * (past - before)
        probes[..., -1:] = past
        found = excess(probes)
        is_past = found[..., 1:] > 0
        is_past[..., -1] = True
        places = is_past.argmax(axis=-1, keepdims=True) + rows + _PAIR
        ends, at_ends = probes.take(places), found.take(places)
        before, past = ends[..., :1], ends[..., 1:]
        misses = np.abs(at_ends)
        is_hit = np.minimum(misses[..., :1], misses[..., 1:]) <= grain
        if (is_hit | (np.nextafter(before, past) == past)).all():
            return np.where(misses[..., 0] < misses[..., 1], ends[..., 0], ends[..., 1])
    return _bisect(lambda at: excess(at[..., None])[..., 0] > 0, ends[..., 0], ends[..., 1])


def _bisect(is_past: Callable[[Floats], Mask], before: Floats, past: Floats) -> Floats:
    """Close each bracket to neighbouring floats, in up to 64 halvings of the floats between."""
    start, end = _flip_negatives(before.view(np.int64)), _flip_negatives(past.view(np.int64))
    while True:
        middle = (start >> 1) + (end >> 1) + (start & end & 1)
        if ((middle == start) | (middle == end)).all():
            return _flip_negatives(end).view(np.float64)
        passed = is_past(_flip_negatives(middle).view(np.float64))
        start, end = np.where(passed, start, middle), np.where(passed, middle, end)


def _flip_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
