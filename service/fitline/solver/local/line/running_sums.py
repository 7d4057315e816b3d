"""Tricube sums in linear time.

On each side of the query the kernel is a polynomial, so its sums are combinations of running sums
of the powers of x (Seifert, Brockmann, Engel and Gasser, 1994). The running sums start afresh,
about a new centre, for each group of queries within half a radius, which bounds the cancellation.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.line.windows import power_gradient, power_gram, powers
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Gram, Sums, Wanted, dot

_CHUNK = 2048
_ROUNDING = 8 * EPSILON
_BATCH_SITES = 4096  # of small groups, whose running sums are made side by side
_FEWEST_QUERIES = 16  # in a group: fewer are quicker one at a time
_MOST_SITES_EACH = 150  # for each query of a group, beyond which a tree of blocks is quicker


class Neighbourhoods(NamedTuple):
    """For ascending queries: sites first:middle lie to the left, and middle:stop to the right."""

    query: Floats
    radius: Floats
    first: Indices
    middle: Indices
    stop: Indices


class _Group(NamedTuple):
    """Queries start:end, and the sites first:stop that they reach."""

    start: int
    end: int
    first: int
    stop: int
    centre: float
    unit: float


class _Sides(NamedTuple):
    """The sums of each summand on the two sides of each query, in its group's frame."""

    left: Floats  # (summands, m)
    right: Floats
    sizes: Floats  # (summands, m or 1) of what was added up
    y_size: Floats | float
    centre: Floats | float
    unit: Floats | float


def running_sums(
    x: Floats, live: Sites, near: Neighbourhoods, degree: int, wanted: Wanted
) -> Iterator[tuple[Indices | slice, Sums]]:
    summands, batch, width = _Summands(x, live, degree, wanted), list[_Group](), 0
    for group in _groups(near):
        if group.stop - group.first > _BATCH_SITES:
            yield from _by_cursors(summands, group, near)
            continue
        if (len(batch) + 1) * max(width, group.stop - group.first) > 2 * _BATCH_SITES:
            yield _side_by_side(summands, batch, near)
            batch, width = [], 0
        batch.append(group)
        width = max(width, group.stop - group.first)
    if batch:
        yield _side_by_side(summands, batch, near)


def _groups(near: Neighbourhoods) -> Iterator[_Group]:
    query, start = near.query, 0
    while start < len(query):
        low, radius = float(query[start]), float(near.radius[start])
        end = int(query.searchsorted(low + radius / 2, side="right"))
        first, stop = int(near.first[start]), int(near.stop[end - 1])
        enough = max(_FEWEST_QUERIES, (stop - first) / _MOST_SITES_EACH)
        if end - start >= enough and first < stop and 0 < radius < math.inf:
            yield _Group(start, end, first, stop, low + (query[end - 1] - low) / 2, radius)
        start = end


class _Summands:
    """Powers of u = (x - centre) / unit, times weight, weighted y and variance."""

    def __init__(self, x: Floats, live: Sites, degree: int, wanted: Wanted):
        self.x, self.live, self.n_terms, self.wanted = x, live, degree + 1, wanted
        self.n_powers = (19 if wanted.variance else 10) + 2 * degree
        self.plain = slice(0, 10 + 2 * degree)
        self.with_y = slice(self.plain.stop, self.plain.stop + 10 + degree)
        self.squared = slice(self.with_y.stop, self.with_y.stop + self.n_powers * wanted.variance)

    def measures(self, part: slice | Indices) -> list[tuple[slice, Floats]]:
        weight = self.live.weight[part]
        measures = [(self.plain, weight), (self.with_y, weight * self.live.y[part])]
        return measures + [(self.squared, self.live.variance_weight[part])] * self.wanted.variance

    def total(self, start: int, stop: int, group: _Group) -> Floats:
        total = np.zeros(self.squared.stop)
        for chunk in range(start, stop, 2 * _CHUNK):
            part = slice(chunk, min(chunk + 2 * _CHUNK, stop))
            values = powers((self.x[part] - group.centre) / group.unit, self.n_powers)
            for rows, measure in self.measures(part):
                total[rows] += values[: rows.stop - rows.start] @ measure
        return total

    def running_totals(
        self, part: slice | Indices, centre: Floats | float, unit: Floats | float
    ) -> Floats:
        """(summands, ..., sites + 1), starting from 0."""
        places = (self.x[part] - centre) / unit
        totals = np.empty((self.squared.stop, *places.shape[:-1], places.shape[-1] + 1))
        totals[..., 0] = 0
        for rows, measure in self.measures(part):
            summands = totals[rows, ..., 1:]
            summands[0] = measure
            for lower, higher in pairwise(summands):
                np.multiply(lower, places, out=higher)
        return totals.cumsum(axis=-1, out=totals)

    def y_size(self, group: _Group) -> float:
        weight, y = (each[group.first : group.stop] for each in (self.live.weight, self.live.y))
        return math.sqrt((weight * y) @ y / weight.sum())


def _side_by_side(
    summands: _Summands, groups: list[_Group], all_near: Neighbourhoods
) -> tuple[Indices, Sums]:
    start, end, first, stop, centre, unit = map(np.array, zip(*groups, strict=True))
    width, counts = int((stop - first).max()), end - start
    sites = np.minimum(first[:, None] + np.arange(width), stop[:, None] - 1)
    totals = summands.running_totals(sites, centre[:, None], unit[:, None])
    totals = totals.reshape(len(totals), -1)
    origins = np.arange(len(groups)) * (width + 1) - first
    queries = np.arange(counts.sum()) + (end - counts.cumsum()).repeat(counts)
    near, shifts = Neighbourhoods._make(part[queries] for part in all_near), origins.repeat(counts)
    left, middle, right = (totals.take(shifts + places, axis=1) for places in near[2:])
    right -= middle
    np.subtract(middle, left, out=left)

    # Odd powers change sign at the centre, so their sizes add up in two parts.
    turns = summands.x.searchsorted(centre).clip(first, stop)
    before, whole = totals.take(origins + turns, axis=1), totals.take(origins + stop, axis=1)
    sizes = 2 * np.abs(before) + np.abs(whole - before)
    y_size = np.array([summands.y_size(group) for group in groups])
    each = (part.repeat(counts, axis=-1) for part in (sizes, y_size, centre, unit))
    return queries, _combine(summands, _Sides(left, right, *each), near)


class _Cursor:
    """The running sums at a place that only moves forward."""

    def __init__(self, summands: _Summands, group: _Group, place: int, total: Floats):
        self._summands, self._group, self._place, self.total = summands, group, place, total

    def advance(self, places: Indices) -> Floats:
        summands, group, pieces, done = self._summands, self._group, [], 0
        while done < len(places):
            start = int(places[done])
            self.total = self.total + summands.total(self._place, start, group)
            end = int(places.searchsorted(start + 2 * _CHUNK, side="right"))
            self._place = int(places[end - 1])
            totals = summands.running_totals(slice(start, self._place), group.centre, group.unit)
            piece = totals.take(places[done:end] - start, axis=1)
            piece += self.total[:, None]
            pieces.append(piece)
            self.total, done = piece[:, -1].copy(), end
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


def _by_cursors(
    summands: _Summands, group: _Group, all_near: Neighbourhoods
) -> Iterator[tuple[slice, Sums]]:
    """For a large group: a cursor at the query, and one at each end of its neighbourhood."""
    first, middle, stop = (int(places[group.start]) for places in all_near[2:])
    before, y_size = summands.total(first, middle, group), summands.y_size(group)
    at_first = _Cursor(summands, group, first, -before)
    at_query = _Cursor(summands, group, middle, np.zeros_like(before))
    at_stop = _Cursor(summands, group, stop, summands.total(middle, stop, group))
    for chunk in range(group.start, group.end, _CHUNK):
        part = slice(chunk, min(chunk + _CHUNK, group.end))
        near = Neighbourhoods._make(field[part] for field in all_near)
        left, right = at_first.advance(near.first), at_stop.advance(near.stop)
        centred = at_query.advance(near.middle)
        np.subtract(centred, left, out=left)
        right -= centred
        sizes = np.abs(before) + np.abs(at_stop.total) + 2 * np.abs(at_query.total)
        sides = _Sides(left, right, sizes[:, None], y_size, group.centre, group.unit)
        yield part, _combine(summands, sides, near)


def _combine(summands: _Summands, sides: _Sides, near: Neighbourhoods) -> Sums:
    n_terms = summands.n_terms
    places, sharpness = (near.query - sides.centre) / sides.unit, sides.unit / near.radius

    def totals(kernel: Floats, rows: slice, count: int) -> Floats:
        left, right, width = sides.left[rows], sides.right[rows], kernel.shape[1]
        return np.array(
            [
                dot(left[j : j + width], kernel[0]) + dot(right[j : j + width], kernel[1])
                for j in range(count)
            ]
        )

    def gram(kernel: Floats, rows: slice) -> Gram:
        sizes, largest = sides.sizes[rows], np.maximum(np.abs(kernel[0]), np.abs(kernel[1]))
        squares = [dot(sizes[2 * j : 2 * j + len(largest)], largest) for j in range(n_terms)]
        noise = np.sqrt(_ROUNDING * np.array(squares))
        return power_gram(totals(kernel, rows, 2 * n_terms - 1), noise)

    kernel, at = _expand(3, places, sharpness), powers(places, n_terms)
    plain, wanted = gram(kernel, summands.plain), summands.wanted
    return Sums(
        gram=plain,
        moments=totals(kernel, summands.with_y, n_terms),
        y_noise=plain.noise[0] * sides.y_size,
        at=at,
        gradient=power_gradient(at, sides.unit) if wanted.slopes else None,
        squared=gram(_expand(6, places, sharpness), summands.squared) if wanted.variance else None,
    )


def _expand(exponent: int, places: Floats, sharpness: Floats) -> Floats:
    """(1 - |d|³)^exponent, d = (u - place) × sharpness, in powers of u: (2 sides, powers, m)."""
    count = 3 * exponent + 1
    shifted: Floats = _binomial_table(exponent) @ powers(-places * sharpness, count)
    shifted *= powers(sharpness, count)
    return shifted


@cache
def _binomial_table(exponent: int) -> Floats:
    """Entry (side, i, j) is the coefficient of aⁱ bʲ in (1 ± (a + b)³)^exponent, + on the left."""
    table = np.zeros((2, 3 * exponent + 1, 3 * exponent + 1))
    for cubes in range(exponent + 1):
        for power in range(3 * cubes + 1):
            size = math.comb(exponent, cubes) * math.comb(3 * cubes, power)
            table[:, power, 3 * cubes - power] = size, size * (-1) ** cubes
    return table
