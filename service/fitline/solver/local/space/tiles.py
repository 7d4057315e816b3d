"""The fast path in several predictors: sums by matrix products, for a tile of queries at a time."""

from collections.abc import Iterator

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import EPSILON, Gram, Sums, Wanted
from fitline.solver.local.space.basis import Basis
from fitline.solver.local.space.kernels import SpaceKernel

_MOST_QUERIES, _FEWEST_QUERIES = 256, 16
_BLOCK_CELLS = 2**16  # of weights at a time, to stay in the cache
_MOST_CELLS = 2**22
_ROUNDING = 8 * EPSILON


def group_queries(query: Floats, kernel: SpaceKernel, n_terms: int) -> Iterator[Indices]:
    """Split (d, m) queries into tiles that are compact, so that one centre serves each."""
    most = max(1, min(_MOST_QUERIES, _MOST_CELLS // n_terms**2))
    pending = [np.arange(query.shape[1])] if query.size else []
    while pending:
        members = pending.pop()
        extents = np.ptp(query[:, members], axis=1) / kernel.units
        wide = extents.max() > 2 * kernel.widest_tile and len(members) > _FEWEST_QUERIES
        if len(members) <= most and not wide:
            yield members
        else:
            pending += np.array_split(members[query[extents.argmax(), members].argsort()], 2)


def tile_sums(
    live: Sites, kernel: SpaceKernel, basis: Basis, query: Floats, wanted: Wanted
) -> Sums:
    n_terms, n_queries = len(basis), query.shape[1]
    centre = query.min(axis=1, keepdims=True) / 2 + query.max(axis=1, keepdims=True) / 2
    origin, units = basis.origin(centre), kernel.units[:, None]
    tile = kernel.tile(query, centre)
    upper = np.triu_indices(n_terms + 1)  # of the products of the terms and y
    plain = np.zeros((n_queries, len(upper[0])))
    squared = np.zeros_like(plain)

    step = max(1, min(_BLOCK_CELLS // n_queries, _MOST_CELLS // len(upper[0])))
    for start in range(0, len(tile.sites), step):
        part = slice(start, start + step)
        sites = tile.sites[part]
        terms = basis.terms((kernel.x.take(sites, axis=1) - origin) / units)
        factors = np.vstack([terms, live.y[sites]])
        products = (factors * live.weight[sites])[upper[0]] * factors[upper[1]]
        weights = tile.weigh(part)
        plain += weights @ products.T
        if wanted.variance:
            products *= live.variance_weight[sites] / live.weight[sites]
            squared += np.square(weights, out=weights) @ products.T

    corner = np.maximum(origin[:, 0] - kernel.x.min(axis=1), kernel.x.max(axis=1) - origin[:, 0])
    largest = np.append(basis.terms(corner[:, None] / units), np.abs(live.y).max())
    absolute_noise = np.square(largest)[:, None] * (tile.doubt * live.weight.sum())

    def unpack(packed: Floats) -> tuple[Floats, Floats]:
        matrix = np.empty((n_terms + 1, n_terms + 1, n_queries))
        matrix[upper] = matrix[upper[::-1]] = packed.T
        return matrix, np.sqrt(_ROUNDING * matrix.diagonal().T + absolute_noise)

    matrix, noise = unpack(plain)
    squared_matrix, squared_noise = unpack(squared)
    at = (query - origin) / units
    return Sums(
        gram=Gram(matrix[:-1, :-1], noise[:-1]),
        moments=matrix[-1, :-1],
        y_noise=noise[-1],
        at=basis.terms(at),
        gradient=basis.gradient(at, units) if wanted.slopes else None,
        squared=Gram(squared_matrix[:-1, :-1], squared_noise[:-1]) if wanted.variance else None,
    )
