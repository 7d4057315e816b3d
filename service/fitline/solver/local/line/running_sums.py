"""Tricube sums in linear time.

On each side of the query the kernel is a polynomial, so its sums are combinations of running sums
of the powers of x (Seifert, Brockmann, Engel and Gasser, 1994). The running sums start afresh,
about a new centre, for each group of queries within half a radius, which bounds the cancellation.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.line.windows import power_gradient, power_gram, powers
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Sums, Wanted, dot

_CHUNK = 2048
_ROUNDING = 8 * EPSILON
# A group's cost, in careful fits of one site: to set up, and for each site that it passes.
_GROUP_COST, _SITE_COST = 8000, 4
_DEAREST_CAREFUL_FIT = 1000


class Neighbourhoods(NamedTuple):
    """For ascending queries: sites first:middle lie to the left, and middle:stop to the right."""

    query: Floats
    radius: Floats
    first: Indices
    middle: Indices
    stop: Indices


def running_sums(
    x: Floats, live: Sites, all_near: Neighbourhoods, degree: int, wanted: Wanted
) -> Iterator[tuple[Indices | slice, Sums]]:
    query, radius, first, middle, stop = all_near
    start = 0
    while start < len(query):
        end = int(query.searchsorted(query[start] + radius[start] / 2, side="right"))
        n_sites = int(stop[end - 1] - first[start])
        careful_cost = (end - start) * min(n_sites, _DEAREST_CAREFUL_FIT)
        if careful_cost > _GROUP_COST + _SITE_COST * n_sites and 0 < radius[start] < math.inf:
            centre = query[start] + (query[end - 1] - query[start]) / 2
            frame = _Frame(x, live, centre, radius[start], degree, wanted)
            group = _Group(frame, first[start], middle[start], stop[start], stop[end - 1])
            for chunk in range(start, end, _CHUNK):
                part = slice(chunk, min(chunk + _CHUNK, end))
                yield part, group.sums(Neighbourhoods._make(field[part] for field in all_near))
        start = end


class _Frame:
    """The summands: powers of u = (x - centre) / unit, times weight, weighted y and variance."""

    def __init__(
        self, x: Floats, live: Sites, centre: float, unit: float, degree: int, wanted: Wanted
    ):
        self.x, self.live, self.centre, self.unit = x, live, centre, unit
        self.n_terms, self.wanted = degree + 1, wanted
        self.n_powers = (19 if wanted.variance else 10) + 2 * degree
        self.plain = slice(0, 10 + 2 * degree)
        self.with_y = slice(self.plain.stop, self.plain.stop + 10 + degree)
        self.squared = slice(self.with_y.stop, self.with_y.stop + self.n_powers * wanted.variance)

    def places(self, x: Floats) -> Floats:
        return (x - self.centre) / self.unit

    def measures(self, part: slice) -> list[tuple[slice, Floats]]:
        weight = self.live.weight[part]
        measures = [(self.plain, weight), (self.with_y, weight * self.live.y[part])]
        return measures + [(self.squared, self.live.variance_weight[part])] * self.wanted.variance

    def total(self, start: int, stop: int) -> Floats:
        total = np.zeros(self.squared.stop)
        for chunk in range(start, stop, 2 * _CHUNK):
            part = slice(chunk, min(chunk + 2 * _CHUNK, stop))
            values = powers(self.places(self.x[part]), self.n_powers)
            for rows, measure in self.measures(part):
                total[rows] += values[: rows.stop - rows.start] @ measure
        return total

    def running_totals(self, part: slice) -> Floats:
        """(summands, sites + 1), starting from 0."""
        values = powers(self.places(self.x[part]), self.n_powers)
        totals = np.empty((self.squared.stop, values.shape[1] + 1))
        totals[:, 0] = 0
        for rows, measure in self.measures(part):
            np.multiply(values[: rows.stop - rows.start], measure, out=totals[rows, 1:])
        return totals.cumsum(axis=1, out=totals)


class _Cursor:
    """The running sums at a place that only moves forward."""

    def __init__(self, frame: _Frame, place: int, total: Floats):
        self._frame, self._place, self.total = frame, place, total

    def advance(self, places: Indices) -> Floats:
        pieces, done = [], 0
        while done < len(places):
            start = int(places[done])
            self.total = self.total + self._frame.total(self._place, start)
            end = int(places.searchsorted(start + 2 * _CHUNK, side="right"))
            self._place = int(places[end - 1])
            totals = self._frame.running_totals(slice(start, self._place))
            piece = totals.take(places[done:end] - start, axis=1)
            piece += self.total[:, None]
            pieces.append(piece)
            self.total, done = piece[:, -1].copy(), end
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


class _Group:
    """Three cursors, at each query and at the two ends of its neighbourhood."""

    def __init__(self, frame: _Frame, first: int, middle: int, stop: int, last_stop: int):
        self._frame = frame
        before = frame.total(first, middle)
        self._before = np.abs(before)
        self._first = _Cursor(frame, first, -before)
        self._middle = _Cursor(frame, middle, np.zeros_like(before))
        self._stop = _Cursor(frame, stop, frame.total(middle, stop))
        weight, y = frame.live.weight[first:last_stop], frame.live.y[first:last_stop]
        self._y_size = math.sqrt((weight * y * y).sum() / weight.sum())

    def sums(self, near: Neighbourhoods) -> Sums:
        frame, n_terms = self._frame, self._frame.n_terms
        left, right = self._first.advance(near.first), self._stop.advance(near.stop)
        middle = self._middle.advance(near.middle)
        np.subtract(middle, left, out=left)
        right -= middle
        sizes = self._before + np.abs(self._stop.total) + 2 * np.abs(self._middle.total)
        places, sharpness = frame.places(near.query), frame.unit / near.radius

        def combine(kernel: Floats, rows: slice, count: int) -> Floats:
            lefts, rights, width = left[rows], right[rows], kernel.shape[1]
            return np.array(
                [
                    dot(lefts[j : j + width], kernel[0]) + dot(rights[j : j + width], kernel[1])
                    for j in range(count)
                ]
            )

        def noise(kernel: Floats, rows: slice) -> Floats:
            shifted = [sizes[rows][2 * j : 2 * j + kernel.shape[1]] for j in range(n_terms)]
            squares: Floats = _ROUNDING * np.array(shifted) @ np.abs(kernel).max(axis=0)
            return np.sqrt(squares)

        kernel = _expand(3, places, sharpness)
        gram = power_gram(combine(kernel, frame.plain, 2 * n_terms - 1), noise(kernel, frame.plain))
        squared = None
        if frame.wanted.variance:
            twice = _expand(6, places, sharpness)
            totals = combine(twice, frame.squared, 2 * n_terms - 1)
            squared = power_gram(totals, noise(twice, frame.squared))
        at = powers(places, n_terms)
        return Sums(
            gram=gram,
            moments=combine(kernel, frame.with_y, n_terms),
            y_noise=gram.noise[0] * self._y_size,
            at=at,
            gradient=power_gradient(at, frame.unit) if frame.wanted.slopes else None,
            squared=squared,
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
