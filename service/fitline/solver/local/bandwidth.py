"""The one bandwidth search: a geometric grid, then refinement around its best point."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.problem import Gaussian, Kernel, LocalProblem, Tricube, check_solvable
from fitline.solver.local.proportions import choose_proportions
from fitline.solver.local.robust import pilot_weights, robustness_weights
from fitline.solver.local.scoring import FEWEST_SITES, BlockScorer, Scorer
from fitline.solver.local.sites import MergedRows, column_spreads

SEARCH_EVALUATIONS = 20

_GRID_RATIO = 2.0
_GRID_SIZES = (8, 64)
_PARABOLIC_STEPS = 5
_RESOLUTION = 0.003  # relative
_EQUAL = 1e-11  # relative: errors this close differ by rounding alone
_MODEST_DF = 8
_HOPELESS = 3.0  # times the best error so far
_STANDARD_ERRORS = 3.0
_GLIMPSE_SITES = {True: 8192, False: 256}  # by whether a pass takes linear time


@dataclass(frozen=True)
class Choice:
    kernel: Kernel
    candidates: Floats  # ascending: k, multiples of the chosen k for several columns, or spans
    loo_mse: Floats  # exact for each candidate; NaN if no row can be left out
    undersmoothed: bool


@dataclass(frozen=True)
class _Scale:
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


@dataclass(frozen=True)
class Search:
    """What to look for."""

    family: Literal["gaussian", "tricube"]
    robust: bool = False
    neighbours: int = 0
    groups: Sequence[int] = ()  # for each predictor; those of different groups get their own k
    block_order: Indices | None = None  # leave out runs of rows in this order, and not single x


@np.errstate(all="ignore")
def choose_bandwidth(problem: LocalProblem, search: Search) -> Choice:
    """The bandwidth of least error on rows left out.

    If robust, outliers are neither fitted nor scored. The other rows keep their whole weight,
    since graded weights would favour the bandwidth that they came from.
    """
    merged = MergedRows.of(problem)
    spreads = column_spreads(problem.x)
    spreads[spreads == 0] = 1

    def scale_in(units: Floats) -> _Scale:
        scale = _k_scale(merged, units) if search.family == "gaussian" else _span_scale(problem)
        return replace(scale, neighbours=search.neighbours)

    even = scale_in(spreads)
    check_solvable(problem, widest := even.kernel(even.upper))

    def search_among(rows: MergedRows) -> Choice:
        order = search.block_order
        scorer = Scorer(rows, widest) if order is None else BlockScorer(rows, widest, order)
        if even.spreads is None or len(set(search.groups)) < 2:
            return _search(rows, even, scorer)
        multiples = choose_proportions(
            scorer, lambda tried: Gaussian(tuple(tried * spreads), search.neighbours), search.groups
        )
        units = np.minimum(multiples * spreads, sys.float_info.max)
        return _search(rows, scale_in(units), scorer)

    if not search.robust:
        return search_among(merged)
    kept = pilot_weights(merged, spreads) > 0
    choice = search_among(MergedRows.of(problem, kept.astype(np.float64)))
    confirmed = robustness_weights(problem, choice.kernel) > 0
    if np.array_equal(kept, confirmed):
        return choice
    return search_among(MergedRows.of(problem, confirmed.astype(np.float64)))


def _k_scale(merged: MergedRows, spreads: Floats) -> _Scale:
    x, n_rows = merged.sites.x, len(merged.y)
    if len(x) == 1:
        return _Scale(1.0, 1.0, n_rows, (1.0,) * x.shape[1])
    if x.shape[1] == 1:
        gaps, extent, units = np.diff(x[:, 0]), x[-1, 0] - x[0, 0], (1.0,)
    else:
        from scipy.spatial import KDTree

        points = (x - x[0]) / spreads
        gaps = np.asarray(KDTree(points).query(points[:: len(x) // 1000 + 1], k=[2])[0])
        extent, units = np.linalg.norm(np.ptp(points, axis=0)), tuple(spreads.tolist())
    upper = min(10 * float(extent), sys.float_info.max / max(*units, 1.0))
    gap = np.median(gaps) if len(x) >= FEWEST_SITES else gaps.min()
    return _Scale(max(float(gap) / 2, sys.float_info.min), upper, n_rows, units)


def _span_scale(problem: LocalProblem) -> _Scale:
    n_rows = len(problem.y)
    fewest = problem.n_terms + 2  # one row is left out, and the farthest has no weight
    if fewest > n_rows:
        return _Scale(2.0, 2.0, n_rows, None)
    return _Scale(fewest / n_rows, 1.0, n_rows, None)


def _search(merged: MergedRows, scale: _Scale, scorer: Scorer) -> Choice:
    if not len(scorer.scored):
        return Choice(scale.kernel(scale.upper), np.array([scale.upper]), np.array([np.nan]), False)
    errors: dict[float, float] = {}

    def best_after(*bandwidths: float) -> float:
        for bandwidth in map(scale.snap, bandwidths):
            errors[bandwidth] = scorer.score(scale.kernel(bandwidth)).mse
        least = min(errors.values()) * (1 + _EQUAL)
        return max(bandwidth for bandwidth, error in errors.items() if not error > least)

    grid, best = scale.grid(), best_after(scale.upper)
    linear_time = merged.problem.x.shape[1] == 1 and merged.problem.intercept
    for bandwidth in _contenders(scorer, scale, linear_time):
        best = best_after(bandwidth)
        if not linear_time and errors[bandwidth] > _HOPELESS * errors[best]:
            break  # narrower still is no better, and each pass grows dearer
    while untried := [near for near in _around(grid, best) if near not in errors]:
        best = best_after(*untried)

    beside = [near for near in _around(sorted(errors), best) if near != best]
    best = best_after(*(best * math.sqrt(near / best) for near in beside))
    for _ in range(_PARABOLIC_STEPS):
        bracket = _around(sorted(errors), best)
        step = _vertex({math.log(near / best): errors[near] for near in bracket})
        if abs(step) < _RESOLUTION:
            break
        best = best_after(best * math.exp(step))

    kernel = scale.kernel(best)
    candidates = sorted(bandwidth for bandwidth in errors if math.isfinite(errors[bandwidth]))
    at_limit = best == scale.lower < scale.upper and len(merged.sites.y) >= FEWEST_SITES
    spendthrift = best < scale.upper and scorer.score(kernel).df_model > max(
        scale.n_rows / 4, _MODEST_DF
    )
    loo_mse = np.array([errors[bandwidth] for bandwidth in candidates])
    loo_mse = loo_mse * merged.y_unit * merged.y_unit
    unit = best if len(kernel.bandwidth) > 1 else 1.0
    return Choice(kernel, np.array(candidates) / unit, loo_mse, at_limit or spendthrift)


def _contenders(scorer: Scorer, scale: _Scale, linear_time: bool) -> list[float]:
    """The grid, less the points that a glimpse of many rows shows to be plainly worse."""
    size = _GLIMPSE_SITES[linear_time]
    if len(scorer.scored) <= 4 * size:
        return scale.grid()
    sites = np.sort(np.random.default_rng(0).choice(scorer.scored, size, replace=False))
    losses: dict[float, Floats] = {}
    for bandwidth in scale.grid():
        loss = scorer.losses(scale.kernel(bandwidth), sites)
        least = min((other.mean() for other in losses.values()), default=math.inf)
        if loss.mean() <= _HOPELESS * least:
            losses[bandwidth] = loss
        elif not linear_time:
            break
    best = min(losses.values(), key=lambda loss: float(loss.mean()), default=np.zeros(size))
    allowance = _STANDARD_ERRORS / math.sqrt(size)
    return [
        bandwidth
        for bandwidth, loss in losses.items()
        if loss.mean() <= _HOPELESS * best.mean()
        and (loss - best).mean() <= allowance * (loss - best).std()
    ]


def _around(ordered: list[float], value: float) -> list[float]:
    """The value and its one or two neighbours."""
    place = ordered.index(value)
    return ordered[max(place - 1, 0) : place + 2]


def _vertex(points: dict[float, float]) -> float:
    """Where the parabola through three points, the middle one at 0, is least; else 0."""
    if len(points) < 3:
        return 0.0
    (left, at_left), (_, at_zero), (right, at_right) = points.items()
    slope_left, slope_right = (at_left - at_zero) / left, (at_right - at_zero) / right
    if not 0 < slope_right - slope_left < math.inf:
        return 0.0
    return (slope_right * left - slope_left * right) / (2 * (slope_right - slope_left))
