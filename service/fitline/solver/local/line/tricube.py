"""The tricube kernel in one predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.line.chebyshev import ORDER
from fitline.solver.local.line.direct import WIDEST, DirectSums, Terms
from fitline.solver.local.line.running_sums import Neighbourhoods, running_sums
from fitline.solver.local.line.tree import BlockTree
from fitline.solver.local.line.windows import NearestRows, mirror
from fitline.solver.local.problem import THIN_SHARE, Tricube
from fitline.solver.local.rounding import EPSILON, Exact
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Sums, Wanted

_INFINITELY_HEAVIER = 1e100
_CROWD = 100  # rows in a neighbourhood, and also queries: with fewer, direct sums are as quick
_EDGE_DOUBT = 1e-22  # rounding shifts a weight by this, or by a share of it too small to matter
_FEW_QUERIES = 6  # for more, the careful path's one walk down the tree is quicker
_FEWEST_BLOCKS = 8
_STAND_IN_ROUNDING = 32 * EPSILON
_TRUNCATION = 4e-5  # of the kernel's square by stand-ins, on a block as wide as the radius


@dataclass(frozen=True)
class TricubeWindows:
    """Weights from the distance to the nearer edge, which is exact where the weight is tiny."""

    first: Indices
    stop: Indices
    query: Floats
    left: Exact
    right: Exact
    radius: Floats
    deepest: Floats  # the distance from an edge at which the weight is about 1
    at_limit: Mask  # the edge has been moved out to reach enough sites

    def weigh(self, queries: Indices, base: Floats, offset: Floats | None) -> Floats:
        depth = _depth(self.left, self.right, queries, base, offset)
        at_limit = self.at_limit[queries]
        limit = np.where(depth > 0, _INFINITELY_HEAVIER, depth == 0) if at_limit.any() else None
        np.maximum(depth, 0, out=depth)
        share = depth / self.radius[queries]
        inner = ((share - 3) * share + 3) * (depth / self.deepest[queries])  # 1 - d³
        weights = inner * inner * inner
        return weights if limit is None else np.where(at_limit, limit, weights)

    def is_smooth(self, queries: Indices, low: Floats, high: Floats) -> Mask:
        # On one side of the query the kernel is a polynomial. Keeping a block's width from the edge
        # bounds how much the weights differ within it.
        query = self.query[queries]
        depth = np.minimum(self.left.to(low, queries), -self.right.to(high, queries))
        return ((low >= query) | (high <= query)) & (2 * depth > high - low)


def _profile(steps: Floats) -> Floats:
    inner = np.abs(steps)
    inner *= steps * steps
    np.subtract(1, inner, out=inner)
    np.maximum(inner, 0, out=inner)
    inner *= inner * inner
    return inner


class TricubeLine:
    def __init__(self, merged: MergedRows, tree: BlockTree, kernel: Tricube):
        x, x_unit = tree.x, tree.x_unit
        self._tree, self._direct = tree, DirectSums(merged, x, _profile, _EDGE_DOUBT)
        self._x, self._live, self._degree = x, merged.live, merged.problem.degree
        self._stretch = kernel.stretch
        self._rows_are_sites = merged.rows_are_sites
        rows = (
            x if self._rows_are_sites else merged.sites.x[:, 0].repeat(merged.rows_at_site) / x_unit
        )
        count = kernel.rank(len(rows))
        self._nearest = NearestRows(rows, count)
        self._nearest_live = None
        if merged.live_rows_at_site.sum() < len(rows):
            self._nearest_live = NearestRows(merged.live_rows(x), count)

    @property
    def nbytes(self) -> int:
        return self._nearest.nbytes + (self._nearest_live.nbytes if self._nearest_live else 0)

    def is_thin(self, query: Floats) -> Mask:
        rows = self._nearest.rows
        after = rows.searchsorted(query)
        left, right = rows.take(after - 1, mode="clip"), rows.take(after, mode="clip")
        beside = np.minimum(np.abs(query - left), np.abs(right - query))
        thin: Mask = beside > THIN_SHARE * self._stretch * self._nearest.distances(query)
        return thin

    def quick_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices | slice, Sums]]:
        if min(self._nearest.count, len(self._x), len(query)) < _CROWD:
            return iter(())
        return running_sums(self._x, self._live, self._neighbourhoods(query), self._degree, wanted)

    def direct_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices, Sums]]:
        near = self._neighbourhoods(query)
        yield from self._direct.over_sites(query, near.radius, near.first, near.stop, wanted)
        if len(query) <= _FEW_QUERIES:
            for lone in (near.stop - near.first > WIDEST).nonzero()[0].tolist():
                yield np.array([lone]), self._sums_over_blocks(near, lone, wanted)

    def _sums_over_blocks(self, near: Neighbourhoods, lone: int, wanted: Wanted) -> Sums:
        """Stand-ins serve exactly on each side of the query, where the kernel is a polynomial."""
        query, radius = near.query[lone], near.radius[lone]
        first, middle, stop = int(near.first[lone]), int(near.middle[lone]), int(near.stop[lone])
        points = self._tree.between((first, middle, stop), (stop - first) // _FEWEST_BLOCKS)
        assert points.offset is not None
        steps = (points.base - query + points.offset) / radius
        weighted_y = points.weight * points.level + points.excess
        error = squared_error = _STAND_IN_ROUNDING * float(np.abs(points.weight).sum())
        if wanted.variance:
            widths = points.offset.reshape(-1, ORDER)[:, 0] / radius
            masses = points.weight.reshape(-1, ORDER).sum(axis=1)
            squared_error += _TRUNCATION * float(masses @ widths**ORDER)
        variance_weight = points.variance_weight if wanted.variance else None
        terms = Terms(steps, points.weight, weighted_y, variance_weight)
        return self._direct.over_points(terms, radius[None], wanted, error, squared_error)

    def _neighbourhoods(self, query: Floats) -> Neighbourhoods:
        x, nearest = self._x, self._nearest
        first = nearest.starts(query)
        stop = first + nearest.count
        left, right = nearest.rows[first], nearest.rows[stop - 1]
        if not self._rows_are_sites:
            first, stop = x.searchsorted(left), x.searchsorted(right, side="right")
        radius = np.maximum(query - left, right - query) * self._stretch
        middle = np.minimum(np.maximum(x.searchsorted(query), first), stop)
        return Neighbourhoods(query, radius, first, middle, stop)

    def windows(self, query: Floats, nearest: Indices) -> TricubeWindows:
        """A neighbourhood with too few sites of positive weight is widened.

        First, rejected rows cease to count towards the span. Then the edge moves out to the site
        that completes the fit, and the weights are their limit as the edge just passes it.
        """
        x, last_needed = self._x, self._x[nearest[-1]]
        everyone = np.arange(len(query))

        def falls_short(farthest: Floats) -> Mask:
            edges = _edges(query, farthest, self._stretch)
            return ~(_depth(*edges, everyone, last_needed, None) > 0)

        farthest = self._nearest.farthest(query)
        short = falls_short(farthest)
        if self._nearest_live and short.any():
            farthest = np.where(short, self._nearest_live.farthest(query), farthest)
            short = falls_short(farthest)
        farthest = np.where(short, last_needed, farthest)
        stretch = np.where(short, 1.0, self._stretch)
        left, right = _edges(query, farthest, stretch)
        return TricubeWindows(
            first=x.searchsorted(left.rounded),
            stop=x.searchsorted(right.rounded, side="right"),
            query=query,
            left=left,
            right=right,
            radius=np.abs(farthest - query) * stretch,
            deepest=_depth(left, right, everyone, x[nearest[0]], None),
            at_limit=short,
        )


def _edges(query: Floats, farthest: Floats, stretch: Floats | float) -> tuple[Exact, Exact]:
    opposite, on_left = mirror(farthest, query), farthest <= query
    extra = np.minimum(np.abs(farthest - query) * (stretch - 1), 1e308)
    left = Exact(
        np.where(on_left, farthest, opposite.rounded), np.where(on_left, 0, opposite.error) - extra
    )
    right = Exact(
        np.where(on_left, opposite.rounded, farthest), np.where(on_left, opposite.error, 0) + extra
    )
    return left, right


def _depth(
    left: Exact, right: Exact, queries: Indices, base: Floats, offset: Floats | None
) -> Floats:
    """How far inside the nearer edge a point lies."""
    from_left, from_right = left.to(base, queries), right.to(base, queries)
    if offset is not None:
        from_left += offset
        from_right += offset
    return np.minimum(from_left, np.negative(from_right, out=from_right), out=from_left)
