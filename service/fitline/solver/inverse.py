"""Read x back from y on a curve, with the interval of calibration.

Landmarks and probes only say where to look. Every answer is then settled within a bracket on the
curve, or on its prediction interval, itself.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats, Mask
from fitline.solver.brackets import bisect, settle

FAR = 1e12  # half-ranges of the training data; an interval that reaches this far is unbounded
_PER_WIGGLE, _MOST_POINTS, _ZOOMS = 8, 2**16, 8
_OUTWARD = np.append(2.0 ** np.arange(-6, 6.1, 0.5), [1e3, 1e6, FAR])
_STEPS = np.concatenate([-_OUTWARD, [0], _OUTWARD])
_PAIR, _INWARD = np.arange(2), np.array([[1, 0], [-1, 0]])
_LEAST, _LARGEST = math.ulp(0.0), sys.float_info.max


class Roots(NamedTuple):
    x: Floats  # NaN where there is none; the first, of several inside the range
    ambiguous: Mask
    outside: Mask


class Outline(NamedTuple):
    """What every search on one curve starts from."""

    landmarks: Floats  # between which the curve only rises or only falls
    low: float  # of the training range
    high: float
    ends: Floats  # all those in order
    heights: Floats  # the curve there

    @classmethod
    def of(
        cls, curve: Callable[[Floats], Floats], landmarks: Floats, low: float, high: float
    ) -> "Outline":
        ends = np.unique([*landmarks, low, high])
        return cls(landmarks, low, high, ends, curve(ends))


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
    edges = bisect(lambda at: np.isfinite(curve(at)), outside, inside)
    moving = np.flatnonzero(np.diff(y) != 0)
    rises = np.diff(y)[moving]
    turning = np.flatnonzero(rises[1:] * rises[:-1] < 0)
    left, right, side = x[moving[turning]], x[moving[turning + 1] + 1], np.sign(rises[turning])
    for _ in range(_ZOOMS if len(turning) else 0):
        places = np.linspace(left, right, 9)
        best = (side * curve(places.ravel()).reshape(places.shape))[1:-1].argmax(axis=0)
        left, right = places[best, range(len(best))], places[best + 2, range(len(best))]
    return np.unique([x[0], x[-1], *edges, *outside, *(left / 2 + right / 2)])


def find_roots(curve: Callable[[Floats], Floats], outline: Outline, y: Floats) -> Roots:
    """The root inside the training range, or else the nearest."""
    _, low, high, ends, heights = outline
    misses, grains = heights - y[:, None], 2 * np.spacing(np.abs(y))
    # A y that is an end's own value, to rounding, has its root there and not beside it.
    is_hit = np.abs(misses) <= 2 * grains[:, None]
    signs = np.sign(misses)
    signs[is_hit] = 0
    rows, pieces = (signs[:, :-1] * signs[:, 1:] < 0).nonzero()
    column, pairs = rows[:, None], pieces[:, None] + _PAIR
    side, wanted = signs[column, pairs[:, 1:]], y[column]

    def excess(at: Floats) -> Floats:
        beyond: Floats = side * (curve(at.ravel()).reshape(at.shape) - wanted)
        return beyond + _LEAST  # a hit is past

    # No end of a piece that is crossed is a root, so its place is free.
    roots, at_ends = np.where(is_hit, ends, np.inf), side * misses[column, pairs]
    roots[rows, pieces] = settle(excess, ends[pairs], at_ends, grains[rows], high - low)
    distance = np.maximum(np.maximum(low - roots, roots - high), 0)
    x = roots[np.arange(len(y)), distance.argmin(axis=1)]
    x[x == np.inf] = np.nan
    return Roots(x, (distance == 0).sum(axis=1) > 1, (x < low) | (x > high))


def find_bounds(
    interval: Callable[[Floats], tuple[Floats, Floats]],
    outline: Outline,
    x: Floats,
    y: Floats,
    cycle: float,
) -> Floats:
    """(2, m): the ends of the piece around each x where the prediction interval holds y, or NaN.

    `interval` gives its lower and upper ends at places (m, k). A curve with a `cycle` may first
    reach y in any of several. Its piece runs from the first place where the interval touches y to
    the first where it has passed y.
    """
    landmarks, half_range = outline.landmarks, outline.high / 2 - outline.low / 2
    x, y = x[:, None], y[:, None]
    probes = np.empty((len(x), len(_STEPS) + len(landmarks)))
    probes[:, : len(_STEPS)], probes[:, len(_STEPS) :] = x + _STEPS * half_range, landmarks
    probes = np.minimum(np.maximum(probes, -_LARGEST), _LARGEST)
    probes.sort(axis=1)
    lower, upper = interval(probes)
    over, under = lower - y, y - upper
    is_before = is_after = np.maximum(over, under) > 0
    earliest = x
    if cycle:
        sides = np.where(over > 0, 1.0, -1.0) * is_before
        is_before, is_after, earliest = _first_passage(sides, probes, landmarks, x, cycle)
    is_before, is_after = is_before & (probes < earliest), is_after & (probes > x)

    # Each row has two brackets, each from the probe before an end to the first one beyond it.
    outer = np.empty((len(x), 2), np.intp)
    outer[:, 0], outer[:, 1] = ~is_before[:, ::-1].argmax(axis=1), is_after.argmax(axis=1)
    outer += np.arange(0, probes.size, probes.shape[1])[:, None] + (probes.shape[1], 0)
    bounded = is_before.take(outer[:, 0]) & is_after.take(outer[:, 1])
    places = (outer[:, :, None] + _INWARD * bounded[:, None, None]).reshape(-1, 2)
    at_ends, wanted = over.take(places), y.repeat(2, axis=0)
    is_over = at_ends[:, 1:] > 0

    def excess(at: Floats) -> Floats:
        lower, upper = interval(at.reshape(len(x), -1))
        return np.where(is_over, lower.reshape(at.shape) - wanted, wanted - upper.reshape(at.shape))

    at_ends, grains = (
        np.where(is_over, at_ends, under.take(places)),
        2 * np.spacing(abs(wanted[:, 0])),
    )
    bounds = settle(excess, probes.take(places), at_ends, grains, half_range)
    return np.where(bounded, bounds.reshape(-1, 2).T, np.nan)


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
