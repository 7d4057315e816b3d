"""The fast path in several predictors: sums by matrix products, for a tile of queries at a time."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Gram, Sums, Wanted
from fitline.solver.local.space.kernels import SpaceKernel
from fitline.solver.local.space.monomials import Monomials
from fitline.solver.local.space.points import halves, middle
from fitline.solver.ranges import column_ranges

_MOST_QUERIES, _FEWEST_QUERIES = 2048, 16  # in a tile
_WIDEST_TILE = 16.0  # in bandwidths, over the degree: a term's cancellation grows with its power
_BLOCK_QUERIES, _BLOCK_SITES = 192, 384  # weights made at a time, to stay in the cache
_MOST_CELLS = 2**22
_VECTOR_WIDTH = 8
_ROUNDING = 8 * EPSILON


class Extent:
    """The live sites, with what bounds their terms. Queries would each pass over them for it."""

    def __init__(self, live: Sites):
        self.live, self.weight = live, float(live.weight.sum())
        self.largest_y = float(np.abs(live.y).max())
        self._lows, self._highs = np.array(column_ranges(live.x))[:, :, None]

    def corner(self, origin: Floats) -> Floats:
        """The longest step along each column from each origin, (d, m), to any site."""
        steps: Floats = np.maximum(origin - self._lows, self._highs - origin)
        return steps


def group_queries(
    query: Floats, widths: Floats, kernel: SpaceKernel, basis: Monomials
) -> Iterator[Indices]:
    """Split (d, m) queries into tiles that are compact, so that one centre serves each."""
    most = max(1, min(_MOST_QUERIES, _MOST_CELLS // len(basis) ** 2))
    widest = _WIDEST_TILE * kernel.deviation / max(basis.degree, 1)

    def is_compact(members: Indices, extent: float) -> bool:
        if len(members) <= _FEWEST_QUERIES or len(members) > most:
            return len(members) <= most
        allowed = widest if len(members) <= _BLOCK_QUERIES else min(widest, kernel.reach)
        return bool(extent <= allowed * np.sort(widths[members])[len(members) // 4])

    return halves(query, kernel.units, is_compact)


def tile_sums(
    extent: Extent,
    kernel: SpaceKernel,
    basis: Monomials,
    query: Floats,
    widths: Floats,
    wanted: Wanted,
) -> Sums:
    live = extent.live
    n_terms, n_queries, centre = len(basis), query.shape[1], middle(query)
    origin, units = basis.origin(centre), kernel.units[:, None]
    tile = kernel.tile(query, widths, centre)
    upper = _pairs(n_terms + 1)  # of the terms and y
    plain = np.zeros((n_queries, len(upper[0])))
    squared = np.zeros_like(plain)

    step = _BLOCK_SITES * max(1, _BLOCK_QUERIES // n_queries)
    step = max(1, min(step, _MOST_CELLS // len(upper[0])))
    for start in range(0, len(tile.sites), step):
        part = slice(start, start + step)
        sites = tile.sites[part]
        terms = basis.terms((kernel.x.take(sites, axis=1) - origin) / units)
        factors = np.vstack([terms, live.y[sites]])
        products = ((factors * live.weight[sites])[upper[0]] * factors[upper[1]]).T
        for first in range(0, n_queries, _BLOCK_QUERIES):
            queries = slice(first, first + _BLOCK_QUERIES)
            weights = tile.weigh(queries, part)
            plain[queries] += weights @ products
            if wanted.variance:
                weights *= weights
                weights *= live.variance_weight[sites] / live.weight[sites]
                squared[queries] += weights @ products

    largest = np.append(basis.terms(extent.corner(origin) / units), extent.largest_y)
    absolute_noise = np.square(largest)[:, None] * (tile.doubt * extent.weight)

    def unpack(packed: Floats) -> tuple[Floats, Floats]:
        matrix = np.empty((n_terms + 1, n_terms + 1, n_queries))
        matrix[upper] = matrix[upper[::-1]] = packed.T
        return matrix, np.sqrt(_ROUNDING * matrix.diagonal().T + absolute_noise)

    matrix, noise = unpack(plain)
    squared_gram = None
    if wanted.variance:
        squared_matrix, squared_noise = unpack(squared)
        squared_gram = Gram(squared_matrix[:-1, :-1], squared_noise[:-1])
    at = (query - origin) / units
    return Sums(
        gram=Gram(matrix[:-1, :-1], noise[:-1]),
        moments=matrix[-1, :-1],
        y_noise=noise[-1],
        at=basis.terms(at),
        gradient=basis.gradient(at, units) if wanted.slopes else None,
        squared=squared_gram,
    )


@lru_cache(8)
def _pairs(count: int) -> tuple[Indices, Indices]:
    """Each unordered pair, and a few again: matrix products are quickest in whole vector widths."""
    first, second = np.triu_indices(count)
    size = len(first) + -len(first) % _VECTOR_WIDTH
    return np.resize(first, size), np.resize(second, size)
