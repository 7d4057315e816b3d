"""Passes over the rows in float64, at the speed of BLAS, on blocks that stay in cache.

There is one kind for each way that a design is held. What they sum adds up over any rows.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.blocks import fill_blocks, less_row, row_blocks
from fitline.solver.double_double import Wide
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import squared, times_triangle
from fitline.solver.linear.split import SplitResiduals

Blocks = Iterator[tuple[slice, Floats]]
_NARROW = 3  # columns, which BLAS multiplies faster once they are laid out as rows


class Asked(NamedTuple):
    """Of a sweep."""

    split: bool  # residuals with more bits than float64 would leave them
    gram: bool = False
    leverage: bool = True
    wide: bool = False  # the residuals and Q too are rounded only once they are computed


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
        return fill_blocks(
            lambda rows: coefficients.dot(basis.columns(x[rows])), len(x), len(coefficients)
        )

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        """`out` (2, n) is room for the residuals and the leverages."""
        size = len(r_inverse)
        residuals, leverage = out
        sums, gram = np.zeros(size + 1), np.zeros((size, size))
        mix = self._mixed_widely if asked.wide else partial(self._mixed, split=asked.split)
        for rows, mixed in mix(r_inverse, coefficients):
            residuals[rows] = mixed[-1]
            mixed = self.errors.whiten(mixed, rows)
            sums += mixed.dot(mixed[-1])
            if asked.gram:
                gram += squared(mixed[:-1])
            np.einsum("ij,ij->j", mixed[:-1], mixed[:-1], out=leverage[rows])
        return Sweep(sums[:-1], sums[-1], gram if asked.gram else None, residuals, leverage)

    def wide_sweep(self, coefficients: Wide, residuals: Floats) -> Wide:
        """Fills in the residuals. Gives their weighted products with each term and themselves."""
        sums = []
        for rows in self.problem.blocks():
            design, left = self.problem.wide_residuals(coefficients, rows)
            residuals[rows] = left.hi
            sums.append(dd.matmul(dd.stacked(design, left), self.errors.weigh_wide(left, rows)))
        return dd.total(sums)

    def _mixed(self, r_inverse: Floats, coefficients: Wide, split: bool) -> Blocks:
        """Q transposed, with the residuals beneath it."""
        mixer = np.zeros((len(r_inverse) + 1,) * 2)
        mixer[:-1, :-1], mixer[-1] = r_inverse.T, np.append(-coefficients.hi, 1)
        for rows, block in self.problem.augmented_blocks():
            mixed = mixer @ block
            if split:
                mixed[-1] = self.problem.wide_residuals(coefficients, rows)[1].hi
            yield rows, mixed

    def _mixed_widely(self, r_inverse: Floats, coefficients: Wide) -> Blocks:
        problem, mixer = self.problem, dd.stacked(dd.widen(r_inverse.T), coefficients)
        for rows in problem.blocks():
            hi, lo = dd.matmul(mixer, problem.basis.wide_columns(problem.x[rows]))
            hi[-1] = dd.subtract(problem.wide_y(rows), Wide(hi[-1], lo[-1])).hi
            yield rows, hi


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
        gram[:, 0], gram[-1] = gram[0], gram[:, -1]
        gram *= scale
        gram *= scale[:, None]
        return np.asarray(gram[1 - self.first :, 1 - self.first :])

    def times(self, coefficients: Floats) -> Floats:
        slopes, values = coefficients[self.first :] * self.scale, np.empty(len(self.x))
        for rows, block, _ in self._blocks():
            np.dot(block, slopes, out=values[rows])
        values += coefficients[0] * self.first
        return values

    def sweep(self, r_inverse: Floats, coefficients: Wide, asked: Asked, out: Floats) -> Sweep:
        """A row of Q is `origin` + [0, row @ triangle], or without an intercept just the latter."""
        if asked.wide or (self._is_narrow and not asked.split):
            return super().sweep(r_inverse, coefficients, asked, out)
        first, width = self.first, len(self.scale)
        triangle = np.ascontiguousarray(r_inverse[first:, first:] * self.scale[:, None])
        origin = r_inverse[0] * first
        slopes, cross = coefficients.hi[first:] * self.scale, 2 * origin[first:]
        residuals, leverage = out
        sums, gram = np.zeros(width + 2), np.zeros((width + 1,) * 2)
        is_mixed, room = asked.gram or asked.leverage, np.empty(0)
        exactly = None
        if asked.split:
            exactly = SplitResiduals(self.problem, self.x, np.arange(width), coefficients)
        constant = Wide(coefficients.hi[0] * first, coefficients.lo[0] * first)
        for rows, block, ones in self._blocks():
            left = residuals[rows]
            if exactly:
                left[:] = exactly(rows, constant)
            else:
                self.problem.centred_y(rows, out=left)
                left -= block.dot(slopes) + constant.hi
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
        buffer = ones = np.empty(0)
        for rows in row_blocks(*self.x.shape):
            block = self.x[rows]
            if len(buffer) != len(block):
                buffer, ones = np.empty_like(block), np.ones(len(block))
            yield rows, less_row(block, self.centre, buffer), self.errors.whiten(ones, rows)
