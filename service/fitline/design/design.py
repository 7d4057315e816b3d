"""What a model is made of: factors give predictors, and terms are products of those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from fitline.design.factors import Factor, Label
from fitline.design.factors.number import Number
from fitline.design.factors.ones import Ones
from fitline.errors import InvalidInputError, listing
from fitline.solver.arrays import Floats, Mask
from fitline.solver.linear.terms import NO_CAPS, Powers, Term, count_terms, polynomial_terms
from fitline.tables.roles import FilePositions
from fitline.tables.table import Table


@dataclass(frozen=True)
class Design:
    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    file_positions: FilePositions | None = None
    # With no intercept asked for, this factor has a term for every level. That is the same model
    # as one with an intercept, so it is fitted as one, and differs only in its report.
    every_level_of: int | None = None

    def of_degree(self, degree: int, highest: Powers = NO_CAPS) -> Self:
        """With every product of its predictors up to `degree`."""
        terms = polynomial_terms(self._categories, degree, self.has_intercept, highest)
        return replace(self, terms=terms)

    def count_terms(self, degree: int, highest: Powers = NO_CAPS) -> int:
        return count_terms(self._categories, degree, self.has_intercept, highest)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms))

    @property
    def has_intercept(self) -> bool:
        return not self.terms[0]

    @cached_property
    def factor_of_predictor(self) -> list[Factor]:
        return [factor for factor in self.factors for _ in range(factor.width)]

    @property
    def n_predictors(self) -> int:
        return len(self.factor_of_predictor)

    @property
    def has_indicators(self) -> bool:
        return not all(factor.is_quantity for factor in self.factor_of_predictor)

    @property
    def labels(self) -> list[Label]:
        return [label for factor in self.factors for label in factor.labels]

    @property
    def baseline(self) -> Label | None:
        """The level that the intercept stands for."""
        return None if self.every_level_of is None else self.factors[self.every_level_of].baseline

    @property
    def other_levels(self) -> range:
        """The predictors that take the intercept in."""
        if self.every_level_of is None:
            return range(0)
        start = sum(factor.width for factor in self.factors[: self.every_level_of])
        return range(start, start + self.factors[self.every_level_of].width)

    @property
    def ones(self) -> Factor | None:
        return next((factor for factor in self.factors if isinstance(factor, Ones)), None)

    @property
    def axis(self) -> Factor | None:
        """The only predictor, if it is a quantity: the model is then one curve."""
        first = self.factor_of_predictor[0]
        return first if self.n_predictors == 1 and first.is_quantity else None

    @cached_property
    def is_plain(self) -> bool:
        """Whether the predictors are just the columns."""
        return all(isinstance(factor, Number) for factor in self.factors)

    def predictors(self, table: Table, pointer: str, unknown: Mask | None = None) -> Floats:
        """Those of a query, (m, d), with NaN where a value is missing.

        Rows with an unseen level are marked in `unknown`, or without it refused.
        """
        is_as_fitted = self.is_plain and not table.named and len(table.names) == len(self.factors)
        if is_as_fitted and table.matrix is not None:
            return table.matrix
        pairs = zip(self.factors, self._locate(table, pointer), strict=True)
        return self.expand([_read(factor, table, index, unknown) for factor, index in pairs])

    def expand(self, values: Sequence[Floats]) -> Floats:
        """From each factor's values to the predictors."""
        x = np.empty((len(values[0]), self.n_predictors), order="F")
        position = 0
        for factor, own in zip(self.factors, values, strict=True):
            factor.expand(own, x[:, position : (position := position + factor.width)])
        return x

    @property
    def _categories(self) -> list[int | None]:
        return [None if factor.is_quantity else id(factor) for factor in self.factor_of_predictor]

    def _locate(self, table: Table, pointer: str) -> Sequence[int | None]:
        """Each column's index in the table. The column of ones may be left out."""
        if table.named:
            found = [
                None
                if isinstance(factor, Ones) and not table.has(factor.name)
                else table.find(factor.name, pointer)
                for factor in self.factors
            ]
            if len(set(found)) < len(found):  # the model has T and t, and the query only one
                twins = [
                    f.name for f, at in zip(self.factors, found, strict=True) if found.count(at) > 1
                ]
                raise InvalidInputError(f"Send a column for each of {listing(twins)}.", pointer)
            return found
        width, ones = len(table.names), self.ones
        if width == len(self.factors):
            return range(width)
        if self.file_positions and width == self.file_positions.width:
            return self.file_positions.positions
        if ones and width == len(self.factors) - 1 and not self._may_be_one_row(table, ones):
            indices = iter(range(width))
            return [None if factor is ones else next(indices) for factor in self.factors]
        names = listing([factor.name for factor in self.factors])
        given = (
            "a flat list is one column. Nest it, a list for each row: [[…]]"
            if table.shape == "flat"
            else f"these rows have {width}. Send one value for each"
        )
        raise InvalidInputError(
            f"The model takes {len(self.factors)} column(s), {names}, and {given}.", pointer
        )

    def _may_be_one_row(self, table: Table, ones: Factor) -> bool:
        """[1, 0.5] could be two values of the predictor, or one row with its 1."""
        if table.shape != "flat" or table.matrix is None or table.n_rows != len(self.factors):
            return False
        return bool(table.matrix[self.factors.index(ones), 0] == 1)


def _read(factor: Factor, table: Table, index: int | None, unknown: Mask | None) -> Floats:
    if index is None:
        return np.ones(table.n_rows)
    column = table.column(index, factor.reads)
    values = factor.values(column)
    if unknown is not None and column.type == "category":
        unknown |= values < 0
    else:
        factor.check(column, values, partial(table.place, index=index))
    return values
