"""Gaussian sums in linear time: a fast Gauss transform (Greengard and Strain, 1991).

The axis is cut into boxes about k wide. Each box keeps the Chebyshev moments of its sites, and one
small matrix for each distance between boxes turns them into polynomials in the query.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.line.chebyshev import NODES, ORDER, TO_COEFFICIENTS, polynomials
from fitline.solver.local.line.windows import centred_sums, powers
from fitline.solver.local.rounding import EPSILON, few_bits
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Sums, Wanted

REACH = 11  # boxes on each side
_DISTANCES = np.arange(-REACH, REACH + 1)
BEYOND_REACH = 1e-20  # bounds d⁴ exp(-d²/2) there
_CROWD = 64  # sites within reach: with fewer, direct sums are as quick
_LAST_BOX = 2.0**45  # up to here, a box's number times its 7-bit width is exact
_ROUNDING = 16 * EPSILON
_CHUNK = 4096
_MOST_BOXES = 512  # at a time
_WORTH_A_PRODUCT = 32  # sites or queries in a box, on average


class _Translation(NamedTuple):
    matrix: Floats  # (distances × 16, powers × 16) from moments to coefficients
    noise: Floats  # (distances, terms) the squared noise for each unit of weight


class GaussTransform:
    def __init__(self, x: Floats, live: Sites, k: float, degree: int):
        self._k, self._n_terms = k, degree + 1
        self._width = few_bits(k)
        self._boxes, self._sites_before, members = self._crowded_boxes(x)
        if not len(self._boxes):
            return
        # One weightless box at the end stands for every empty one.
        self._moments = np.zeros((3, len(self._boxes) + 1, ORDER))
        self._masses = np.zeros((2, len(self._boxes) + 1))
        self._accumulate(x[members], Sites(*(part[members] for part in live)))
        self._floor = BEYOND_REACH * np.array([live.weight.sum(), (live.weight * live.y**2).sum()])
        self._plain = self._translation(0.5)

    @cached_property
    def _squared(self) -> _Translation:
        return self._translation(1.0)

    @property
    def nbytes(self) -> int:
        if not len(self._boxes):
            return 0
        tables = (self._boxes, self._sites_before, self._moments, self._masses)
        return sum(part.nbytes for part in (*tables, *self._plain, *self._plain))  # and _squared

    def sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices | slice, Sums]]:
        """The sums at those of the ascending queries that have a crowd within reach."""
        if not len(self._boxes):
            return
        numbers = np.floor(query / self._width)
        starts, counts = _runs(numbers)
        boxes = numbers[starts]
        crowded = _sites_near(boxes, self._boxes, self._sites_before, REACH) >= _CROWD
        crowded &= np.abs(boxes) < _LAST_BOX - 2 * REACH
        served = None if crowded.all() else np.flatnonzero(crowded.repeat(counts))
        if served is None and 0 < len(query) <= _MOST_BOXES:
            yield slice(None), self._chunk_sums(query, numbers, wanted)
            return
        if served is not None:
            query, numbers = query[served], numbers[served]
        box_starts, start = np.append(0, counts[crowded].cumsum()), 0
        while start < len(query):
            last_box = min(int(box_starts.searchsorted(start)) + _MOST_BOXES, len(box_starts) - 1)
            part = slice(start, min(start + _CHUNK, box_starts[last_box]))
            sums = self._chunk_sums(query[part], numbers[part], wanted)
            yield (part if served is None else served[part]), sums
            start = part.stop

    def _crowded_boxes(self, x: Floats) -> tuple[Floats, Indices, Indices | slice]:
        """The boxes that a crowded query can reach, the count of sites before each, the sites."""
        numbers = np.floor(x / self._width)
        starts, counts = _runs(numbers)
        boxes, before = numbers[starts], np.append(starts, len(x))
        kept = (_sites_near(boxes, boxes, before, 2 * REACH) >= _CROWD) & (
            np.abs(boxes) < _LAST_BOX
        )
        if kept.all():
            return boxes, before, slice(None)
        return boxes[kept], np.append(0, counts[kept].cumsum()), np.flatnonzero(kept.repeat(counts))

    def _accumulate(self, x: Floats, sites: Sites) -> None:
        for start in range(0, len(x), _CHUNK):
            part = slice(start, start + _CHUNK)
            numbers = np.floor(x[part] / self._width)
            starts = _runs(numbers)[0]
            first = int(self._boxes.searchsorted(numbers[0]))
            boxes = slice(first, first + len(starts))
            weight, y = sites.weight[part], sites.y[part]
            measures = np.array([weight, weight * y, sites.variance_weight[part]])
            self._moments[:, boxes] += _moments(measures, starts, self._places(x[part], numbers))
            self._masses[1, boxes] += np.add.reduceat(measures[1] * y, starts)
        self._masses[0] = self._moments[0, :, 0]

    def _places(self, x: Floats, numbers: Floats) -> Floats:
        """Where each x lies in its box, from -1 to 1."""
        return (x - numbers * self._width) / (self._width / 2) - 1

    def _translation(self, sharpness: float) -> _Translation:
        """Interpolates dʲ exp(-sharpness d²), d = (x - q) / k, between boxes at each distance."""
        steps = (_DISTANCES[:, None, None] + (NODES[:, None] - NODES) / 2) * (self._width / self._k)
        values = powers(steps, 2 * self._n_terms - 1) * np.exp(-sharpness * steps * steps)
        coefficients = TO_COEFFICIENTS @ values @ TO_COEFFICIENTS.T
        # The last coefficients exceed the first that are dropped.
        tail = np.abs(coefficients[:, :, -2:]).max(axis=3)
        truncation = tail[:, :, 1] / 2 + tail[:, :, 0] / 32
        errors = _ROUNDING * np.abs(values).max(axis=(2, 3)) + truncation
        size = powers(np.maximum(np.abs(_DISTANCES), 1.0), len(errors))
        matrix = coefficients.transpose(1, 2, 0, 3).reshape(len(_DISTANCES) * ORDER, -1)
        return _Translation(matrix, ((errors / size).max(axis=0) * size[::2]).T)

    def _chunk_sums(self, query: Floats, numbers: Floats, wanted: Wanted) -> Sums:
        n_terms = self._n_terms
        starts, counts = _runs(numbers)
        sought = numbers[starts, None] + _DISTANCES
        near = self._boxes.searchsorted(sought)
        near[self._boxes.take(near, mode="clip") != sought] = -1

        matrices = [self._plain.matrix, self._plain.matrix[:, : n_terms * ORDER]]
        masses = self._masses.take(near, axis=1)
        noises = [
            masses[0] @ self._plain.noise + self._floor[0],
            masses[1] @ self._plain.noise[:, :1] + self._floor[1],
        ]
        if wanted.variance:
            matrices.append(self._squared.matrix)
            noises.append(masses[0] @ self._squared.noise + self._floor[0])
        series = [
            moments.take(near, axis=0).reshape(len(starts), -1) @ matrix
            for moments, matrix in zip(self._moments, matrices, strict=False)
        ]
        coefficients = np.concatenate(series, axis=1).reshape(len(starts), -1, ORDER)
        totals = _evaluate(coefficients, counts, self._places(query, numbers))
        noise = np.sqrt(np.concatenate(noises, axis=1).T).repeat(counts, axis=1)
        squared_noise = noise[n_terms + 1 :] if wanted.variance else None
        unit = self._k if wanted.slopes else None
        return centred_sums(totals, noise[:n_terms], noise[n_terms], squared_noise, unit)


def _moments(measures: Floats, starts: Indices, places: Floats) -> Floats:
    """The Chebyshev moments, (measures, boxes, 16), of the run of places from each start."""
    basis = polynomials(places)
    moments = np.empty((len(measures), len(starts), ORDER))
    if len(places) < _WORTH_A_PRODUCT * len(starts):
        for measure, totals in zip(measures, moments, strict=True):
            totals[:] = np.add.reduceat(basis * measure, starts, axis=1).T
        return moments
    for box, (start, stop) in enumerate(pairwise([*starts.tolist(), len(places)])):
        np.matmul(measures[:, start:stop], basis[:, start:stop].T, out=moments[:, box])
    return moments


def _evaluate(coefficients: Floats, counts: Indices, places: Floats) -> Floats:
    """Each box's series, (boxes, sums, 16), at its run of `counts` places: (sums, m)."""
    basis = polynomials(places)
    totals = np.empty((coefficients.shape[1], len(places)))
    if len(places) < _WORTH_A_PRODUCT * len(counts):
        totals[:] = np.matvec(coefficients.repeat(counts, axis=0), basis.T.copy()).T
        return totals
    start = 0
    for series, stop in zip(coefficients, counts.cumsum().tolist(), strict=True):
        np.matmul(series, basis[:, start:stop], out=totals[:, start:stop])
        start = stop
    return totals


def _runs(numbers: Floats) -> tuple[Indices, Indices]:
    """Where each run of equal numbers starts, and its length."""
    changes = np.empty(len(numbers) + 1, np.bool_)
    changes[0] = changes[-1] = True
    np.not_equal(numbers[1:], numbers[:-1], out=changes[1:-1])
    edges = changes.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def _sites_near(targets: Floats, boxes: Floats, sites_before: Indices, reach: int) -> Indices:
    first, stop = boxes.searchsorted(targets - reach), boxes.searchsorted(targets + reach + 1)
    return sites_before[stop] - sites_before[first]
