"""A solved least squares problem: what inference and the other losses start from."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import attrgetter
from typing import Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices, scaled
from fitline.solver.caching import cached_property
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.curve import Curve, combine
from fitline.solver.linear.factorisation import EPSILON, Factorisation
from fitline.solver.linear.levels import Levels
from fitline.solver.linear.pieces import Piece, Result
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import row_squares
from fitline.solver.linear.row_sums import RowSums
from fitline.solver.linear.summing import sweeper
from fitline.solver.linear.sweeps import Asked, Sweep, Terms
from fitline.solver.noise.clues import Clues

_ROUNDER = 1.5 * 2.0**12


@dataclass(frozen=True)
class Solution:
    """Everything is in the problem's scaled units."""

    problem: LinearProblem
    factor: Factorisation
    coefficients: Wide  # for centred y
    ss_residual: float
    ss_regression: float  # about the mean if there is an intercept, else about 0
    needs_split: bool  # float64 alone would lose digits of the residuals
    known_residuals: Floats | None = None
    known_leverage: Floats | None = None
    known_sums: RowSums | None = None
    known_clues: Clues | None = None

    @classmethod
    def of(
        cls,
        problem: LinearProblem,
        factor: Factorisation,
        coefficients: Wide,
        ss_residual: float,
        needs_split: bool,
        residuals: Floats | None,
        leverage: Floats | None = None,
    ) -> Self:
        effects = factor.projection[problem.basis.has_intercept :]
        explained = float(effects @ effects)
        explained *= explained > WIDE_NOISE * (explained + ss_residual)
        sums = float(ss_residual), explained
        return cls(problem, factor, coefficients, *sums, needs_split, residuals, leverage)

    @property
    def df_residual(self) -> int:
        return self.problem.n_rows - self.problem.n_terms

    @property
    def ss_total(self) -> float:
        return self.ss_regression + self.ss_residual

    @cached_property
    def is_exact(self) -> bool:
        """Whether the residuals are no more than the rounding of the data themselves."""
        problem = self.problem
        size = abs(problem.y_shift) + np.abs(self.coefficients.hi) @ problem.basis.linear_shifts
        rounding = EPSILON * (size * self.factor.norms[0] + 2 * self.factor.y_norm)
        return bool(math.sqrt(self.ss_residual) <= rounding)

    @property
    def start(self) -> int:
        """The place of its first row among all."""
        return self.problem.piece.start if self.problem.piece else 0

    def map(self, work: Callable[["Solution"], Result]) -> Iterator[Result]:
        """A pass over the rows with their residuals. The first also gathers `sums`."""
        if not (pieces := self.problem.pieces):
            yield work(self)
            return
        bare, sums = self._on(self.problem.bare), []
        with_sums = not self.known_sums and "sums" not in vars(self)
        for result, own in pieces.map(partial(_on_piece, bare, work, with_sums)):
            sums += [own] if own else []
            yield result
        if sums:
            vars(self)["sums"] = reduce(RowSums.then, sums)

    def total(self, work: Callable[["Solution"], Floats]) -> Floats:
        return reduce(np.add, self.map(work))

    def at(self, rows: Indices) -> tuple["Solution", Indices | slice]:
        """A solution that holds these rows, and where they are in it."""
        if not (pieces := self.problem.pieces):
            return self, rows
        return self.on(pieces.take(rows)), slice(None)

    def on(self, piece: Piece) -> "Solution":
        return self._on(self.problem.on(piece))

    @cached_property
    def sums(self) -> RowSums:
        if self.known_sums:
            return self.known_sums
        if self.problem.pieces:
            parts: Iterator[RowSums] = self.map(attrgetter("sums"))
            return reduce(RowSums.then, parts)
        return RowSums.in_blocks(self.residuals, self.leverage, self.problem.errors, self.start)

    @cached_property
    def residuals(self) -> Floats:
        """Of the rows that the problem holds."""
        if self.known_residuals is not None:
            return self.known_residuals
        if not self.ss_residual:
            return np.zeros(len(self.problem.y))
        found = self._sweep.residuals
        assert found is not None
        return found

    @cached_property
    def _sweep(self) -> Sweep:
        rows = Terms(self.problem) if self.factor.is_wide else sweeper(self.problem)
        out = np.empty((2, len(self.problem.y)))
        return rows.sweep(self.factor.r_inverse.hi, self.coefficients, Asked(self.needs_split), out)

    def _on(self, problem: LinearProblem) -> "Solution":
        return Solution(
            problem,
            self.factor,
            self.coefficients,
            self.ss_residual,
            self.ss_regression,
            self.needs_split,
        )

    def fitted(self, rows: slice | Indices) -> Floats:
        """In the user's units. They are put on a fine grid, so that equal x give equal values."""
        centred = self.problem.centred_y(rows) - self.residuals[rows]
        return scaled(
            (centred + _ROUNDER) - _ROUNDER + self.problem.y_shift, self.problem.y_exponent
        )

    def orthonormal(self, rows: slice | Indices) -> Floats:
        """The transposed design of some rows, in the basis that whitening makes orthonormal."""
        problem, factor = self.problem, self.factor
        return combine(
            problem.basis,
            factor.r_inverse.transposed(),
            problem.x[rows],
            factor.needs_wide_sums,
        )

    @cached_property
    def leverage(self) -> Floats:
        if self.known_leverage is not None:
            return self.known_leverage
        if self.problem.piece and not self.factor.is_wide and self._sweep.leverage is not None:
            return self._sweep.leverage
        if levels := self.levels:
            return levels.leverage(self.factor.r_inverse.hi)
        return np.concatenate([self.leverage_at(rows) for rows in self.problem.blocks()])

    @property
    def levels(self) -> Levels | None:
        """If the design is mostly indicators. Sums are then made over its sparse terms."""
        if not isinstance(self.problem.x, Coded) or self.factor.is_wide:
            return None
        return rows if isinstance(rows := sweeper(self.problem), Levels) else None

    def leverage_at(self, rows: slice | Indices) -> Floats:
        block = self.problem.errors.standardise(self.orthonormal(rows), rows)
        return np.asarray(np.einsum("ij,ij->j", block, block))

    @cached_property
    def own_curve(self) -> Curve:
        return self.curve(self.coefficients)

    def curve(self, coefficients: Wide) -> Curve:
        problem = self.problem
        r_inverse = self.factor.r_inverse.hi
        reach = np.sqrt(row_squares(r_inverse))
        is_zero = np.abs(coefficients.hi) <= WIDE_NOISE * self.factor.y_norm * reach
        hi, lo = np.where(is_zero, 0.0, coefficients)
        hi[0], lo[0] = dd.add(Wide(hi[0], lo[0]), Wide(np.float64(problem.y_shift), 0 * lo[0]))  # type: ignore[arg-type]
        uncentred = Wide(hi, lo)
        return Curve(problem.basis, uncentred, problem.y_exponent, self.factor.needs_wide_sums)


def _on_piece(
    bare: Solution, work: Callable[[Solution], Result], with_sums: bool, piece: Piece
) -> tuple[Result, RowSums | None]:
    solution = bare.on(piece)
    return work(solution), solution.sums if with_sums else None
