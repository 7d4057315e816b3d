"""Gaussian sums in two predictors in linear time, through a lattice.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule finds that integral to
rounding. So each site is spread over the nodes near it by the one, and each query gathers from them
by the other (as in Dutt and Rokhlin, 1993). Both steps are separable, and so are matrix products.
No term is negative, so the error is a share of each sum, in a gap or a tail as in a crowd.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.line.windows import powers
from fitline.solver.local.problem import pairs_saved
from fitline.solver.local.rounding import EPSILON, few_bits
from fitline.solver.local.sites import Sites
from fitline.solver.local.solve import Gram, Sums, Wanted
from fitline.solver.local.space.monomials import Monomials

_STEP = 0.68  # between nodes, in deviations of the two Gaussians' product
_CELL = 21  # nodes along a cell. A point reaches its own cell and the eight around it
_NODES = np.arange(-_CELL, 2 * _CELL, dtype=np.float64)[:, None]
_THIRDS = [(third - 1, slice(third * _CELL, (third + 1) * _CELL)) for third in range(3)]
_BEYOND_REACH, _LONGEST_STEP = 2e-21, 15.0  # the weight lost, and the step that it is lost at
_LEAST_EXPONENT = -100.0  # subnormal products would be slow
_LAST_CELL, _K_RANGE = 2.0**30, (1e-280, 1e280)  # within which the nodes are exact
_NARROWEST = 1e-9
_ROUNDING = 16 * EPSILON
_FEWEST_IN_CELL = 12  # queries
_BLOCK, _CHUNK = 256, 8192

_Key = tuple[int, int]


class _Axis:
    """Sites spread with deviation s and queries gather with t, where s² + t² = k²."""

    def __init__(self, x: Floats, k: float):
        low, high = float(x.min()), float(x.max())
        # Rounding is a share of s, which must not swamp sites that lie within a fraction of k.
        s = min(max((high - low) / k / 8, _NARROWEST), math.sqrt(0.5))
        self._is_one_cell = s < math.sqrt(0.5)
        t = math.sqrt(1 - s * s)
        self._origin = low if self._is_one_cell or 0 < high / 2 <= low else 0.0
        self._step = few_bits(_STEP * s * t * k)
        step = self._step / k
        self.spreading, self.gathering = step / s, step / t
        self.scale = step / (math.sqrt(2 * math.pi) * s * t)
        # Over the nodes, (node - q) / t² has the mean x - q and this variance, in units of k.
        self.lever, self.variance = step / (t * t), (s / t) ** 2

    def cells(self, x: Floats) -> Floats:
        return (
            np.zeros(len(x))
            if self._is_one_cell
            else np.floor((x - self._origin) / (_CELL * self._step))
        )

    def steps(self, x: Floats, cell: int) -> Floats:
        """From each x to the nodes in reach of its cell: (nodes, m)."""
        steps: Floats = _NODES - (x - self._origin - cell * _CELL * self._step) / self._step
        return steps

    def farthest(self, query: Floats) -> Floats:
        """The longest step, in units of k, to a node at which some weight is lost."""
        if not self._is_one_cell:
            return np.full(len(query), _LONGEST_STEP)
        steps = np.abs(query - self._origin) / self._step + 2 * _CELL
        return np.minimum(steps * self.lever, _LONGEST_STEP)

    def unbiasing(self, count: int) -> Floats:
        """Takes moments over the nodes to those over the sites: Hermite's polynomials."""
        table = np.eye(count)
        for power in range(2, count):
            table[power] = np.roll(table[power - 1], 1)
            table[power] -= (power - 1) * self.variance * table[power - 2]
        return table


class _Lattice:
    """Some measures on the sites (2, s), spread over the nodes that the queries will need."""

    def __init__(self, x: Floats, measures: Floats, axes: Sequence[_Axis], query: Floats):
        self._axes, self._n_measures = axes, len(measures)
        needed = {near for key, _ in _by_cell(axes, query) for near, _ in _around(key)}
        self._blocks = {key: np.zeros((len(measures), _CELL, _CELL)) for key in needed}
        for key, sites in _by_cell(axes, x):
            reached = [(near, part) for near, part in _around(key) if near in needed]
            if reached:
                patch = self._spread(key, x.take(sites, axis=1), measures.take(sites, axis=1))
                for near, part in reached:
                    self._blocks[near] += patch[part]

    def _spread(self, key: _Key, x: Floats, measures: Floats) -> Floats:
        patch = np.zeros((len(measures), len(_NODES), len(_NODES)))
        for start in range(0, x.shape[1], _BLOCK):
            part = slice(start, start + _BLOCK)
            first, second = (
                _bell(axis.steps(column, cell), axis.spreading)
                for axis, column, cell in zip(self._axes, x[:, part], key, strict=True)
            )
            for layer, measure in zip(patch, measures[:, part], strict=True):
                layer += (first * measure) @ second.T
        return patch

    def moments(self, query: Floats, counts: Sequence[int]) -> list[Floats]:
        """For each measure, (count, count, m): by the power of the step along each axis.

        Only those whose two powers add up to less than the count are found.
        """
        moments = [np.zeros((count, count, query.shape[1])) for count in counts]
        patch = np.empty((self._n_measures, len(_NODES), len(_NODES)))
        for key, members in _by_cell(self._axes, query):
            for near, part in _around(key):
                patch[part] = self._blocks[near]
            for start in range(0, len(members), _BLOCK):
                some = members[start : start + _BLOCK]
                first, second = (
                    _gathering(axis, column, cell, max(counts))
                    for axis, column, cell in zip(self._axes, query[:, some], key, strict=True)
                )
                for layer, found, count in zip(patch, moments, counts, strict=True):
                    for power in range(count):
                        found[: count - power, power, some] = np.einsum(
                            "pnm,nm->pm", first[: count - power], layer @ second[power]
                        )
        scale = self._axes[0].scale * self._axes[1].scale
        return [found * scale for found in moments]


def lattice_sums(
    x: Floats, live: Sites, k: Floats, basis: Monomials, query: Floats, wanted: Wanted
) -> Iterator[tuple[Indices, Sums]]:
    """The sums at those of the queries, (2, m), that have company in their cell."""
    if not (
        pairs_saved(x.shape[1], query.shape[1]) and _K_RANGE[0] < k.min() <= k.max() < _K_RANGE[1]
    ):
        return
    axes = [_Axis(column, float(each)) for column, each in zip(x, k, strict=True)]
    crowds = [
        members
        for key, members in _by_cell(axes, query)
        if len(members) >= _FEWEST_IN_CELL and max(map(abs, key)) < _LAST_CELL / 2
    ]
    if not crowds:
        return
    served = np.concatenate(crowds)
    lattice = _Lattice(x, np.array([live.weight, live.weight * live.y]), axes, query[:, served])
    if wanted.variance:
        halved = [_Axis(column, each * math.sqrt(0.5)) for column, each in zip(x, k, strict=True)]
        squaring = _Lattice(x, live.variance_weight[None], halved, query[:, served])

    exponents, n_powers = basis.exponents(), 2 * basis.degree + 1
    pairs = tuple(exponents[:, :, None] + exponents[:, None])
    lost, largest_y = _BEYOND_REACH * live.weight.sum(), np.abs(live.y).max()

    def gram(axes: Sequence[_Axis], points: Floats, moments: Floats, unit: float) -> Gram:
        farthest = np.array([axis.farthest(each) for axis, each in zip(axes, points, strict=True)])
        noise = _ROUNDING * moments[tuple(2 * exponents)] + lost * basis.terms(farthest) ** 2
        sizes = unit ** exponents.sum(axis=0)[:, None]
        matrix = _unbiased(axes, moments)[pairs] * (sizes * sizes[:, None])
        return Gram(matrix, np.sqrt(noise) * sizes)

    for start in range(0, len(served), _CHUNK):
        points = query[:, chunk := served[start : start + _CHUNK]]
        plain, with_y = lattice.moments(points, (n_powers, basis.degree + 1))
        squared = None
        if wanted.variance:
            squared = gram(halved, points, squaring.moments(points, [n_powers])[0], math.sqrt(0.5))
        found, origin = gram(axes, points, plain, 1.0), np.zeros(points.shape)
        sums = Sums(
            gram=found,
            moments=_unbiased(axes, with_y)[tuple(exponents)],
            y_noise=found.noise[0] * largest_y,
            at=basis.terms(origin),
            gradient=basis.gradient(origin, k[:, None]) if wanted.slopes else None,
            squared=squared,
        )
        yield chunk, sums


def _bell(steps: Floats, unit: float) -> Floats:
    exponents = steps * steps
    exponents *= -unit * unit / 2
    weights: Floats = np.exp(np.maximum(exponents, _LEAST_EXPONENT, out=exponents), out=exponents)
    return weights


def _gathering(axis: _Axis, query: Floats, cell: int, count: int) -> Floats:
    """Each node's weight times the powers of its step: (count, nodes, m)."""
    steps = axis.steps(query, cell)
    weights = _bell(steps, axis.gathering)
    steps *= axis.lever
    return powers(steps, count, weights)


def _unbiased(axes: Sequence[_Axis], moments: Floats) -> Floats:
    first, second = (axis.unbiasing(len(moments)) for axis in axes)
    return np.asarray(second @ np.tensordot(first, moments, 1))


def _by_cell(axes: Sequence[_Axis], points: Floats) -> Iterator[tuple[_Key, Indices]]:
    """Points beyond the last cell share it, and must not be served."""
    first, second = (
        axis.cells(column).clip(-_LAST_CELL, _LAST_CELL).astype(np.int64)
        for axis, column in zip(axes, points, strict=True)
    )
    keys = first * int(4 * _LAST_CELL) + second
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    for start, stop in pairwise([0, *starts.tolist(), len(order)] if len(order) else []):
        yield (int(first[order[start]]), int(second[order[start]])), order[start:stop]


def _around(key: _Key) -> Iterator[tuple[_Key, tuple[slice, slice, slice]]]:
    """A cell and its neighbours, each with its part of their patch of nodes."""
    for (across, rows), (along, columns) in product(_THIRDS, repeat=2):
        yield (key[0] + across, key[1] + along), (slice(None), rows, columns)
