"""The Gaussian kernel in one predictor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.line.direct import DirectSums
from fitline.solver.local.line.gauss_transform import BEYOND_REACH, REACH, GaussTransform
from fitline.solver.local.line.tree import BlockTree
from fitline.solver.local.line.windows import NearestRows, mirror
from fitline.solver.local.problem import THIN_BEYOND, Gaussian
from fitline.solver.local.rounding import Exact
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Sums, Wanted

_MOST_LOG_WEIGHT = 250.0  # the fit passes through a site this heavy, so more would change nothing
_NEGLIGIBLE = 28.0  # a share of the fit below exp(-28) is dropped
_FARTHEST_STEP = 20.0  # in units of k: subnormal weights would be slow


@dataclass(frozen=True)
class GaussianWindows:
    """Weights relative to the last of the degree + 1 nearest sites, so that those all count."""

    first: Indices
    stop: Indices
    query: Floats
    reference: Floats
    opposite: Exact  # the mirror of the reference
    k: Floats

    def weigh(self, queries: Indices, base: Floats, offset: Floats | None) -> Floats:
        # (x - q)² - (r - q)² in factors, which holds its digits however far the query is.
        near, far = base - self.reference[queries], self.opposite.to(base, queries)
        if offset is not None:
            near += offset
            far += offset
        near /= self.k[queries]
        far /= self.k[queries]
        near *= far
        near *= -0.5
        near[np.isnan(near)] = 0  # 0 × ∞, at the reference or its mirror
        weights: Floats = np.exp(np.minimum(near, _MOST_LOG_WEIGHT, out=near), out=near)
        return weights

    def is_smooth(self, queries: Indices, low: Floats, high: Floats) -> Mask:
        k = self.k[queries]
        distance = np.abs((low + high) / 2 - self.query[queries]) / k
        smooth: Mask = (high - low) / k * (distance + 2.5) <= 2
        return smooth


class _Gaps:
    """The places that have fewer than `count` rows within `reach`."""

    def __init__(self, rows: Floats, reach: float, count: int = 1):
        wide = np.flatnonzero(rows[count:] - rows[:-count] > reach)
        self._left = np.concatenate([[-np.inf], rows[wide], rows[-count, None]])
        self._right = np.concatenate([rows[count - 1, None], rows[wide + count], [np.inf]])
        self._reach, self.nbytes = reach, 2 * self._left.nbytes

    def holds(self, query: Floats) -> Mask:
        """For a count of 1."""
        gap = self._left.searchsorted(query) - 1
        thin: Mask = np.minimum(query - self._left[gap], self._right[gap] - query) > self._reach
        return thin

    def may_hold(self, query: Floats) -> Mask:
        """It errs only towards True, and only by rounding."""
        gap = self._left.searchsorted(query - self._reach, side="right") - 1
        sparse: Mask = self._right[gap] - query >= self._reach
        return sparse


def _profile(steps: Floats) -> Floats:
    steps.clip(-_FARTHEST_STEP, _FARTHEST_STEP, out=steps)
    exponents = steps * steps
    exponents *= -0.5
    weights: Floats = np.exp(exponents, out=exponents)
    return weights


class GaussianLine:
    def __init__(self, merged: MergedRows, tree: BlockTree, kernel: Gaussian):
        x, x_unit = tree.x, tree.x_unit
        k = kernel.k[0] / x_unit
        self._x, self._weight, self._k = x, merged.live.weight, k
        self._log_total = math.log(self._weight.sum())
        self._transform = GaussTransform(x, merged.live, k, merged.problem.degree)
        self._direct = DirectSums(merged, x, _profile, BEYOND_REACH)
        self._gaps = _Gaps(merged.sites.x[:, 0] / x_unit, THIN_BEYOND * k)
        self._nearest = self._sparse = None
        if kernel.neighbours:
            self._nearest = nearest = NearestRows(merged.live_rows(x), kernel.neighbours)
            self._sparse = _Gaps(nearest.rows, 2 * k, nearest.count)

    @property
    def nbytes(self) -> int:
        parts = self._transform, self._gaps, self._nearest, self._sparse
        return sum(part.nbytes for part in parts if part)

    def is_thin(self, query: Floats) -> Mask:
        return self._gaps.holds(query)

    def quick_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices | slice, Sums]]:
        if not (self._sparse and (is_stretched := self._sparse.may_hold(query)).any()):
            return self._transform.sums(query, wanted)
        is_stretched[is_stretched] = self._widths(query[is_stretched]) > self._k
        plain = np.flatnonzero(~is_stretched)
        return ((plain[part], sums) for part, sums in self._transform.sums(query[plain], wanted))

    def direct_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices, Sums]]:
        x, k = self._x, self._widths(query)
        reach = REACH * k
        first, stop = x.searchsorted(query - reach), x.searchsorted(query + reach, side="right")
        return self._direct.over_sites(query, k, first, stop, wanted)

    def _widths(self, query: Floats) -> Floats:
        if self._nearest is None:
            return np.full(len(query), self._k)
        return np.maximum(self._nearest.distances(query) / 2, self._k)

    def windows(self, query: Floats, nearest: Indices) -> GaussianWindows:
        x, k, degree = self._x, self._widths(query), len(nearest) - 1
        reference = x[nearest[-1]]
        opposite, distance = mirror(reference, query), np.abs(reference - query)

        # The nearest sites alone bound any other's share of the fit: it is at most its weight over
        # theirs, times a power of distance over spacing for the query, for itself and for its y.
        depth = _NEGLIGIBLE + self._log_total - np.log(self._weight[nearest].min(axis=0))
        if degree:
            spacing = np.diff(np.sort(x[nearest], axis=0), axis=0).min(axis=0)
            lever = np.minimum(2 * distance + 12 * k, distance + (x[-1] - x[0]))
            depth += 3 * degree * (np.log(lever) - np.log(spacing))
        slack = np.sqrt(2 * depth)
        beyond = k * (slack * slack / (np.hypot(distance / k, slack) + distance / k))
        left = np.minimum(reference, opposite.rounded) - beyond
        right = np.maximum(reference, opposite.rounded) + beyond
        first = x.searchsorted(np.nextafter(left, -np.inf))
        stop = x.searchsorted(np.nextafter(right, np.inf), side="right")
        return GaussianWindows(first, stop, query, reference, opposite, k)
