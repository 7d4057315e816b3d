"""Passes over a design with categories, which never build their indicator columns."""

from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import map_blocks, row_blocks
from fitline.solver.cores import in_parts
from fitline.solver.double_double import Wide
from fitline.solver.linear.by_level import ByLevel
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import PANEL, squared, times_values
from fitline.solver.linear.sharp_product import ROUNDER, SharpProduct
from fitline.solver.linear.split import SplitResiduals
from fitline.solver.linear.sweeps import Asked, Sweep, Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_INFLATION = 100  # of a number whose sums, made in order by level, keep 13 digits


class Levels(Terms):
    """The sums of indicators are counts by level."""

    def __init__(self, problem: LinearProblem, x: Coded, design: ByLevel):
        super().__init__(problem)
        self.x, self._design = x, design
        self.dense, self.numbers, self.terms, self.levels, self.scale, *_ = design
        listed = [(column,) for column in range(x.shape[1])]
        self.can_split = list(problem.basis.terms[1:]) == listed and len(x.levels) == len(
            self.levels
        )
        self._gram: Floats | None = None

    def gram(self) -> Floats:
        gram, every = self._counts(self.errors.weights), slice(None)
        y, at = self.problem.centred_y(every), self.problem.n_terms
        for term, values in zip([*self.dense[1:], at], [*self.numbers[1:], y], strict=True):
            gram[term] = gram[:, term] = self._by_level(self.errors.weigh(values, every))

        def of_block(rows: slice) -> Floats:
            return squared(self.errors.whiten(np.vstack([self.numbers[:, rows], y[rows]]), rows))

        sums = np.stack(map_blocks(of_block, len(y), len(self.dense) + 1), axis=-1).sum(axis=-1)
        sums[0, 0] = gram[0, 0]  # as the counts have it
        gram[np.ix_(*[[*self.dense, at]] * 2)] = sums
        self._gram = self._scaled(gram)[:-1, :-1]
        return self._gram

    def times(self, coefficients: Floats) -> Floats:
        return self._design.times(coefficients)

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        if asked.wide or (asked.split and not self.can_split):
            return super().sweep(r_inverse, coefficients, asked, out)
        residuals = out[0]
        if asked.split:
            exactly = SplitResiduals(self.problem, self.x.numbers, self.x.columns, coefficients)
            for rows in row_blocks(len(self.x), 4 * len(self.dense)):
                residuals[rows] = exactly(rows, self._of_levels(coefficients, rows))
        else:
            self.problem.centred_y(slice(None), out=residuals)
            residuals -= self.times(coefficients.hi)
        weighted = self.errors.weigh(residuals, slice(None))
        products = np.add(*map(self._by_level, _summable_parts(weighted)))
        products[self.dense] = times_values(self.numbers, weighted)
        gradient = (products * self.scale)[:-2] @ r_inverse
        leverage = out[1] if asked.leverage else None
        if asked.leverage:
            out[1] = self.leverage(r_inverse)
        gram = self._nearly_identity(r_inverse) if asked.gram else None
        return Sweep(gradient, float(weighted @ residuals), gram, residuals, leverage)

    def wide_sweep(self, coefficients: Wide, residuals: Floats) -> Wide:
        part, others, problem = self._design.part, self._design.others, self.problem
        slopes = Wide(*(np.append(0, own[self.dense[1:]]) for own in coefficients))
        weighted, sums = np.empty((2, len(self.x))), []
        for rows in row_blocks(len(self.x), len(self.dense)):
            design = part.wide_columns(others[rows])
            fitted = dd.add(dd.matmul(slopes, design), self._of_levels(coefficients, rows))
            left = dd.subtract(problem.wide_y(rows), fitted)
            residuals[rows] = left.hi
            weighted[:, rows] = own = self.errors.weigh_wide(left, rows)
            sums.append(dd.matmul(dd.stacked(design, left), own))
        first, rest = _summable_parts(weighted[0])
        second, rest = _summable_parts(rest)
        parts = (self._by_level(own) * self.scale for own in (first, second, rest + weighted[1]))
        hi, lo = dd.total(dd.widen(own[:-1]) for own in parts)
        hi[[*self.dense, -1]], lo[[*self.dense, -1]] = dd.total(sums)
        return Wide(hi, lo)

    def weighted_gram(self, weights: Floats) -> Floats:
        """Of the design alone, with these weights in place of its own."""
        other = copy(self)
        other.errors = Independent(weights, exponent=0)
        return other.gram()[:-1, :-1]

    def entries(self, rows: slice | Indices) -> tuple[Indices, Floats]:
        """Of the whitened design, (dense + categories, m): the term of each, and its value."""
        numbers, pairs = self.numbers[:, rows], zip(self.terms, self.levels, strict=True)
        marked = np.array([terms.take(levels[rows]) for terms, levels in pairs])
        terms = np.vstack([np.broadcast_to(self.dense[:, None], numbers.shape), marked])
        values = self.errors.whiten(np.vstack([numbers, self.scale[marked]]), rows)
        terms[terms > self.problem.n_terms] = 0  # a baseline, whose value is 0
        return terms, values

    def sparse(self, rows: slice | Indices) -> "csr_array":
        """The whitened design of some rows, (m, terms)."""
        from scipy.sparse import csr_array

        terms, values = self.entries(rows)
        starts = np.arange(0, terms.size + 1, len(terms))
        shape = len(starts) - 1, self.problem.n_terms
        return csr_array((values.T.ravel(), terms.T.ravel(), starts), shape=shape)

    def _of_levels(self, coefficients: Wide, rows: slice) -> Wide:
        """What the intercept and the categories add to the fitted values."""
        hi, lo = (np.append(part, [0, 0]) * self.scale for part in coefficients)
        terms = (own.take(at[rows]) for own, at in zip(self.terms, self.levels, strict=True))
        return dd.total([Wide(hi[0], lo[0]), *(Wide(hi[own], lo[own]) for own in terms)])

    def _nearly_identity(self, r_inverse: Floats) -> Floats:
        """The Gram matrix of design @ r_inverse, without the rounding of the design's own.

        The counts are summed exactly. Numbers that the other terms nearly explain are first
        replaced, row by row, by what those leave of them. Only the upper triangle is filled in.
        """
        numbers, turn = self.dense[1:], r_inverse
        gram = self.gram() if self._gram is None else self._gram
        inflations = np.square(r_inverse[numbers]).sum(axis=1) * gram[numbers, numbers]
        if (inflations > _MOST_INFLATION).any():
            apart, other = np.linalg.qr(r_inverse[numbers].T)[0], copy(self)
            mixers = r_inverse @ apart
            other.numbers = np.array([self.numbers[0], *map(self.times, mixers.T)])
            gram, turn = other.gram(), r_inverse - mixers @ apart.T
            turn[numbers] = apart.T
        wide = Wide(gram[:-1, :-1], np.zeros((len(turn),) * 2))
        if self.errors.weights is not None:
            parts = (self._counts(part) for part in _summable_parts(self.errors.weights))
            wide = dd.two_sum(*(self._scaled(counts)[:-2, :-2] for counts in parts))
            wide.hi[numbers], wide.hi[:, numbers] = gram[numbers, :-1], gram[:-1, numbers]
        most = max(self.terms, key=len)[1:]
        times_gram = SharpProduct(wide, slice(most[0], most[-1] + 1))
        found = np.zeros(turn.shape)

        def fill(panels: slice) -> None:
            for start in starts[panels]:
                own, stop = slice(start, start + PANEL), start + PANEL
                rows = slice(stop if turn is r_inverse else None)
                found[:stop, own] = turn[rows, :stop].T @ times_gram(turn[:, own])[rows]

        starts = range(0, len(turn), PANEL)
        in_parts(fill, len(starts), 4 * PANEL * len(turn))
        return found

    def _counts(self, weights: Floats | None) -> Floats:
        """Unscaled: the Gram matrix of the intercept and the indicators, with 0 for the rest."""
        gram = np.zeros((len(self.scale),) * 2)
        gram[0, 0] = len(self.x) if weights is None else weights.sum()
        for terms, levels in zip(self.terms, self.levels, strict=True):
            counts = np.bincount(levels, weights, len(terms))
            gram[0, terms] = gram[terms, 0] = gram[terms, terms] = counts
        for own, other, cells in self._design.pairs:
            table = np.bincount(cells, weights, len(own) * len(other)).reshape(len(own), -1)
            gram[np.ix_(own, other)], gram[np.ix_(other, own)] = table, table.T
        return gram

    def _scaled(self, square: Floats) -> Floats:
        square *= self.scale
        square *= self.scale[:, None]
        return square

    def leverage(self, r_inverse: Floats) -> Floats:
        return self.errors.weigh(self._design.squared_norms(r_inverse), slice(None))

    def _by_level(self, values: Floats) -> Floats:
        """Their products with each indicator, unscaled."""
        products = np.zeros(len(self.scale))
        for terms, levels in zip(self.terms, self.levels, strict=True):
            products[terms] = np.bincount(levels, values, len(terms))
        return products


def _summable_parts(values: Floats) -> tuple[Floats, Floats]:
    """Sums by level are made in order, and round badly, but those of the leading bits are exact."""
    rounder = np.ldexp(ROUNDER, np.frexp(max(values.max(), -values.min()))[1])
    leading = values + rounder
    leading -= rounder
    return leading, values - leading
