"""A tree of blocks of sites, in which 16 stand-ins do the work of a block of any size.

The stand-ins lie at the block's Chebyshev nodes, with weights that give every polynomial up to
degree 15 the sum that the sites give it. So they serve any kernel that is smooth on the block.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.line.chebyshev import NODES, ORDER, TO_COEFFICIENTS, polynomials
from fitline.solver.local.line.windows import Windows, powers
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import dot, inverse_cholesky

_BRANCHES = 4
_WIDEST_DIRECT = 256  # sites in a window that is cheaper to list than to cover with blocks
_WORST_CONDITION = 1e3
_CELLS = 2**13
_LARGEST_X = 2.0**1016  # above it, x is scaled down so that sums of a few x cannot overflow


class Points(NamedTuple):
    """Sites or stand-ins at base + offset, whose weighted y is weight × level + excess."""

    base: Floats
    weight: Floats
    variance_weight: Floats
    level: Floats
    excess: Floats
    offset: Floats | None = None  # None when all are sites


class _Level(NamedTuple):
    table: Floats  # (6, blocks, 16): the fields of Points
    low: Floats
    high: Floats
    sound: Mask  # whether the stand-ins hold the block's own least squares fit to full accuracy
    is_empty: Mask


class BlockTree:
    def __init__(self, live: Sites, degree: int):
        self.x_unit = 1.0 if np.abs(live.x[[0, -1]]).max() < _LARGEST_X else 256.0
        self.x = live.x[:, 0] / self.x_unit
        n_blocks = [-(-len(self.x) // ORDER)]
        while n_blocks[-1] > _BRANCHES and len(self.x) > _WIDEST_DIRECT:
            n_blocks.append(-(-n_blocks[-1] // _BRANCHES))
        # Weightless blocks fill each level to whole families, and one more ends the table.
        self._starts = np.cumsum([0, *(count + -count % _BRANCHES for count in n_blocks)])
        self._live, self._degree, self._n_blocks = live, degree, n_blocks

    @cached_property
    def blocks(self) -> _Level:
        """Built on first use: on smooth data, many queries at once never need the careful path."""
        live, degree, n_blocks = self._live, self._degree, self._n_blocks
        size = self._starts[-1] + 1
        blocks = _Level(
            np.zeros((len(Points._fields), size, ORDER)),
            np.full(size, self.x[-1]),
            np.full(size, self.x[-1]),
            np.ones(size, np.bool_),
            np.empty(size, np.bool_),
        )
        table, low, high, sound, is_empty = blocks
        table[0] = self.x[-1]
        fields = self.x, live.weight, live.variance_weight, live.y, live.weight * live.y_error
        for field, values in enumerate(fields):
            table[field].reshape(-1)[: len(values)] = values
        low[:], high[:] = table[0, :, 0], table[0, :, -1]
        for below, start, count in zip(self._starts, self._starts[1:], n_blocks[1:], strict=False):
            for done in range(0, count, _CELLS // ORDER // _BRANCHES):
                end = min(done + _CELLS // ORDER // _BRANCHES, count)
                children = slice(below + _BRANCHES * done, below + _BRANCHES * end)
                parents = slice(start + done, start + end)
                low[parents] = low[children][::_BRANCHES]
                high[parents] = high[children][_BRANCHES - 1 :: _BRANCHES]
                table[:, parents], sound[parents] = _merge(
                    table[:, children], low[parents], high[parents], degree
                )
        is_empty[:] = ~table[1].any(axis=1)
        return blocks

    @property
    def nbytes(self) -> int:
        return self.x.nbytes + int(self._starts[-1] + 1) * 8 * (len(Points._fields) * ORDER + 3)

    def points(self, windows: Windows, omitted: Floats | None) -> Iterator[tuple[Indices, Points]]:
        """Batches of queries, each with the points (queries, width) that cover its window.

        A site at `omitted` is never hidden in a block.
        """
        sizes = windows.stop - windows.first
        sites = self.blocks.table.reshape(len(Points._fields), -1)[:-1]
        for queries, width in _by_size(np.flatnonzero(sizes <= _WIDEST_DIRECT), sizes, _CELLS):
            places = windows.first[queries, None] + np.arange(width)
            points = Points(*(field.take(places, mode="clip") for field in sites))
            outside = places >= windows.stop[queries, None]
            for measure in (points.weight, points.variance_weight, points.excess):
                measure[outside] = 0
            yield queries, points

        wide = np.flatnonzero(sizes > _WIDEST_DIRECT)
        if not len(wide):
            return
        owners, blocks = self._cover(windows, wide, omitted)
        counts = np.bincount(owners, minlength=len(sizes))
        starts = counts.cumsum() - counts
        blocks = np.append(blocks[owners.argsort(kind="stable")], self._starts[-1])
        for queries, width in _by_size(wide, counts, _CELLS // ORDER):
            ranks = np.arange(width)
            places = np.where(ranks < counts[queries, None], starts[queries, None] + ranks, -1)
            table = self.blocks.table.take(blocks[places], axis=1)
            yield queries, Points(*table.reshape(len(table), len(queries), -1))

    def between(self, edges: tuple[int, ...], largest: int) -> Points:
        """Points (1, width) for the sites from each edge to the next, in blocks up to `largest`."""
        starts, blocks = self._starts.tolist(), list[int]()
        ragged = []  # the blocks of sites that hold an edge come last, with the part to keep
        for first, stop in pairwise(edges):
            low, high, level = -(-first // ORDER), stop // ORDER, 0
            ragged += [(first // ORDER, first, min(low * ORDER, stop))]
            ragged += [(high, max(high, low) * ORDER, stop)]
            while level + 2 < len(starts) and ORDER * _BRANCHES ** (level + 1) <= largest:
                above_low, above_high = -(-low // _BRANCHES), high // _BRANCHES
                if above_low >= above_high:
                    break
                blocks += range(starts[level] + low, starts[level] + _BRANCHES * above_low)
                blocks += range(starts[level] + _BRANCHES * above_high, starts[level] + high)
                low, high, level = above_low, above_high, level + 1
            blocks += range(starts[level] + low, starts[level] + high)
        table = self.blocks.table.take(blocks + [block for block, _, _ in ragged], axis=1)
        for place, (block, first, stop) in enumerate(ragged, len(blocks)):
            table[1:5, place, : first - block * ORDER] = 0
            table[1:5, place, stop - block * ORDER :] = 0
        return Points(*table.reshape(len(table), 1, -1))

    def _cover(
        self, windows: Windows, queries: Indices, omitted: Floats | None
    ) -> tuple[Indices, Indices]:
        """Pairs of a query and a block: the largest blocks that can stand in for its sites."""
        left, right = self.x[windows.first], self.x[windows.stop - 1]
        places = np.zeros_like(queries)
        owners, chosen = [], []
        for level in reversed(range(len(self._starts) - 1)):
            queries = queries.repeat(_BRANCHES)
            places = (_BRANCHES * places[:, None] + np.arange(_BRANCHES)).ravel()
            blocks = places + self._starts[level]
            low, high = self.blocks.low[blocks], self.blocks.high[blocks]
            taken = needed = (high >= left[queries]) & (low <= right[queries])
            needed &= ~self.blocks.is_empty[blocks]
            if level:
                taken = needed & self.blocks.sound[blocks] & windows.is_smooth(queries, low, high)
                if omitted is not None:
                    taken &= (omitted[queries] < low) | (omitted[queries] > high)
            owners.append(queries[taken])
            chosen.append(blocks[taken])
            opened = needed & ~taken
            queries, places = queries[opened], places[opened]
        return np.concatenate(owners), np.concatenate(chosen)


def _merge(children: Floats, low: Floats, high: Floats, degree: int) -> tuple[Floats, Mask]:
    """The stand-ins of each family of blocks, and whether they are sound."""
    base, weight, variance_weight, level, excess, offset = children.reshape(6, len(low), -1)
    half = (high - low)[:, None] / 2
    places = ((base - low[:, None]) + offset) / np.where(half > 0, half, 1.0) - 1
    mean = ((np.vecdot(weight, level) + excess.sum(axis=1)) / weight.sum(axis=1))[:, None]
    measures = np.stack([weight, variance_weight, weight * (level - mean) + excess], axis=1)
    moments = measures @ polynomials(places).transpose(1, 2, 0)
    merged = np.empty((6, len(low), ORDER))
    merged[0], merged[3], merged[5] = low[:, None], mean, half * (NODES + 1)
    merged[[1, 2, 4]] = moments.swapaxes(0, 1) @ TO_COEFFICIENTS

    # Stand-ins err by a share of the block's whole weight. That would swamp the fine structure of
    # a block whose weight is bunched in a few places, so such a block is always opened.
    terms = powers(NODES, degree + 1)
    gram = (terms[:, None] * terms) @ (merged[1] / merged[1].sum(axis=1, keepdims=True)).T
    inverse = inverse_cholesky(gram)
    condition = dot(inverse.reshape(-1, len(low)), inverse.reshape(-1, len(low)))
    return merged, condition <= _WORST_CONDITION


def _by_size(queries: Indices, sizes: Indices, cells: int) -> Iterator[tuple[Indices, int]]:
    """Batches of queries of like size, with the largest size in each."""
    queries = queries[np.argsort(-sizes[queries], kind="stable")]
    start = 0
    while start < len(queries):
        width = int(sizes[queries[start]])
        step = cells // width + 1
        yield queries[start : start + step], width
        start += step
