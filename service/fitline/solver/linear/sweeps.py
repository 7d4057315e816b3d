"""Passes over the rows in float64, at the speed of BLAS, on blocks that stay in cache.

There is one kind for each way that a design is held. What they sum adds up over any rows.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.cores import in_parts
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import row_blocks
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.pieces import Result
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import squared, times_triangle
from fitline.solver.linear.split import GRID_ROUNDER, cut_columns, leading_bits

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEW_CELLS = 8192
_NARROW = 3  # columns, which BLAS multiplies faster once they are laid out as rows
_SAFE_EXPONENT = 300  # of columns whose squares are summed before they are scaled


class Asked(NamedTuple):
    """Of a sweep."""

    split: bool  # residuals with more bits than float64 would leave them
    gram: bool = False
    leverage: bool = True


class Sweep(NamedTuple):
    """With Q the design times a root of its inverse Gram matrix, and r the residuals."""

    gradient: Floats  # Q'Wr
    ss_residual: float
    gram: Floats | None  # Q'WQ, if asked for
    residuals: Floats | None
    leverage: Floats | None

    def plus(self, other: "Sweep") -> "Sweep":
        gram = None if self.gram is None or other.gram is None else self.gram + other.gram
        gradient, squares = self.gradient + other.gradient, self.ss_residual + other.ss_residual
        return Sweep(gradient, squares, gram, None, None)


class Terms:
    """Any design: each block is computed from the predictors."""

    can_split = False  # cheaply

    def __init__(self, problem: LinearProblem):
        self.problem, self.errors = problem, problem.errors

    def gram(self) -> Floats:
        """Of the design with y beside it, whitened."""
        gram = np.zeros((self.problem.n_terms + 1,) * 2)
        for rows, block in self.problem.augmented_blocks():
            gram += squared(self.errors.whiten(block, rows))
        return gram

    def times(self, coefficients: Floats) -> Floats:
        basis, x = self.problem.basis, self.problem.x
        return np.concatenate([coefficients @ basis.columns(x[r]) for r in self.problem.blocks()])

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        """`out` (2, n) is room for the residuals and the leverages."""
        size = len(r_inverse)
        mixer = np.zeros((size + 1, size + 1))
        mixer[:-1, :-1], mixer[-1] = r_inverse.T, np.append(-coefficients.hi, 1)
        residuals, leverage = out
        sums, gram = np.zeros(size + 1), np.zeros((size, size))
        for rows, block in self.problem.augmented_blocks():
            mixed = mixer @ block
            if asked.split:
                mixed[-1] = self.problem.wide_residuals(coefficients, rows)[1].hi
            residuals[rows] = mixed[-1]
            mixed = self.errors.whiten(mixed, rows)
            sums += mixed.dot(mixed[-1])
            if asked.gram:
                gram += squared(mixed[:-1])
            np.einsum("ij,ij->j", mixed[:-1], mixed[:-1], out=leverage[rows])
        return Sweep(sums[:-1], sums[-1], gram if asked.gram else None, residuals, leverage)


class Columns(Terms):
    """A design that is just the columns of x. Blocks keep its layout, and only sums are scaled."""

    can_split = True

    def __init__(self, problem: LinearProblem, x: Floats):
        super().__init__(problem)
        self.x, self.first = x, int(problem.basis.has_intercept)
        self.centre, self.scale = problem.basis.centre, problem.basis.scale[:, 0]
        self._is_narrow = x.shape[1] <= _NARROW

    def gram(self) -> Floats:
        if self._is_narrow:
            return super().gram()
        gram = np.zeros((len(self.scale) + 2,) * 2)
        for rows, block, ones in self._blocks():
            y = self.errors.whiten(self.problem.centred_y(rows), rows)
            if self.errors.weights is not None:
                block *= ones[:, None]
            gram[1:-1, 1:-1] += squared(block.T)
            gram[0, 1:-1] += ones.dot(block)
            gram[1:-1, -1] += y.dot(block)
            gram[0, 0] += ones @ ones
            gram[0, -1] += ones @ y
            gram[-1, -1] += y @ y
        scale = np.concatenate([[1], self.scale, [1]])
        gram = (np.triu(gram) + np.triu(gram, 1).T) * scale * scale[:, None]
        return np.asarray(gram[1 - self.first :, 1 - self.first :])

    def times(self, coefficients: Floats) -> Floats:
        slopes, values = coefficients[self.first :] * self.scale, np.empty(len(self.x))
        for rows, block, _ in self._blocks():
            np.dot(block, slopes, out=values[rows])
        values += coefficients[0] * self.first
        return values

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        """A row of Q is `origin` + [0, row @ triangle], or without an intercept just the latter."""
        if self._is_narrow and not asked.split:
            return super().sweep(r_inverse, coefficients, asked, out)
        first, width = self.first, len(self.scale)
        triangle = np.ascontiguousarray(r_inverse[first:, first:] * self.scale[:, None])
        origin = r_inverse[0] * first
        slopes, cross = coefficients.hi[first:] * self.scale, 2 * origin[first:]
        residuals, leverage = out
        sums, gram = np.zeros(width + 2), np.zeros((width + 1,) * 2)
        is_mixed, room = asked.gram or asked.leverage, np.empty(0)
        exactly = _SplitResiduals(self, coefficients) if asked.split else None
        for rows, block, ones in self._blocks():
            left = residuals[rows]
            if exactly:
                left[:] = exactly(rows)
            else:
                self.problem.centred_y(rows, out=left)
                left -= block.dot(slopes) + coefficients.hi[0] * first
            room = room if room.shape == block.shape else np.empty_like(block)
            mixed = times_triangle(block, triangle, room) if is_mixed else block
            weighted = self.errors.weigh(left, rows)
            sums[0] += weighted.sum()
            sums[1:-1] += weighted.dot(mixed)
            sums[-1] += weighted @ left
            if asked.gram:
                whitened = self.errors.whiten(mixed.T, rows)
                gram[1:, 1:] += squared(whitened)
                gram[0] += np.append(ones @ ones, whitened.dot(ones))
            if is_mixed:
                own = np.dot(mixed, cross, out=leverage[rows])
                own += np.square(mixed, out=mixed).dot(np.ones(width)) + origin @ origin
        gram[:, 0], lift = gram[0], np.vstack([origin, np.eye(len(origin))[first:]])
        if not is_mixed:
            sums[1:-1] = sums[1:-1] @ triangle
            return Sweep(sums[:-1] @ lift, sums[-1], None, residuals, None)
        leverage[:] = self.errors.weigh(leverage, slice(None))
        whole = lift.T @ gram @ lift if asked.gram else None
        return Sweep(sums[:-1] @ lift, sums[-1], whole, residuals, leverage)

    def _blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """x - centre in one reused buffer, and the roots of the weights."""
        tiled = buffer = ones = np.empty(0)
        for rows in row_blocks(*self.x.shape):
            block = self.x[rows]
            if len(buffer) != len(block):  # a tiled centre subtracts faster than a broadcast one
                tiled, buffer, ones = (
                    _tiled(self.centre, block),
                    _tiled(0, block),
                    np.ones(len(block)),
                )
            yield rows, np.subtract(block, tiled, out=buffer), self.errors.whiten(ones, rows)


class _SplitResiduals:
    def __init__(self, columns: Columns, coefficients: Wide):
        self._x, self._problem = columns.x, columns.problem
        first, scale = columns.first, columns.scale
        self._rounder = GRID_ROUNDER / scale
        self._mover = self._rounder - columns.centre
        slopes, rest = coefficients.hi[first:], coefficients.lo[first:]
        leading = leading_bits(slopes)
        self._slopes, self._leading = slopes * scale, leading * scale
        self._rest = ((slopes - leading) + rest) * scale
        self._constant = coefficients.hi[0] * first
        off_grid = (self._rounder - self._mover) - columns.centre
        self._small = coefficients.lo[0] * first + off_grid @ self._slopes
        self._buffers = [np.empty(0)]

    def __call__(self, rows: slice) -> Floats:
        x = self._x[rows]
        if len(self._buffers[0]) != len(x):
            self._buffers = [_tiled(row, x) for row in (self._mover, self._rounder, 0, 0)]
        mover, rounder, top, end = self._buffers
        cut_columns(x, mover, rounder, top, end)
        y, fitted = self._problem.wide_y(rows), dd.two_sum(top @ self._leading, self._constant)
        small = top @ self._rest + end @ self._slopes + (fitted.lo - y.lo + self._small)
        left: Floats = (y.hi - fitted.hi) - small
        return left


class Levels(Terms):
    """An intercept, numbers and categories. The sums of indicators are counts by level."""

    def __init__(self, problem: LinearProblem, x: Coded):
        super().__init__(problem)
        self.x, basis = x, problem.basis
        self.dense = np.append(0, x.columns + 1)
        self.numbers = np.ones((len(self.dense), len(x)))
        np.multiply(x.numbers.T, basis.scale[x.columns], out=self.numbers[1:])
        self.numbers[1:] -= basis.shift[x.columns]
        # Each level's term. The baseline's is a spare one, beyond the last.
        spare = problem.n_terms + 1
        self.terms = [np.append(spare, np.arange(s.start, s.stop) + 1) for s in x.spans]
        self.scale = np.concatenate([[1], basis.scale[:, 0], [1, 0]])
        self.scale[self.dense] = 1

    def gram(self) -> Floats:
        gram, every = np.zeros((len(self.scale),) * 2), slice(None)
        y, at = self.problem.centred_y(every), self.problem.n_terms
        for term, values in zip([*self.dense, at], [*self.numbers, y], strict=True):
            gram[term] = gram[:, term] = self._products(self.errors.weigh(values, every))
        gram[at, :at] = gram[:at, at]
        gram[at, at] = y @ self.errors.weigh(y, every)
        for terms in self.terms:
            gram[terms, terms] = gram[0, terms]
        for own, other, cells in self._pairs():
            counts = np.bincount(cells, self.errors.weights, len(own) * len(other))
            gram[np.ix_(own, other)] = counts.reshape(len(own), -1)
            gram[np.ix_(other, own)] = counts.reshape(len(own), -1).T
        return np.asarray(gram * self.scale * self.scale[:, None])[:-1, :-1]

    def times(self, coefficients: Floats) -> Floats:
        padded = np.append(coefficients, [0, 0]) * self.scale
        values: Floats = padded[self.dense] @ self.numbers
        for terms, levels in zip(self.terms, self.x.levels, strict=True):
            values += padded[terms].take(levels)
        return values

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        if asked.gram or asked.split:
            return super().sweep(r_inverse, coefficients, asked, out)
        residuals = self.problem.centred_y(slice(None), out=out[0])
        residuals -= self.times(coefficients.hi)
        weighted = self.errors.weigh(residuals, slice(None))
        # Sums by level are made in order, and round badly, but those of the leading bits are exact.
        rounder = np.ldexp(1.5, np.frexp(max(weighted.max(), -weighted.min()))[1] + 32)
        leading = (weighted + rounder) - rounder
        products = self._products(leading) + self._products(weighted - leading)
        gradient = (products * self.scale)[:-2] @ r_inverse
        leverage = out[1] if asked.leverage else None
        if asked.leverage:
            out[1] = self.errors.weigh(self._leverage(r_inverse), slice(None))
        return Sweep(gradient, float(weighted @ residuals), None, residuals, leverage)

    def weighted_gram(self, weights: Floats) -> Floats:
        """Of the design alone, with these weights in place of its own."""
        other = copy(self)
        other.errors = Independent(weights, exponent=0)
        return other.gram()[:-1, :-1]

    def sparse(self, rows: slice | Indices) -> "csr_array":
        """The whitened design of some rows, (m, terms)."""
        from scipy.sparse import csr_array

        numbers, pairs = self.numbers[:, rows], zip(self.terms, self.x.levels, strict=True)
        marked = np.array([terms.take(levels[rows]) for terms, levels in pairs])
        terms = np.vstack([np.broadcast_to(self.dense[:, None], numbers.shape), marked])
        values = self.errors.whiten(np.vstack([numbers, self.scale[marked]]), rows)
        terms[terms > self.problem.n_terms] = 0  # a baseline, whose value is 0
        starts = np.arange(0, terms.size + 1, len(terms))
        shape = len(starts) - 1, self.problem.n_terms
        return csr_array((values.T.ravel(), terms.T.ravel(), starts), shape=shape)

    def _leverage(self, r_inverse: Floats) -> Floats:
        inverse = np.pad(r_inverse @ r_inverse.T, (0, 2)) * self.scale * self.scale[:, None]
        tables = [2 * inverse[np.ix_(terms, self.dense)] for terms in self.terms]
        for table, terms in zip(tables, self.terms, strict=True):
            table[:, 0] += inverse[terms, terms]
        leverage, among_numbers = np.empty(len(self.x)), inverse[np.ix_(self.dense, self.dense)]
        for rows in row_blocks(len(self.x), 2 * len(self.dense)):
            block = self.numbers[:, rows].T
            mixed = block @ among_numbers
            for table, levels in zip(tables, self.x.levels, strict=True):
                mixed += table.take(levels[rows], axis=0)
            np.einsum("ij,ij->i", mixed, block, out=leverage[rows])
        for own, other, cells in self._pairs():
            leverage += (2 * inverse[np.ix_(own, other)]).take(cells)
        return leverage

    def _products(self, values: Floats) -> Floats:
        """With each term, unscaled."""
        products = np.zeros(len(self.scale))
        products[self.dense] = self.numbers @ values
        for terms, levels in zip(self.terms, self.x.levels, strict=True):
            products[terms] = np.bincount(levels, values, len(terms))
        return products

    def _pairs(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """For each two categories: their terms, and each row's cell in their table."""
        for (own, levels), (other, others) in combinations(
            zip(self.terms, self.x.levels, strict=True), 2
        ):
            yield own, other, levels * len(other) + others


def sum_gram(rows: Terms) -> Floats:
    """Over all the rows of its problem."""
    if rows.problem.pieces:
        return rows.problem.total(_gram_of)
    return reduce(np.add, _shared(rows, lambda some, _: some.gram()))


def sum_sweep(rows: Terms, r_inverse: Floats, start: Wide, asked: Asked) -> Sweep:
    """Over the rows that its problem holds."""
    out = np.empty((2, len(rows.problem.y)))
    parts = _shared(rows, lambda some, at: some.sweep(r_inverse, start, asked, out[:, at]))
    leverage = None if parts[0].leverage is None else out[1]
    return reduce(Sweep.plus, parts)._replace(residuals=out[0], leverage=leverage)


def _shared(rows: Terms, work: Callable[[Terms, slice], Result]) -> list[Result]:
    """Among the cores. Pieces have a core each already, and sums by level keep Python's lock."""
    problem, every = rows.problem, slice(0, len(rows.problem.y))
    if problem.piece or isinstance(problem.x, Coded) or not isinstance(rows.errors, Independent):
        return [work(rows, every)]

    def on_part(at: slice) -> Result:
        return work(rows if at == every else sweeper(problem.take(at)), at)

    return in_parts(on_part, every.stop, problem.n_terms)


def _gram_of(piece: LinearProblem) -> Floats:
    return sweeper(piece).gram()


def sweeper(problem: LinearProblem) -> Terms:
    x, basis = problem.x, problem.basis
    if len(x) * problem.n_terms < _FEW_CELLS or not isinstance(problem.errors, Independent):
        return Terms(problem)
    if list(filter(None, basis.terms)) != [(column,) for column in range(x.shape[1])]:
        return Terms(problem)
    if isinstance(x, Coded):
        is_counted = basis.has_intercept and not any(basis.centre[s].any() for s in x.spans)
        return Levels(problem, x) if is_counted else Terms(problem)
    return Columns(problem, x) if np.abs(basis.exponent).max() < _SAFE_EXPONENT else Terms(problem)


def _tiled(row: Floats | float, like: Floats) -> Floats:
    tiled = np.empty_like(like)
    tiled[:] = row
    return tiled
