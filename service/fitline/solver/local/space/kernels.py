"""The two kernels in several predictors. Points have their columns on the first axis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.problem import THIN_BEYOND, THIN_SHARE, Gaussian, Tricube
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import MergedRows, column_spreads

_REACH = 12.0  # in units of k: a tile leaves out the sites beyond this
_FARTHEST_FROM_CENTRE = 40.0  # in units of k: beyond, expanded squares cost the weights digits
_LEAST_EXPONENT = -300.0  # subnormal numbers would slow the products a hundredfold
_CELLS = 2**18
_FARTHEST_IN_TREE = 1e150  # so that squares do not overflow
# Sites outside a neighbourhood enter it in order of distance, each with infinitely less weight
# than the last. They count only where the sites inside leave the polynomial undetermined.
_OUTSIDE = -1e4


class Tile(NamedTuple):
    """The kernel between a group of queries and the sites near them."""

    sites: Indices
    weigh: Callable[[slice, slice], Floats]  # for slices of the queries and of those sites
    doubt: Floats  # (queries,) a bound on the absolute error of any weight, omitted ones included


class LogWeights(NamedTuple):
    """The kernel between a few queries and every site, up to a factor for each query."""

    sites: Floats  # (m, s)
    own: Floats  # (m,) at the query itself
    doubt: Floats  # (m, s) a bound on the error of each


def squared_distances(x: Floats, query: Floats, units: Floats) -> Floats:
    """(d, s) and (d, m) give (m, s)."""
    total = np.zeros((query.shape[1], x.shape[1]))
    for column, at, unit in zip(x, query, units, strict=True):
        steps = column - at[:, None]
        steps /= unit
        steps *= steps
        total += steps
    return total


class GaussianSpace:
    def __init__(self, merged: MergedRows, kernel: Gaussian):
        self.x = np.ascontiguousarray(merged.live.x.T)
        self.units = np.array(kernel.k)
        self._rank, self._tree = 0, None
        if kernel.neighbours:
            from scipy.spatial import KDTree

            self._tree = KDTree(self._in_units(merged.live_rows(merged.live.x).T))
            self._rank = min(kernel.neighbours, self._tree.n)

    def _in_units(self, points: Floats) -> Floats:
        scaled: Floats = (points.T - self.x[:, 0]) / self.units
        return scaled.clip(-_FARTHEST_IN_TREE, _FARTHEST_IN_TREE)

    def _stretches(self, query: Floats) -> Floats:
        """(m, 1): the square of the factor on k at each query."""
        if self._tree is None:
            return np.ones((query.shape[1], 1))
        distances: Floats = np.asarray(self._tree.query(self._in_units(query), [self._rank])[0])
        return np.maximum(distances**2 / 4, 1)

    def bandwidth(self, query: Floats) -> float:
        """The standard deviation of the kernel at one query, (d, 1), in its units."""
        return 1.0

    def thin_beyond(self, query: Floats) -> Floats:
        """For each query, in the kernel's units."""
        return np.full(query.shape[1], THIN_BEYOND)

    def tile(self, query: Floats, centre: Floats) -> Tile:
        units, stretches = self.units[:, None], self._stretches(query)
        points, at = (self.x - centre) / units, (query - centre) / units
        outside = np.maximum(np.abs(points) - np.abs(at).max(axis=1, keepdims=True), 0)
        sites = np.flatnonzero(
            np.einsum("ds,ds->s", outside, outside) < _REACH**2 * stretches.max()
        )
        points = points.take(sites, axis=1)
        point_squares, at_squares = np.square(points).sum(axis=0), np.square(at).sum(axis=0)
        # -|x - q|²/2 as one matrix product, in base 2, where the exponential is quickest.
        left = np.column_stack([at.T, -at_squares / 2, np.ones(len(at_squares))]) / np.log(2)
        left /= stretches
        right = np.vstack([points, np.ones(len(sites)), -point_squares / 2])
        underflows = point_squares.max(initial=0) + at_squares.max() > -_LEAST_EXPONENT

        def weigh(queries: slice, part: slice) -> Floats:
            exponents: Floats = left[queries] @ right[:, part]
            if underflows:
                np.maximum(exponents, _LEAST_EXPONENT, out=exponents)
            return np.exp2(exponents, out=exponents)

        central = at_squares < _FARTHEST_FROM_CENTRE**2 * stretches[:, 0]
        return Tile(sites, weigh, np.where(central, np.exp(-(_REACH**2) / 2), np.inf))

    def log_weights(self, query: Floats) -> LogWeights:
        # As a difference from the nearest site's, which holds its digits however far the query is.
        distances = squared_distances(self.x, query, self.units)
        logs, doubt = np.zeros_like(distances), np.zeros_like(distances)
        nearest = self.x[:, distances.argmin(axis=1), None]
        for column, near, at, unit in zip(self.x, nearest, query, self.units, strict=True):
            step, lead = (column - near) / unit, 2 * (near - at[:, None]) / unit
            logs -= step * (step + lead)
            doubt += np.abs(step) * (np.abs(step) + np.abs(lead))
        twice = 2 * self._stretches(query)
        return LogWeights(
            logs / twice, distances.min(axis=1) / twice[:, 0], 4 * EPSILON * doubt / twice
        )


class TricubeSpace:
    def __init__(self, merged: MergedRows, kernel: Tricube):
        rows = merged.problem.x
        self.x = np.ascontiguousarray(merged.live.x.T)
        self.units = _trimmed_spreads(rows)
        self._rows = rows.T
        self._rank = kernel.rank(len(rows)) - 1
        self._stretch = kernel.stretch

    def bandwidth(self, query: Floats) -> float:
        return float(self._radii(query)[0]) / 3

    def thin_beyond(self, query: Floats) -> Floats:
        return THIN_SHARE * self._radii(query)

    def tile(self, query: Floats, centre: Floats) -> Tile:
        radii = self._radii(query)[:, None]
        offsets = np.sqrt(squared_distances(query, centre, self.units))[0]
        from_centre = np.sqrt(squared_distances(self.x, centre, self.units))[0]
        sites = np.flatnonzero(from_centre <= (radii[:, 0] + offsets).max())
        points = self.x.take(sites, axis=1)

        def weigh(queries: slice, part: slice) -> Floats:
            shares = squared_distances(points[:, part], query[:, queries], self.units)
            shares /= np.square(radii[queries])
            shares *= np.sqrt(shares)
            inner: Floats = np.maximum(1 - shares, 0, out=shares)
            return inner * inner * inner

        # Rounding shifts a weight near the edge by this, or by a share of it too small to matter.
        return Tile(sites, weigh, np.full(len(radii), 1e-22))

    def log_weights(self, query: Floats) -> LogWeights:
        radii = self._radii(query)[:, None]
        distances = np.sqrt(squared_distances(self.x, query, self.units))
        shares = distances / radii
        rounding = (len(query) + 4) * EPSILON
        inside = shares < 1 - rounding
        logs = np.where(inside, 3 * np.log1p(-(shares**3)), _OUTSIDE * _ranks(distances, rounding))
        own = np.where(radii[:, 0] > 0, 0.0, _OUTSIDE * (distances.min(axis=1) == 0))
        return LogWeights(logs, own, np.where(inside, 3 * rounding / (1 - shares), 0.0))

    def _radii(self, query: Floats) -> Floats:
        radii = np.empty(query.shape[1])
        step = _CELLS // self._rows.shape[1] + 1
        for start in range(0, len(radii), step):
            distances = squared_distances(self._rows, query[:, start : start + step], self.units)
            distances.partition(self._rank, axis=1)
            radii[start : start + step] = np.sqrt(distances[:, self._rank]) * self._stretch
        return radii


SpaceKernel = GaussianSpace | TricubeSpace


def _ranks(distances: Floats, rounding: float) -> Floats:
    """1 for the nearest in each row, and so on; distances equal up to rounding share a rank."""
    order = distances.argsort(axis=1)
    ordered = np.take_along_axis(distances, order, axis=1)
    farther = np.diff(ordered, axis=1, prepend=-np.inf) > rounding * ordered
    ranks = np.empty_like(distances)
    np.put_along_axis(ranks, order, farther.cumsum(axis=1), axis=1)
    return ranks


def _trimmed_spreads(x: Floats) -> Floats:
    """R's divisors: the standard deviation without the lowest and highest tenth, where not 0."""
    trim = -(-len(x) // 10)
    trimmed, whole = column_spreads(np.sort(x, axis=0)[trim : len(x) - trim]), column_spreads(x)
    return np.where(trimmed > 0, trimmed, np.where(whole > 0, whole, 1.0))
