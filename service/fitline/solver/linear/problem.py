"""A linear fit as the solvers see it: scaled, centred, and served in blocks of rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import fill_blocks, sum_slices
from fitline.solver.caching import cached_property
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, bounding_exponent, rough_centre
from fitline.solver.linear.by_level import additive_categories
from fitline.solver.linear.coded import Coded, Predictors, predictor_ranges, rows_of
from fitline.solver.linear.covariance import ErrorCovariance, Independent
from fitline.solver.linear.pieces import Piece, Pieces, Result
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.terms import Term

_CENTRE_SAMPLE = 1024


@dataclass(frozen=True)
class LinearProblem:
    """A pass is a function of a problem, whose results add up over the pieces that `map` gives."""

    x: Predictors  # (n, d)
    y: Floats  # (n,)
    basis: Basis
    errors: ErrorCovariance
    y_exponent: int
    y_shift: float  # the centre of y, in scaled units
    n_rows: int  # in all
    pieces: Pieces | None = None  # all the rows, if x and y are only some
    piece: Piece | None = None  # where x and y come from, if they are one of those

    @classmethod
    def of(
        cls,
        x: Predictors,
        y: Floats,
        terms: tuple[Term, ...],
        errors: ErrorCovariance,
        ranges: tuple[Floats, Floats] | None = None,
        pieces: Pieces | None = None,
    ) -> Self:
        """`ranges` are those of the columns of x, if they are known."""
        intercept, products = terms[0] == (), max(map(len, terms)) > 1
        rows = pieces.typical if pieces else slice(None, None, len(y) // _CENTRE_SAMPLE + 1)
        weights = None if errors.weights is None else errors.weights[rows]
        sample = np.concatenate([x[rows].T, y[None, rows]])
        centres = rough_centre(sample, weights, sample.min(axis=1), sample.max(axis=1))
        centres[-1] *= intercept
        centre, y_centre = centres[:-1], float(centres[-1])
        if not (intercept or products):
            centre[:] = 0
        elif isinstance(x, Coded):
            for category in additive_categories(terms, x):
                centre[x.spans[category]] = 0
        lows, highs = ranges or predictor_ranges(x)
        exponents = bounding_exponent(np.append(lows, y.min()), np.append(highs, y.max()), centres)
        basis, y_exponent = Basis.of(terms, centre, exponents[:-1]), int(exponents[-1])
        n_rows = pieces.n_rows if pieces else len(y)
        return cls(x, y, basis, errors, y_exponent, y_centre * 2.0**-y_exponent, n_rows, pieces)

    @property
    def n_terms(self) -> int:
        return len(self.basis.terms)

    @cached_property
    def raw(self) -> RawTerms:
        return RawTerms(self.basis)

    @property
    def is_whole(self) -> bool:
        return self.pieces is None and self.piece is None

    @property
    def bare(self) -> "LinearProblem":
        """Without its rows, to be sent to where others are."""
        errors = Independent(None, self.errors.exponent)
        return replace(self, x=np.empty((0, 0)), y=np.empty(0), errors=errors, pieces=None)

    def on(self, piece: Piece) -> "LinearProblem":
        errors = Independent(piece.weights, self.errors.exponent)
        return replace(self, x=piece.coded, y=piece.y, errors=errors, pieces=None, piece=piece)

    def map(self, work: Callable[["LinearProblem"], Result]) -> Iterable[Result]:
        return self.pieces.map(partial(_on_piece, self.bare, work)) if self.pieces else [work(self)]

    def total(self, work: Callable[["LinearProblem"], Floats]) -> Floats:
        return reduce(np.add, self.map(work))

    def take(self, rows: slice | Indices) -> "LinearProblem":
        assert isinstance(self.errors, Independent)
        return replace(self, x=rows_of(self.x, rows), y=self.y[rows], errors=self.errors.take(rows))

    def blocks(self) -> Iterable[slice]:
        return self.errors.blocks(len(self.y), self.n_terms)

    def sum_blocks(self, work: Callable[[slice], Floats]) -> Floats:
        """Over the rows that it holds, whose errors are independent."""
        return sum_slices(work, list(self.blocks()), self.n_terms)

    def augmented_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The transposed design with y beneath it, (terms + 1, m), in one reused buffer."""
        block = np.empty((0, 0))
        for rows in self.blocks():
            if block.shape[1] != rows.stop - rows.start:
                block = np.empty((self.n_terms + 1, rows.stop - rows.start))
            self.basis.columns(self.x[rows], out=block[:-1])
            self.centred_y(rows, out=block[-1])
            yield rows, block

    def centred_y(self, rows: slice | Indices, out: Floats | None = None) -> Floats:
        y = np.multiply(self.y[rows], 2.0**-self.y_exponent, out=out)
        y -= self.y_shift
        return y

    def wide_y(self, rows: slice | Indices) -> Wide:
        return dd.two_sum(self.y[rows] * 2.0**-self.y_exponent, -self.y_shift)

    def wide_residuals(self, coefficients: Wide, rows: slice | Indices) -> tuple[Wide, Wide]:
        """The transposed design of some rows, and their residuals."""
        design = self.basis.wide_columns(self.x[rows])
        return design, dd.subtract(self.wide_y(rows), dd.matmul(coefficients, design))

    def residuals(self, coefficients: Wide) -> Floats:
        return fill_blocks(
            lambda rows: self.wide_residuals(coefficients, rows)[1].hi,
            len(self.y),
            4 * self.n_terms,
        )


def _on_piece(bare: LinearProblem, work: Callable[[LinearProblem], Result], piece: Piece) -> Result:
    return work(bare.on(piece))
