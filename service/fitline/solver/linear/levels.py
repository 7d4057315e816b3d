"""Passes over a design with categories, which never build their indicator columns."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import blas

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import row_blocks
from fitline.solver.linear.by_level import ByLevel
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.factorisation import GRAM_CONDITION
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import times_values
from fitline.solver.linear.split import SplitResiduals
from fitline.solver.linear.sweeps import Asked, Sweep, Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROUNDER = 1.5 * 2.0**32  # leaves 20 bits of what lies within ±1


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
            gram[term] = gram[:, term] = self._products(self.errors.weigh(values, every))
        gram[at, :at] = gram[:at, at]
        gram[at, at] = y @ self.errors.weigh(y, every)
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
        products = sum(map(self._products, _summable_parts(weighted)))
        gradient = (products * self.scale)[:-2] @ r_inverse
        leverage = out[1] if asked.leverage else None
        if asked.leverage:
            out[1] = self.errors.weigh(self._leverage(r_inverse), slice(None))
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
            residuals[rows], weighted[:, rows] = (
                left.hi,
                (own := self.errors.weigh_wide(left, rows)),
            )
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

    def sparse(self, rows: slice | Indices) -> "csr_array":
        """The whitened design of some rows, (m, terms)."""
        from scipy.sparse import csr_array

        numbers, pairs = self.numbers[:, rows], zip(self.terms, self.levels, strict=True)
        marked = np.array([terms.take(levels[rows]) for terms, levels in pairs])
        terms = np.vstack([np.broadcast_to(self.dense[:, None], numbers.shape), marked])
        values = self.errors.whiten(np.vstack([numbers, self.scale[marked]]), rows)
        terms[terms > self.problem.n_terms] = 0  # a baseline, whose value is 0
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
        replaced, row by row, by what those leave of them.
        """
        numbers, turn = self.dense[1:], r_inverse
        gram = self.gram() if self._gram is None else self._gram
        inflations = np.square(r_inverse[numbers]).sum(axis=1) * gram[numbers, numbers]
        if (inflations > GRAM_CONDITION**2).any():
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
        product = _sharp_product(wide, turn, slice(most[0], most[-1] + 1))
        if turn is r_inverse:
            return np.asarray(blas.dtrmm(1.0, turn, product, trans_a=True))
        return turn.T @ product

    def _counts(self, weights: Floats | None) -> Floats:
        """Unscaled: the Gram matrix of the intercept and the indicators, with 0 for the rest."""
        gram = np.zeros((len(self.scale),) * 2)
        gram[0, 0] = len(self.x) if weights is None else weights.sum()
        for terms, levels in zip(self.terms, self.levels, strict=True):
            counts = np.bincount(levels, weights, len(terms))
            gram[0, terms] = gram[terms, 0] = gram[terms, terms] = counts
        for own, other, cells in self._pairs:
            table = np.bincount(cells, weights, len(own) * len(other)).reshape(len(own), -1)
            gram[np.ix_(own, other)], gram[np.ix_(other, own)] = table, table.T
        return gram

    def _scaled(self, square: Floats) -> Floats:
        square *= self.scale
        square *= self.scale[:, None]
        return square

    def _leverage(self, r_inverse: Floats) -> Floats:
        root = self._design.scaled(r_inverse)
        of_numbers = root @ root[self.dense].T
        tables, variances = [2 * of_numbers[terms] for terms in self.terms], np.vecdot(root, root)
        for table, terms in zip(tables, self.terms, strict=True):
            table[:, 0] += variances[terms]
        leverage, among_numbers = np.empty(len(self.x)), of_numbers[self.dense]
        for rows in row_blocks(len(self.x), 2 * len(self.dense)):
            block = self.numbers[:, rows].T
            mixed = block @ among_numbers
            for table, levels in zip(tables, self.levels, strict=True):
                mixed += table.take(levels[rows], axis=0)
            np.einsum("ij,ij->i", mixed, block, out=leverage[rows])
        for own, other, cells in self._pairs:
            leverage += (2 * (root[own] @ root[other].T)).take(cells)
        return leverage

    def _products(self, values: Floats) -> Floats:
        """With each term, unscaled."""
        products = self._by_level(values)
        products[self.dense] = times_values(self.numbers, values)
        return products

    def _by_level(self, values: Floats) -> Floats:
        products = np.zeros(len(self.scale))
        for terms, levels in zip(self.terms, self.levels, strict=True):
            products[terms] = np.bincount(levels, values, len(terms))
        return products

    @property
    def _pairs(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """For each two categories: their terms, and each row's cell in their table."""
        for (own, levels), (other, others) in combinations(
            zip(self.terms, self.levels, strict=True), 2
        ):
            cells = levels * len(other)
            yield own, other, np.add(cells, others, out=cells)


def _summable_parts(values: Floats) -> tuple[Floats, Floats]:
    """Sums by level are made in order, and round badly, but those of the leading bits are exact."""
    rounder = np.ldexp(_ROUNDER, np.frexp(max(values.max(), -values.min()))[1])
    leading = values + rounder
    leading -= rounder
    return leading, values - leading


def _sharp_product(gram: Wide, factor: Floats, diagonal: slice) -> Floats:
    """gram @ factor with 20 more bits. The block of one category with itself is `diagonal`."""
    others, own = np.delete(np.arange(len(factor)), diagonal), np.r_[diagonal]

    def parts(square: Floats) -> tuple[Floats, Floats, Floats]:
        return square[others], square[diagonal][:, others], square[own, own]

    def times(pieces: Iterable[Floats], right: Floats) -> Floats:
        rows, beside, entries = pieces
        product = np.empty(right.shape)
        product[others] = rows @ right
        np.multiply(entries[:, None], right[diagonal], out=product[diagonal])
        product[diagonal] += beside @ right[others]
        return product

    # With the terms brought to one size, the leading bits of each side multiply exactly.
    sizes = np.ldexp(1.0, np.frexp(np.sqrt(gram.hi.diagonal()))[1])
    units = np.outer(sizes[others], sizes), np.outer(sizes[own], sizes[others]), sizes[own] ** 2
    hi, lo = ([part / u for part, u in zip(parts(square), units, strict=True)] for square in gram)
    top, right = [(part + _ROUNDER) - _ROUNDER for part in hi], factor * sizes[:, None]
    rounder = np.ldexp(_ROUNDER, np.frexp(np.abs(right).max(axis=0))[1])
    leading = (right + rounder) - rounder
    product = times([(h - t) + end for h, t, end in zip(hi, top, lo, strict=True)], right)
    product += times(top, right - leading)
    product += times(top, leading)
    return np.multiply(product, sizes[:, None], out=product)
