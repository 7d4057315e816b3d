"""Sums in one predictor straight from their definition, where few points bear on each query."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.line.windows import centred_sums, powers
from fitline.solver.local.rounding import EPSILON
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Sums, Wanted

WIDEST = 768  # sites: for more, a tree of blocks is quicker
# Far above rounding, so that a fit that would lose more than a few digits takes the careful path.
_NOISE = 512 * EPSILON
_CELLS, _CHUNK = 2**13, 4096


class Terms(NamedTuple):
    """For each of m queries, the points that bear on it: (m, width)."""

    steps: Floats  # from the query, in the kernel's unit
    weight: Floats
    weighted_y: Floats
    variance_weight: Floats | None


class DirectSums:
    """`profile` is the kernel at some steps, which it may clip. It errs by at most `doubt`."""

    def __init__(
        self, merged: MergedRows, x: Floats, profile: Callable[[Floats], Floats], doubt: float
    ):
        self._x, self._live, self._profile = x, merged.live, profile
        self._n_terms = merged.problem.degree + 1
        self._floor = doubt * float(merged.live.weight.sum())
        self._largest_y = float(max(merged.live.y.max(), -merged.live.y.min()))

    def over_sites(
        self, query: Floats, unit: Floats, first: Indices, stop: Indices, wanted: Wanted
    ) -> Iterator[tuple[Indices, Sums]]:
        """For those of the queries whose sites first:stop are few."""
        sizes = stop - first
        served = (sizes <= WIDEST).nonzero()[0]
        for start in range(0, len(served), _CHUNK):
            chunk = served[start : start + _CHUNK]
            parts = []
            for part, width in _batches(chunk, sizes):
                terms = self._terms(query[part], unit[part], first[part], width, wanted)
                parts.append(self._totals(terms))
            totals = parts[0] if len(parts) == 1 else np.hstack(parts)
            yield chunk, self._sums(totals, unit[chunk], wanted, 0.0, 0.0)

    def over_points(
        self, terms: Terms, unit: Floats, wanted: Wanted, error: float, squared_error: float
    ) -> Sums:
        """The errors are the points' own, in any sum of the kernel or of its square."""
        return self._sums(self._totals(terms), unit, wanted, error, squared_error)

    def _terms(
        self, query: Floats, unit: Floats, first: Indices, width: int, wanted: Wanted
    ) -> Terms:
        # Sites beyond a window fill it out to the width. The kernel gives them their due.
        live = self._live
        sites = np.minimum(first, len(self._x) - width)[:, None] + np.arange(width)
        steps, weight = self._x.take(sites), live.weight.take(sites)
        steps -= query[:, None]
        steps /= unit[:, None]
        variance_weight = live.variance_weight.take(sites) if wanted.variance else None
        return Terms(steps, weight, weight * live.y.take(sites), variance_weight)

    def _totals(self, terms: Terms) -> Floats:
        kernel = self._profile(terms.steps)
        weighted = powers(terms.steps, 2 * self._n_terms - 1, kernel)
        totals = [
            np.vecdot(weighted, terms.weight),
            np.vecdot(weighted[: self._n_terms], terms.weighted_y),
        ]
        if terms.variance_weight is not None:
            totals.append(np.vecdot(weighted, kernel * terms.variance_weight))
        return np.concatenate(totals)

    def _sums(
        self, totals: Floats, unit: Floats, wanted: Wanted, error: float, squared_error: float
    ) -> Sums:
        def noise_of(evens: Floats, error: float) -> Floats:
            sizes: Floats = np.sqrt(_NOISE * (evens + evens[0]) + (self._floor + error))
            return sizes

        n_powers = 2 * self._n_terms - 1
        noise = noise_of(totals[:n_powers:2], error)
        squared_noise = noise_of(totals[-n_powers::2], squared_error) if wanted.variance else None
        y_noise = noise[0] * self._largest_y
        return centred_sums(totals, noise, y_noise, squared_noise, unit if wanted.slopes else None)


def _batches(queries: Indices, sizes: Indices) -> Iterator[tuple[Indices, int]]:
    """Runs of queries that fit the cache, with the largest size in each."""
    width = max(int(sizes[queries].max()), 1)
    if len(queries) * width <= 2 * _CELLS:
        yield queries, width
        return
    yield from _batches(queries[: len(queries) // 2], sizes)
    yield from _batches(queries[len(queries) // 2 :], sizes)
