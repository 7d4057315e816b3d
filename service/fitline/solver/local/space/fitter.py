"""Local fits in several predictors: from quick sums, then carefully wherever their bound fails."""

import math
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.caching import cached_property
from fitline.solver.cores import map_shared
from fitline.solver.local.problem import THIN_STRETCH, Gaussian, Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fits, Wanted, fits_from_sums
from fitline.solver.local.space.discrete import FAINT, NEARLY_FAINT
from fitline.solver.local.space.kernels import (
    PAIR_COST,
    GaussianSpace,
    LogWeights,
    SpaceKernel,
    TricubeSpace,
)
from fitline.solver.local.space.lattice import lattice_sums
from fitline.solver.local.space.monomials import Monomials
from fitline.solver.local.space.pivoted import Neighbours, pivoted_fits
from fitline.solver.local.space.points import squared_distances
from fitline.solver.local.space.tiles import Extent, group_queries, orthonormal_turn, tile_sums
from fitline.solver.sampling import sample_rows

_CELLS, _FIRST_CELLS = 2**18, 2**11
_TYPICAL_ROWS = 63
_CAREFUL_COST = 30  # of a query, against one by sums
# Between log weights in order. Any wider gap gives all but the same fit, and the bound checks it.
_NARROWEST_GAP, _WIDEST_GAP = 32.0, 100.0
_LEAST_LOG_WEIGHT = -600.0  # its inverse must not overflow


class _Queries(NamedTuple):
    x: Floats  # (d, m)
    widths: Floats  # of the kernel at each, in its units

    def take(self, some: Indices) -> "_Queries":
        return _Queries(self.x.take(some, axis=1), self.widths.take(some))


class SpaceFitter:
    def __init__(self, merged: MergedRows, kernel: Kernel):
        problem = merged.problem
        self._merged, self._extent = merged, Extent(merged.live)
        self._basis = Monomials(problem.x.shape[1], problem.degree, problem.intercept)
        self._kernel: SpaceKernel = (
            GaussianSpace(merged, kernel)
            if isinstance(kernel, Gaussian)
            else TricubeSpace(merged, kernel)
        )
        self.has_levels = bool(self._extent.discrete.is_pair.any())
        self._thin_stretch = THIN_STRETCH[kernel.family]

    @property
    def nbytes(self) -> int:
        return self._kernel.nbytes

    def prepare(self) -> None:
        self._kernel.prepare()
        _ = self._widest_sound

    def fit(self, sites: Floats, wanted: Wanted) -> Fits:
        return self._fit(self._queries(sites), wanted)

    def fit_without(self, sites: Floats) -> Fits:
        fits = Fits.unknown(len(sites), sites.shape[1], Wanted())
        self._fill_carefully(fits, self._queries(sites), leave_out=True)
        return fits

    def fit_anywhere(self, query: Floats, wanted: Wanted) -> tuple[Fits, Mask]:
        queries = self._queries(query)
        x, units = self._merged.sites.x.T, self._kernel.units
        reach, thin = self._kernel.thin_beyond(queries.widths), np.ones(len(query), np.bool_)
        # Most queries are settled by a few sites; only the rest need meet them all.
        count = max(8, _FIRST_CELLS // max(len(query), 1))
        while len(unsettled := np.flatnonzero(thin)):
            some = x[:, :: max(x.shape[1] // count, 1)]
            for part in _batches(unsettled, some.shape[1]):
                distances = squared_distances(some, queries.x[:, part], units)
                thin[part] = distances.min(axis=1) > reach[part] ** 2
            if some.shape == x.shape:
                break
            count *= 12
        return self._fit(queries, wanted), thin | (queries.widths > self._widest_sound)

    @cached_property
    def _widest_sound(self) -> float:
        """A level with few rows stretches the kernel, which then smooths away what others show."""
        if not self.has_levels:
            return math.inf
        rows = self._merged.problem.x
        typical = np.median(self._queries(rows[sample_rows(len(rows), _TYPICAL_ROWS)]).widths)
        return self._thin_stretch * float(typical)

    def _queries(self, points: Floats) -> _Queries:
        x = np.ascontiguousarray(points.T)
        return _Queries(x, self._kernel.widths(x))

    def _fit(self, queries: _Queries, wanted: Wanted) -> Fits:
        merged, kernel, basis = self._merged, self._kernel, self._basis
        fits = Fits.unknown(len(queries.widths), len(queries.x), wanted)
        if isinstance(kernel, GaussianSpace) and len(kernel.x) == 2 and basis.intercept:
            plain = np.flatnonzero(queries.widths == 1)
            x = queries.x.take(plain, axis=1)
            for part, sums in lattice_sums(kernel.x, merged.live, kernel.units, basis, x, wanted):
                fits.put(plain[part], fits_from_sums(sums, merged))
        self._fill_by_tiles(fits, queries, wanted, by_value=False)
        if self._extent.discrete.gaps.any() and not wanted.slopes:
            self._fill_by_tiles(fits, queries, wanted, by_value=True)
        self._fill_carefully(fits, queries, leave_out=False)
        return fits

    def _fill_by_tiles(self, fits: Fits, queries: _Queries, wanted: Wanted, by_value: bool) -> None:
        merged, kernel, basis, missing = self._merged, self._kernel, self._basis, fits.missing()
        faint = NEARLY_FAINT if by_value else FAINT

        def fill(tile: Indices) -> None:
            own = queries.take(missing[tile])
            sums = tile_sums(self._extent, kernel, basis, *own, wanted, faint=faint)
            fits.fill(missing[tile], found := fits_from_sums(sums, merged))
            # Correlated columns fail the bound at every query, and a better basis mends that.
            is_worth_it = len(failed := found.missing()) * _CAREFUL_COST > len(tile)
            if is_worth_it and (turn := orthonormal_turn(sums, failed)) is not None:
                sums = tile_sums(self._extent, kernel, basis, *own, wanted, turn)
                fits.fill(missing[tile], fits_from_sums(sums, merged))

        tiles = [*group_queries(self._extent, *queries.take(missing), kernel, basis, by_value)]
        map_shared(fill, tiles, PAIR_COST * len(missing) * kernel.x.shape[1] // max(len(tiles), 1))

    def _fill_carefully(self, fits: Fits, query: _Queries, leave_out: bool) -> None:
        """Try the heaviest sites first, and more of them while the bound is not met."""
        n_sites, n_terms = self._kernel.x.shape[1], len(self._basis)
        pending, kept = fits.missing(), self._kernel.n_alike + 8 * n_terms + 16
        while len(pending):
            kept, failed = min(kept, n_sites), []
            for queries, logs in self._candidates(query, pending, kept, leave_out):
                for part in _batches(np.arange(len(queries)), kept * n_terms):
                    found = self._fit_heaviest(query.x[:, queries[part]], logs.take(part), kept)
                    fits.fill(queries[part], found)
                    failed.append(queries[part][found.missing()])
            if kept == n_sites:
                break
            pending, kept = np.concatenate(failed), 6 * kept

    def _candidates(
        self, query: _Queries, pending: Indices, kept: int, leave_out: bool
    ) -> Iterator[tuple[Indices, LogWeights]]:
        """Log weights, with the sites' own, that surely include the heaviest `kept` and one."""
        kernel, unsure = self._kernel, [pending[:0]]

        def weigh(queries: Indices, count: int | None) -> LogWeights:
            found = kernel.log_weights(*query.take(queries), count)
            if leave_out:
                is_own = (kernel.x[:, found.sites] == query.x[:, queries, None]).all(axis=0)
                found.logs[is_own] = -np.inf
            return found._replace(logs=found.logs + np.log(self._merged.live.weight[found.sites]))

        count = 2 * kept
        if kernel.finds_nearest and count < kernel.x.shape[1]:
            for batch in _batches(pending, count):
                found = weigh(batch, count)
                is_sure = (found.logs >= found.others[:, None]).sum(axis=1) > kept
                yield batch[is_sure], found.take(is_sure)
                unsure.append(batch[~is_sure])
            pending = np.concatenate(unsure)
        for batch in _batches(pending, kernel.x.shape[1]):
            yield batch, weigh(batch, None)

    def _fit_heaviest(self, query: Floats, logs: LogWeights, kept: int) -> Fits:
        live, basis, x = self._merged.live, self._basis, self._kernel.x
        n_omitted = x.shape[1] - kept
        places = np.argpartition(-logs.logs, min(kept, x.shape[1] - 1), axis=1)[:, : kept + 1]
        order = np.argsort(-np.take_along_axis(logs.logs, places, axis=1), axis=1)
        places = np.take_along_axis(places, order, axis=1)
        ordered = np.take_along_axis(logs.logs, places, axis=1)
        root_weight, narrowed = _root_weights(ordered, len(basis))
        omitted = root_weight[:, -1] * np.sqrt(n_omitted)
        places, root_weight = places[:, :kept], root_weight[:, :kept]
        sites = np.take_along_axis(logs.sites, places, axis=1)

        origin = basis.origin(x[:, sites[:, 0]])
        offsets = x[:, sites] - origin[:, :, None]
        units = np.abs(offsets).max(axis=2)
        units[units == 0] = 1
        level = live.y[sites[:, 0]] * basis.intercept
        near = Neighbours(
            terms=basis.terms(offsets / units[:, :, None]).swapaxes(0, 1),
            level=level,
            y=live.y[sites] - level[:, None] + live.y_error[sites],
            root_weight=root_weight,
            weight_doubt=np.minimum(np.take_along_axis(logs.doubt, places, axis=1), 1.0),
            narrowed=narrowed[:, :kept],
            variance_ratio=live.variance_weight[sites] / live.weight[sites] / live.weight[sites],
            omitted_root_weight=omitted,
            largest_terms=basis.terms(self._extent.corner(origin) / units).T,
            largest_y=2 * self._extent.largest_y,
            # A neighbourhood on a grid is often singular, and the limit then needs its rank.
            degenerate_to_rounding=basis.intercept and isinstance(self._kernel, TricubeSpace),
        )
        at = (query - origin) / units
        fits = pivoted_fits(near, basis.terms(at), basis.gradient(at, units), self._merged)
        if basis.intercept:
            lead = ordered[:, 0] - ordered[:, 1:2].max(axis=1, initial=-np.inf)
            _settle(fits, near, (lead > _WIDEST_GAP) & (query == origin).all(axis=0))
        own_weight = np.exp(np.minimum(logs.own - ordered[:, 0], -_LEAST_LOG_WEIGHT))
        # Kept finite, so that a row of weight 0 has leverage 0.
        self_weight = np.minimum(fits.self_weight * own_weight, sys.float_info.max)
        return fits._replace(self_weight=self_weight)


def _settle(fits: Fits, near: Neighbours, queries: Mask) -> None:
    """The fit passes through a site that outweighs all others, even if it is singular elsewhere."""
    assert fits.variance is not None
    fits.values[queries], fits.self_weight[queries] = near.level[queries], 1
    fits.variance[queries] = near.variance_ratio[queries, 0]


def _root_weights(descending_logs: Floats, n_terms: int) -> tuple[Floats, Mask]:
    """The roots of the weights, the first being 1, and which gaps before them were narrowed.

    Gaps are narrowed until twice as many sites as there are terms escape underflow.
    """
    gaps = -np.diff(descending_logs, axis=1, prepend=descending_logs[:, :1])
    depth = np.fmin(gaps[:, : 2 * n_terms], _WIDEST_GAP).sum(axis=1, keepdims=True)
    widest = (_WIDEST_GAP * (-_LEAST_LOG_WEIGHT / (depth + 1))).clip(_NARROWEST_GAP, _WIDEST_GAP)
    logs = -np.minimum(gaps, widest).cumsum(axis=1)
    present = (logs > _LEAST_LOG_WEIGHT) & (descending_logs > -np.inf)
    return np.where(present, np.exp(logs / 2), 0.0), gaps > widest


def _batches(queries: Indices, cells_each: int) -> list[Indices]:
    step = _CELLS // cells_each + 1
    return [queries[start : start + step] for start in range(0, len(queries), step)]
