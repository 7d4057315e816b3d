"""The fast path in several predictors: sums by matrix products, for a tile of queries at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.cores import in_parts
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Gram, Sums, Wanted, inverse_cholesky
from fitline.solver.local.space.discrete import FAINT, Discrete, alike_in, without_idle_terms
from fitline.solver.local.space.kernels import PAIR_COST, SpaceKernel, Tile
from fitline.solver.local.space.monomials import Monomials
from fitline.solver.local.space.points import halves, middle
from fitline.solver.ranges import column_ranges

_MOST_QUERIES, _FEWEST_QUERIES = 2048, 16  # in a tile
_WIDEST_TILE = 16.0  # in bandwidths, over the degree: a term's cancellation grows with its power
_BLOCK_QUERIES, _BLOCK_SITES = 192, 384  # weights made at a time, to stay in the cache
_MOST_CELLS = 2**22
_VECTOR_WIDTH = 8
_NARROW = 3.5  # deviations of the kernel between the values of a discrete column
_ROUNDING = 8 * EPSILON


class Extent:
    """The live sites, with what bounds their terms. Queries would each pass over them for it."""

    def __init__(self, live: Sites):
        self.live, self.weight = live, float(live.weight.sum())
        self.largest_y = float(np.abs(live.y).max())
        self._lows, self._highs = np.array(column_ranges(live.x))[:, :, None]
        self.discrete = Discrete(live.x)

    def corner(self, origin: Floats) -> Floats:
        """The longest step along each column from each origin, (d, m), to any site."""
        steps: Floats = np.maximum(origin - self._lows, self._highs - origin)
        return steps


def group_queries(
    extent: Extent,
    query: Floats,
    widths: Floats,
    kernel: SpaceKernel,
    basis: Monomials,
    by_value: bool,
) -> Iterator[Indices]:
    """Split (d, m) queries into tiles that are compact, so that one centre serves each.

    With `by_value`, those of a tile agree in every discrete column, however wide the kernel.
    """
    most = max(1, min(_MOST_QUERIES, _MOST_CELLS // len(basis) ** 2))
    widest = _WIDEST_TILE * kernel.deviation / max(basis.degree, 1)

    def is_compact(own: Indices, members: Indices, side: float) -> bool:
        if len(members) <= _FEWEST_QUERIES or len(members) > most:
            return len(members) <= most
        allowed = widest if len(members) <= _BLOCK_QUERIES else min(widest, kernel.reach)
        return bool(side <= allowed * np.sort(widths[own[members]])[len(members) // 4])

    groups = [np.arange(len(widths))]
    if len(widths) > 1 and (gaps := extent.discrete.gaps).any():
        is_narrow = gaps / kernel.units > _NARROW * kernel.deviation * np.median(widths)
        is_narrow = (is_narrow | by_value) & extent.discrete.hold(query)
        groups = alike_in(query[is_narrow]) if is_narrow.any() else groups
    for own in groups:
        yield from (
            own[tile] for tile in halves(query[:, own], kernel.units, partial(is_compact, own))
        )


def tile_sums(
    extent: Extent,
    kernel: SpaceKernel,
    basis: Monomials,
    query: Floats,
    widths: Floats,
    wanted: Wanted,
    turn: Floats | None = None,
    faint: float = FAINT,
) -> Sums:
    """With `turn` (t, t), they are of those combinations of the terms."""
    n_terms, n_queries, centre = len(basis), query.shape[1], middle(query)
    origin, units = basis.origin(centre), kernel.units[:, None]
    tile = kernel.tile(query, widths, centre)
    upper = _pairs(n_terms + 1)  # of the terms and y

    def terms_at(sites: Indices) -> Floats:
        return basis.terms((kernel.x.take(sites, axis=1) - origin) / units)

    plain, squared, uncancelled = _weighted_products(
        extent.live, tile, terms_at, n_terms, wanted, turn
    )
    at, largest = (query - origin) / units, basis.terms(extent.corner(origin) / units)[:, 0]
    terms, gradient = basis.terms(at), basis.gradient(at, units) if wanted.slopes else None
    rounding: Floats | float = _ROUNDING
    if turn is not None:
        terms, largest = turn @ terms, np.abs(turn) @ largest
        gradient = None if gradient is None else turn @ gradient
        # What cancels in a combination is lost once here, and not squared as in the Gram matrix.
        own = plain[:, np.flatnonzero(upper[0] == upper[1])[:n_terms]]
        rounding = _ROUNDING * (1 + 2 * np.sqrt((uncancelled / own).max(axis=1)))
    largest = np.append(largest, extent.largest_y)
    absolute_noise = np.square(largest)[:, None] * (tile.doubt * extent.weight)

    def unpack(packed: Floats) -> tuple[Floats, Floats]:
        matrix = np.empty((n_terms + 1, n_terms + 1, n_queries))
        matrix[upper] = matrix[upper[::-1]] = packed.T
        return matrix, np.sqrt(rounding * matrix.diagonal().T + absolute_noise)

    matrix, noise = unpack(plain)
    squared_gram = None
    if wanted.variance:
        squared_matrix, squared_noise = unpack(squared)
        squared_gram = Gram(squared_matrix[:-1, :-1], squared_noise[:-1])
    sums = Sums(
        gram=Gram(matrix[:-1, :-1], noise[:-1]),
        moments=matrix[-1, :-1],
        y_noise=noise[-1],
        at=terms,
        gradient=gradient,
        squared=squared_gram,
    )
    discrete = extent.discrete
    may_drop = turn is None and not wanted.slopes and basis.intercept and basis.degree
    if not (may_drop and (held := discrete.hold(query)).any()):
        return sums
    steps = discrete.gaps / kernel.units * (held & (query == centre).all(axis=1))
    return without_idle_terms(sums, basis, steps, held & discrete.is_pair, largest, faint)


def _weighted_products(
    live: Sites,
    tile: Tile,
    terms_at: Callable[[Indices], Floats],
    n_terms: int,
    wanted: Wanted,
    turn: Floats | None,
) -> list[Floats]:
    """For each query: by the kernel, by its square, and the squares had nothing cancelled."""
    n_queries, upper = len(tile.doubt), _pairs(n_terms + 1)
    step = _BLOCK_SITES * max(1, _BLOCK_QUERIES // n_queries)
    step = max(1, min(step, _MOST_CELLS // len(upper[0])))
    starts = range(0, len(tile.sites), step)

    def sum_some(some: slice) -> tuple[Floats, Floats, Floats]:
        plain = np.zeros((n_queries, len(upper[0])))
        squared, uncancelled = np.zeros_like(plain), np.zeros((n_queries, n_terms))
        for start in starts[some]:
            part = slice(start, start + step)
            sites = tile.sites[part]
            terms = terms_at(sites)
            if turn is not None:
                terms, sizes = (
                    turn @ terms,
                    np.square(np.abs(turn) @ np.abs(terms)) * live.weight[sites],
                )
            factors = np.vstack([terms, live.y[sites]])
            products = ((factors * live.weight[sites])[upper[0]] * factors[upper[1]]).T
            for first in range(0, n_queries, _BLOCK_QUERIES):
                queries = slice(first, first + _BLOCK_QUERIES)
                weights = tile.weigh(queries, part)
                plain[queries] += weights @ products
                if turn is not None:
                    uncancelled[queries] += weights @ sizes.T
                if wanted.variance:
                    weights *= weights
                    weights *= live.variance_weight[sites] / live.weight[sites]
                    squared[queries] += weights @ products
        return plain, squared, uncancelled

    parts = in_parts(sum_some, len(starts), PAIR_COST * step * n_queries)
    return [reduce(np.add, each) for each in zip(*parts, strict=True)]


def orthonormal_turn(sums: Sums, queries: Indices) -> Floats | None:
    """The combinations of the terms that are nearly orthonormal around some of a tile's queries."""
    grams = sums.gram.matrix[..., queries]
    turn = inverse_cholesky((grams / grams.trace()).mean(axis=-1, keepdims=True))[..., 0]
    return turn if np.isfinite(turn).all() else None


@lru_cache(8)
def _pairs(count: int) -> tuple[Indices, Indices]:
    """Each unordered pair, and a few again: matrix products are quickest in whole vector widths."""
    first, second = np.triu_indices(count)
    size = len(first) + -len(first) % _VECTOR_WIDTH
    return np.resize(first, size), np.resize(second, size)
