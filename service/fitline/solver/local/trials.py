"""The least of a function of the bandwidth, in few evaluations."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.solver.local.problem import Gaussian, Kernel, Tricube

_GRID_RATIO = 2.0
_GRID_SIZES = (8, 64)
_PARABOLIC_STEPS = 5
_RESOLUTION = 0.003  # relative
EQUAL = 1e-11  # relative: errors this close differ by rounding alone


@dataclass(frozen=True)
class Scale:
    """One family of kernels, as a function of one number between two limits."""

    lower: float
    upper: float
    n_rows: int
    spreads: tuple[float, ...] | None  # None for spans
    neighbours: int = 0

    def kernel(self, bandwidth: float) -> Kernel:
        if self.spreads is None:
            return Tricube(bandwidth)
        return Gaussian(tuple(bandwidth * spread for spread in self.spreads), self.neighbours)

    def snap(self, bandwidth: float) -> float:
        """Spans that hold the same number of rows are the same span."""
        if self.spreads is not None or bandwidth > 1:
            return bandwidth
        return round(bandwidth * self.n_rows) / self.n_rows

    def grid(self) -> list[float]:
        """From the widest down."""
        steps = (math.log(self.upper) - math.log(self.lower)) / math.log(_GRID_RATIO)
        size = int(np.clip(math.ceil(steps) + 1, *_GRID_SIZES))
        inner = np.geomspace(self.lower, self.upper, size)[1:-1].clip(self.lower, self.upper)
        return sorted({self.lower, self.upper, *map(self.snap, inner.tolist())}, reverse=True)


class Trials:
    """The bandwidths tried so far, with their errors. Of equal errors, the widest is best."""

    def __init__(self, scale: Scale, error_of: Callable[[Kernel], float]):
        self._scale, self._error_of = scale, error_of
        self.errors: dict[float, float] = {}
        self.best = scale.upper

    def add(self, *bandwidths: float) -> None:
        for bandwidth in map(self._scale.snap, bandwidths):
            self.errors[bandwidth] = self._error_of(self._scale.kernel(bandwidth))
        least = min(self.errors.values()) * (1 + EQUAL)
        self.best = max(bandwidth for bandwidth, error in self.errors.items() if not error > least)

    def bracket(self, ratio: float) -> None:
        """Walk downhill, in growing steps, until a worse one lies close on each side."""
        scale = self._scale
        while True:
            best, around = self.best, self._around_best()
            below = scale.snap(max(best / ratio, scale.lower))
            above = scale.snap(min(best * ratio, scale.upper))
            if below < best and not below <= around[0] < best:
                self.add(below)
            elif best < above and not best < around[-1] <= above:
                self.add(above)
            else:
                return
            if self.best != best:
                ratio = min(ratio * ratio, max(ratio, _GRID_RATIO))

    def halve(self) -> None:
        """Try the middle of the step on each side of the best."""
        best = self.best
        self.add(*(best * math.sqrt(near / best) for near in self._around_best() if near != best))

    def refine(self, least_gain: float = 0.0) -> None:
        """By parabolas, while they promise to save that share of the error."""
        for _ in range(_PARABOLIC_STEPS):
            best, errors = self.best, self.errors
            around = {math.log(at / best): errors[at] for at in self._around_best()}
            step, gain = _vertex(around)
            # Where `neighbours` sets every width, the error is flat, and no parabola fits its edge.
            is_flat = sum(error <= errors[best] * (1 + EQUAL) for error in around.values()) > 1
            if (
                abs(step) < _RESOLUTION
                or gain < least_gain * errors[best]
                or (least_gain and is_flat)
            ):
                break
            self.add(best * math.exp(step))

    def _around_best(self) -> list[float]:
        """It and its one or two neighbours."""
        ordered = sorted(self.errors)
        place = ordered.index(self.best)
        return ordered[max(place - 1, 0) : place + 2]


def _vertex(points: dict[float, float]) -> tuple[float, float]:
    """Where the parabola through three points, the middle one at 0, is least, and by how much."""
    if len(points) < 3:
        return 0.0, 0.0
    (left, at_left), (_, at_zero), (right, at_right) = points.items()
    slope_left, slope_right = (at_left - at_zero) / left, (at_right - at_zero) / right
    if not 0 < slope_right - slope_left < math.inf:
        return 0.0, 0.0
    step = (slope_right * left - slope_left * right) / (2 * (slope_right - slope_left))
    return step, (slope_right - slope_left) / (right - left) * step * step
