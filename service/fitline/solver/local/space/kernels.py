"""The two kernels in several predictors. Points have their columns on the first axis."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.cores import map_shared
from fitline.solver.local.problem import THIN_BEYOND, THIN_SHARE, Gaussian, Tricube
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import MergedRows, column_spreads
from fitline.solver.local.space.points import halves, middle, squared_distances

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PAIR_COST = 3  # of a query and a site, against one value in a plain pass
_REACH = 12.0  # in units of k: a tile leaves out the sites beyond this
_FARTHEST_FROM_CENTRE = 40.0  # in units of k: beyond, expanded squares cost the weights digits
_LEAST_EXPONENT = -300.0  # subnormal numbers would slow the products a hundredfold
_CELLS, _CACHE_CELLS = 2**18, 2**14
_GROUP, _FEW = 96, 4  # queries that share a search for their radii, and too few to gain by it
_FEWEST_IN_TREE = 64  # sites, doubled for each column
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
    """The kernel between a few queries and the sites, up to a factor for each query."""

    sites: Indices  # (m, s)
    logs: Floats  # (m, s)
    own: Floats  # (m,) at the query itself
    doubt: Floats  # (m, s) a bound on the error of each
    others: Floats  # (m,) a bound for any site not listed, with its own weight

    def take(self, some: Indices | Mask) -> "LogWeights":
        return LogWeights._make(part[some] for part in self)


class GaussianSpace:
    deviation, reach = 1.0, 2 * _REACH  # in widths: of the kernel, and of a tile that is full
    n_alike = 0  # sites whose weights are known to be of one size

    def __init__(self, merged: MergedRows, kernel: Gaussian):
        self.x = np.ascontiguousarray(merged.live.x.T)
        self.units = np.array(kernel.k)
        self._rows = merged.live_rows_at_site[merged.sites.weight > 0]
        self._rank = min(kernel.neighbours, int(self._rows.sum()))
        self._log_heaviest = np.log(merged.live.weight.max())

    @property
    def nbytes(self) -> int:
        """With the tree, which holds the sites again, their order, and its nodes."""
        has_tree = self._rank or self.finds_nearest
        return self._rows.nbytes + self.x.nbytes * (1 + has_tree) + 20 * len(self._rows) * has_tree

    def prepare(self) -> None:
        if self._rank or self.finds_nearest:
            _ = self._tree

    @property
    def finds_nearest(self) -> bool:
        """Whether a tree finds the sites near a query sooner than a pass over them all."""
        return len(self._rows) >= _FEWEST_IN_TREE << len(self.x)

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self._in_units(self.x), balanced_tree=False)

    def _in_units(self, points: Floats) -> Floats:
        scaled: Floats = (points.T - self.x[:, 0]) / self.units
        return scaled.clip(-_FARTHEST_IN_TREE, _FARTHEST_IN_TREE)

    def _nearest(self, query: Floats, count: int) -> tuple[Floats, Indices]:
        """The distances to the nearest sites, and those sites: (m, count)."""
        distances, sites = self._tree.query(self._in_units(query), count)
        return np.reshape(distances, (-1, count)), np.reshape(sites, (-1, count))

    def widths(self, query: Floats) -> Floats:
        """The factor on k at each query."""
        if not self._rank:
            return np.ones(query.shape[1])
        widths = np.empty(query.shape[1])
        step = _CELLS // self._rank + 1
        for start in range(0, len(widths), step):
            part = slice(start, start + step)
            distances, sites = self._nearest(query[:, part], min(self._rank, len(self._rows)))
            distances[:, 1:][self._rows[sites[:, :-1]].cumsum(axis=1) >= self._rank] = 0
            widths[part] = distances.max(axis=1) / 2
        return np.maximum(widths, 1)

    def thin_beyond(self, widths: Floats) -> Floats:
        """For each query, in the kernel's units."""
        return np.full(len(widths), THIN_BEYOND)

    def tile(self, query: Floats, widths: Floats, centre: Floats) -> Tile:
        units, stretches = self.units[:, None], np.square(widths)[:, None]
        reach = _REACH * widths.max()
        first = self.x[0].searchsorted(query[0].min() - reach * units[0, 0])
        stop = self.x[0].searchsorted(query[0].max() + reach * units[0, 0], side="right")
        points, at = (self.x[:, first:stop] - centre) / units, (query - centre) / units
        outside = np.maximum(np.abs(points) - np.abs(at).max(axis=1, keepdims=True), 0)
        near = np.flatnonzero(np.einsum("ds,ds->s", outside, outside) < reach * reach)
        points, sites = points.take(near, axis=1), near + first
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

    def log_weights(self, query: Floats, widths: Floats, count: int | None = None) -> LogWeights:
        """With a `count`, for only so many of the nearest sites."""
        x, twice = self.x[:, None], 2 * np.square(widths)[:, None]
        sites, beyond = np.arange(x.shape[2])[None], np.full(len(twice), np.inf)
        if count:
            found, sites = self._nearest(query, count)
            blur = 8 * EPSILON * (np.abs(self._in_units(query)).sum(axis=1) + found[:, -1])
            x, beyond = self.x[:, sites], np.maximum(found[:, -1] - blur, 0)

        # As a difference from the nearest site's, which holds its digits however far the query is.
        distances = squared_distances(x, query, self.units)
        logs, doubt = np.zeros_like(distances), np.zeros_like(distances)
        nearest = np.take_along_axis(x, distances.argmin(axis=1)[None, :, None], axis=2)
        for column, near, at, unit in zip(x, nearest, query, self.units, strict=True):
            step, lead = (column - near) / unit, 2 * (near - at[:, None]) / unit
            logs -= step * (step + lead)
            doubt += np.abs(step) * (np.abs(step) + np.abs(lead))
        own = distances.min(axis=1) / twice[:, 0]
        return LogWeights(
            sites=np.broadcast_to(sites, logs.shape),
            logs=logs / twice,
            own=own,
            doubt=4 * EPSILON * doubt / twice,
            others=own - beyond * beyond / twice[:, 0] + self._log_heaviest,
        )


class TricubeSpace:
    deviation, reach, finds_nearest = 1 / 3, 0.5, False

    def __init__(self, merged: MergedRows, kernel: Tricube):
        rows = merged.problem.x
        self.x = np.ascontiguousarray(merged.live.x.T)
        self.units = _trimmed_spreads(rows)
        self._rows = np.ascontiguousarray(rows.T)
        self._rank = self.n_alike = kernel.rank(len(rows)) - 1
        self._stretch = kernel.stretch
        self.nbytes = self.x.nbytes + self._rows.nbytes

    def prepare(self) -> None:
        """Nothing here is built on first use."""

    def thin_beyond(self, widths: Floats) -> Floats:
        return THIN_SHARE * widths

    def tile(self, query: Floats, widths: Floats, centre: Floats) -> Tile:
        radii = widths[:, None]
        offsets = np.sqrt(squared_distances(query, centre, self.units))[0]
        from_centre = np.sqrt(squared_distances(self.x, centre, self.units))[0]
        sites = np.flatnonzero(from_centre <= (radii[:, 0] + offsets).max())
        points, units, common = self.x.take(sites, axis=1), self.units, None
        # Queries of one level agree in all its columns, whose part of a distance is found once.
        if 0 < np.count_nonzero(same := (query == centre).all(axis=1)) < len(query):
            common = squared_distances(points[same], centre[same], units[same])
            points, query, units = points[~same], query[~same], units[~same]

        def weigh(queries: slice, part: slice) -> Floats:
            shares = squared_distances(points[:, part], query[:, queries], units)
            if common is not None:
                shares += common[:, part]
            shares /= np.square(radii[queries])
            shares *= np.sqrt(shares)
            inner: Floats = np.maximum(np.subtract(1, shares, out=shares), 0, out=shares)
            inner *= inner * inner
            return inner

        # Rounding shifts a weight near the edge by this, or by a share of it too small to matter.
        return Tile(sites, weigh, np.full(len(radii), 1e-22))

    def log_weights(self, query: Floats, widths: Floats, count: int | None = None) -> LogWeights:
        radii = widths[:, None]
        distances = np.sqrt(squared_distances(self.x, query, self.units))
        shares = distances / radii
        rounding = (len(query) + 4) * EPSILON
        inside = shares < 1 - rounding
        logs = np.where(inside, 3 * np.log1p(-(shares**3)), _OUTSIDE * _ranks(distances, rounding))
        own = np.where(radii[:, 0] > 0, 0.0, _OUTSIDE * (distances.min(axis=1) == 0))
        sites = np.broadcast_to(np.arange(logs.shape[1]), logs.shape)
        doubt = np.where(inside, 3 * rounding / (1 - shares), 0.0)
        return LogWeights(sites, logs, own, doubt, np.full(len(own), -np.inf))

    def widths(self, query: Floats) -> Floats:
        """The radius at each query."""
        radii = np.empty(query.shape[1])

        def fill(group: Indices) -> None:
            points = query[:, group]
            rows, rank = self._near_edge(points) if len(group) > _FEW else (self._rows, self._rank)
            step = _CACHE_CELLS // rows.shape[1] + 1
            for start in range(0, len(group), step):
                distances = squared_distances(rows, points[:, start : start + step], self.units)
                distances.partition(rank, axis=1)
                radii[group[start : start + step]] = distances[:, rank]

        groups = [*halves(query, self.units, lambda members, _: len(members) <= _GROUP)]
        map_shared(fill, groups, _GROUP * self._rows.shape[1])
        return np.sqrt(radii) * self._stretch

    def _near_edge(self, points: Floats) -> tuple[Floats, int]:
        """The ring of rows that holds the edge for some close points, and its rank there."""
        centre = middle(points)
        distances = np.sqrt(squared_distances(self._rows, centre, self.units))[0]
        radius = np.partition(distances, self._rank)[self._rank]
        slack = 2 * np.sqrt(squared_distances(points, centre, self.units).max())
        slack += 1e-12 * (slack + radius)
        is_inside = distances < radius - slack
        ring = np.flatnonzero(~(is_inside | (distances > radius + slack)))
        return self._rows.take(ring, axis=1), self._rank - int(np.count_nonzero(is_inside))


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
