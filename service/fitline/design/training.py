"""The rows that a method fits, with their design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fitline.design.design import Design
from fitline.limits import Limits
from fitline.notices import Notice
from fitline.solver.arrays import Floats, Mask
from fitline.solver.ranges import column_ranges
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

    @cached_property
    def x(self) -> Floats:
        """The predictors, (n, d)."""
        return self.design.compute(self.values) if isinstance(self.values, list) else self.values

    @cached_property
    def inputs(self) -> Floats:
        """The predictors of the raw columns."""
        columns = self.design.formula_inputs
        return columns.expand(self.columns) if columns else self.x

    @property
    def along(self) -> Floats:
        """The values of the axis of a model that is one curve."""
        pairs = zip(self.design.inputs.factors, self.columns, strict=True)
        return next(values for factor, values in pairs if factor.width)

    @property
    def columns(self) -> list[Floats]:
        """The values of each input."""
        return self.values if isinstance(self.values, list) else list(self.values.T)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        return column_ranges(self.inputs)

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
