"""Local fits in several predictors: by tiles, then carefully wherever their bound fails."""

import sys

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.problem import Gaussian, Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fits, Wanted, fits_from_sums
from fitline.solver.local.space.kernels import (
    GaussianSpace,
    LogWeights,
    SpaceKernel,
    TricubeSpace,
    squared_distances,
)
from fitline.solver.local.space.monomials import Monomials
from fitline.solver.local.space.pivoted import Neighbours, pivoted_fits
from fitline.solver.local.space.tiles import group_queries, tile_sums

_CELLS = 2**18
# Between log weights in order. Any wider gap gives all but the same fit, and the bound checks it.
_NARROWEST_GAP, _WIDEST_GAP = 32.0, 100.0
_LEAST_LOG_WEIGHT = -600.0  # its inverse must not overflow


class SpaceFitter:
    def __init__(self, merged: MergedRows, kernel: Kernel):
        problem = merged.problem
        self._merged = merged
        self._basis = Monomials(problem.x.shape[1], problem.degree, problem.intercept)
        self._kernel: SpaceKernel = (
            GaussianSpace(merged, kernel)
            if isinstance(kernel, Gaussian)
            else TricubeSpace(merged, kernel)
        )

    @property
    def nbytes(self) -> int:
        return self._kernel.x.nbytes

    def prepare(self) -> None:
        """Nothing here is built on first use."""

    def fit(self, sites: Floats, wanted: Wanted) -> Fits:
        query, merged = np.ascontiguousarray(sites.T), self._merged
        fits = Fits.unknown(len(sites), len(query), wanted)
        for tile in group_queries(query, self._kernel, self._basis):
            sums = tile_sums(merged.live, self._kernel, self._basis, query[:, tile], wanted)
            fits.put(tile, fits_from_sums(sums, merged))
        self._fill_carefully(fits, query, leave_out=False)
        return fits

    def fit_without(self, sites: Floats) -> Fits:
        fits = Fits.unknown(len(sites), sites.shape[1], Wanted())
        self._fill_carefully(fits, sites.T, leave_out=True)
        return fits

    def fit_anywhere(self, query: Floats, wanted: Wanted) -> tuple[Fits, Mask]:
        fits = self.fit(query, wanted)
        x, units = self._merged.sites.x.T, self._kernel.units
        reach, thin = self._kernel.thin_beyond(query.T), np.ones(len(query), np.bool_)
        # Most queries are settled by a few sites; only the rest need meet them all.
        for count in (8, 64, 1024, x.shape[1]):
            some = x[:, :: max(x.shape[1] // count, 1)]
            for part in _batches(np.flatnonzero(thin), some.shape[1]):
                distances = squared_distances(some, query[part].T, units)
                thin[part] = distances.min(axis=1) > reach[part] ** 2
        return fits, thin

    def _fill_carefully(self, fits: Fits, query: Floats, leave_out: bool) -> None:
        """Try the heaviest sites first, and more of them while the bound is not met."""
        x, n_terms = self._kernel.x, len(self._basis)
        for batch in _batches(fits.missing(), x.shape[1]):
            logs = self._kernel.log_weights(query[:, batch])
            if leave_out:
                logs.sites[(x[:, None] == query[:, batch, None]).all(axis=0)] = -np.inf
            pending, kept = np.arange(len(batch)), 8 * n_terms + 16
            while len(pending):
                kept = min(kept, x.shape[1])
                failed = []
                for part in _batches(pending, kept * n_terms):
                    some = LogWeights(*(array[part] for array in logs))
                    found = self._fit_heaviest(query[:, batch[part]], some, kept)
                    fits.fill(batch[part], found)
                    failed.append(part[found.missing()])
                if kept == x.shape[1]:
                    break
                pending, kept = np.concatenate(failed), 6 * kept

    def _fit_heaviest(self, query: Floats, logs: LogWeights, kept: int) -> Fits:
        live, basis, x = self._merged.live, self._basis, self._kernel.x
        totals = logs.sites + np.log(live.weight)
        n_omitted = x.shape[1] - kept
        sites = np.argpartition(-totals, min(kept, x.shape[1] - 1), axis=1)[:, : kept + 1]
        order = np.argsort(-np.take_along_axis(totals, sites, axis=1), axis=1)
        sites = np.take_along_axis(sites, order, axis=1)
        ordered = np.take_along_axis(totals, sites, axis=1)
        root_weight, narrowed = _root_weights(ordered, len(basis))
        omitted = root_weight[:, -1] * np.sqrt(n_omitted)
        sites, root_weight = sites[:, :kept], root_weight[:, :kept]

        origin = basis.origin(x[:, sites[:, 0]])
        offsets = x[:, sites] - origin[:, :, None]
        units = np.abs(offsets).max(axis=2)
        units[units == 0] = 1
        corner = np.maximum(origin - x.min(axis=1)[:, None], x.max(axis=1)[:, None] - origin)
        level = live.y[sites[:, 0]] * basis.intercept
        near = Neighbours(
            terms=basis.terms(offsets / units[:, :, None]).swapaxes(0, 1),
            level=level,
            y=live.y[sites] - level[:, None] + live.y_error[sites],
            root_weight=root_weight,
            weight_doubt=np.minimum(np.take_along_axis(logs.doubt, sites, axis=1), 1.0),
            narrowed=narrowed[:, :kept],
            variance_ratio=live.variance_weight[sites] / live.weight[sites] / live.weight[sites],
            omitted_root_weight=omitted,
            largest_terms=basis.terms(corner / units).T,
            largest_y=2 * float(np.abs(live.y).max()),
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
