"""The rows that a method fits, with their design."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from fitline.design.design import Design
from fitline.limits import Limits
from fitline.notices import Notice
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.caching import cached_property
from fitline.solver.linear.coded import Predictors, predictor_ranges
from fitline.solver.linear.pieces import Pieces, Result
from fitline.solver.noise.trace import RowOrder
from fitline.tables.roles import (
    WeightRule,
)

Weighting = Literal["none", "listed"] | WeightRule  # a covariance counts as listed


@dataclass(frozen=True)
class Training:
    """The rows that a fit uses. It is no larger than its table until `x` is read."""

    design: Design
    values: list[Floats] | Floats  # of each input, or the predictors themselves
    y: Floats  # on the scale that is fitted
    response: str  # the name of y
    weights: Floats | None  # all above 0
    covariance: Floats | None
    weighting: Weighting
    fit_intercept: bool  # as asked: a column of ones gives the design one regardless
    used: Mask  # over the rows given
    notices: list[Notice]
    limits: Limits
    # If the rows are too many to hold: where they are. This one then holds a digest of them.
    pieces: "TrainingPieces | None" = None

    @property
    def n_rows(self) -> int:
        return self.pieces.n_rows if self.pieces else len(self.y)

    def map(self, work: Callable[["Training"], Result]) -> Iterable[Result]:
        """Over all the rows."""
        return self.pieces.map(work) if self.pieces else [work(self)]

    def row_numbers(self, rows: Mask | Indices) -> Indices:
        """From places among the rows used to places among those given."""
        if self.pieces:
            return self.pieces.take(np.asarray(rows, np.intp)).numbers
        return np.flatnonzero(self.used)[rows]

    @cached_property
    def x(self) -> Floats:
        """The predictors, (n, d)."""
        if not isinstance(self.values, list):
            return self.values
        return self.design.expand(self.factor_values)

    @cached_property
    def factor_values(self) -> Sequence[Floats]:
        return self.design.factor_values(self.columns)

    @cached_property
    def coded(self) -> Predictors:
        """As `x`, but without the indicators of categories, if those would be many."""
        design = self.design
        return design.code(self.factor_values) if design.is_coded(self.n_rows) else self.x

    @cached_property
    def inputs(self) -> Predictors:
        """The predictors of the raw columns."""
        if not (columns := self.design.formula_inputs):
            return self.coded
        return (columns.code if columns.is_coded(self.n_rows) else columns.expand)(self.columns)

    @property
    def along(self) -> Floats:
        """The values of the axis of a model that is one curve."""
        pairs = zip(self.design.inputs.factors, self.columns, strict=True)
        return next(values for factor, values in pairs if factor.width)

    @cached_property
    def columns(self) -> list[Floats]:
        """The values of each input."""
        return self.values if isinstance(self.values, list) else list(self.values.T)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        return predictor_ranges(self.inputs)

    @cached_property
    def x_ranges(self) -> tuple[Floats, Floats]:
        return predictor_ranges(self.coded) if self.design.formula_inputs else self.ranges

    def weighted(self, residuals: Floats) -> Floats:
        """As those of readings of weight 1."""
        if self.covariance is not None:
            return np.asarray(residuals / np.sqrt(self.covariance.diagonal()))
        return residuals if self.weights is None else residuals * np.sqrt(self.weights)

    def rows_given(self, affected: Mask) -> Mask:
        """From a mask over the rows used."""
        given = np.zeros_like(self.used)
        given[self.used] = affected
        return given

    def as_given(self, values: Floats) -> Floats:
        """One for each row given, with NaN for those left out."""
        spread = np.full(len(self.used), np.nan)
        spread[self.used] = values
        return spread


@dataclass(frozen=True, kw_only=True)
class TrainingPiece(Training):
    """Some of the rows of a fit in pieces."""

    start: int  # the place of the first, among all those used
    numbers: Indices  # of each, among all those given
    gaps: Floats | None  # the time from the row before each, if the rows have a clock


class TrainingPieces(Pieces, Protocol):
    @property
    def orders(self) -> list[RowOrder]: ...

    def map(self, work: Callable[[TrainingPiece], Result]) -> Iterator[Result]: ...

    def take(self, rows: Indices) -> TrainingPiece: ...
