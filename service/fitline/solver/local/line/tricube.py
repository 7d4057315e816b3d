"""The tricube kernel in one predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.line.running_sums import Neighbourhoods, running_sums
from fitline.solver.local.line.windows import NearestRows, mirror
from fitline.solver.local.problem import THIN_SHARE, Tricube
from fitline.solver.local.rounding import Exact
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Sums, Wanted

_INFINITELY_HEAVIER = 1e100
_CROWD = 128  # rows in a neighbourhood, and also queries: with fewer, the careful path is as quick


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


class TricubeLine:
    def __init__(self, merged: MergedRows, x: Floats, x_unit: float, kernel: Tricube):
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
        beside = np.abs(rows.take([after - 1, after], mode="clip") - query).min(axis=0)
        radius = np.abs(self._nearest.farthest(query) - query) * self._stretch
        thin: Mask = beside > THIN_SHARE * radius
        return thin

    def quick_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices | slice, Sums]]:
        x, nearest = self._x, self._nearest
        if min(nearest.count, len(x), len(query)) < _CROWD:
            return iter(())
        first = nearest.starts(query)
        stop = first + nearest.count
        left, right = nearest.rows[first], nearest.rows[stop - 1]
        if not self._rows_are_sites:
            first, stop = x.searchsorted(left), x.searchsorted(right, side="right")
        radius = np.maximum(query - left, right - query) * self._stretch
        middle = x.searchsorted(query).clip(first, stop)
        neighbourhoods = Neighbourhoods(query, radius, first, middle, stop)
        return running_sums(x, self._live, neighbourhoods, self._degree, wanted)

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
