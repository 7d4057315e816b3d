"""What a model is made of: factors give predictors, and terms are products of those."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple, Self

import numpy as np

from fitline.design.factors import Factor, Label
from fitline.design.factors.number import Number
from fitline.design.factors.ones import Ones
from fitline.errors import InvalidInputError, listing
from fitline.limits import Limits
from fitline.solver.arrays import Floats, Mask, as_one_array
from fitline.solver.linear.coded import Coded, Predictors, column_of
from fitline.solver.linear.terms import NO_CAPS, Powers, Term, count_terms, polynomial_terms
from fitline.tables.roles import FilePositions
from fitline.tables.table import Table

_ROWS_WORTH_SHARING = 10_000
_MANY_LEVELS, _MANY_CELLS = 8, 200_000


class Effect(NamedTuple):
    """Terms that are tested together, such as the indicators of a category."""

    name: str
    variables: frozenset[Hashable]
    terms: list[int]


@dataclass(frozen=True)
class Design:
    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    file_positions: FilePositions | None = None
    # Each of these terms is reported as its product with a category's baseline, and so that
    # category has a term for every level. It is the same model, and is fitted as the same.
    absorbed: tuple[tuple[Term, int], ...] = ()
    # With a formula: the plain design of the columns that the factors are computed from,
    formula_inputs: "Design | None" = None
    link: str | None = None  # the transform of the response,
    formula_effects: tuple[Effect, ...] = ()  # and its terms, which only a fit needs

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

    @cached_property
    def n_predictors(self) -> int:
        return len(self.factor_of_predictor)

    @cached_property
    def is_indicator(self) -> list[bool]:
        """For each predictor."""
        return [not factor.is_quantity for factor in self.factor_of_predictor]

    @property
    def has_indicators(self) -> bool:
        return any(self.is_indicator)

    @cached_property
    def labels(self) -> list[Label]:
        return [label for factor in self.factors for label in factor.labels]

    @property
    def names(self) -> list[str]:
        """All the user's text in it: each column's name, and its levels."""
        columns = [factor.describe() for factor in self.inputs.factors]
        return [text for column in columns for text in (column["name"], *column.get("levels", ()))]

    @property
    def inputs(self) -> "Design":
        """The design of the raw columns. Queries, ranges and plots are in its predictors."""
        return self.formula_inputs or self

    @property
    def reports_intercept(self) -> bool:
        return self.has_intercept and all(term for term, _ in self.absorbed)

    @cached_property
    def spans(self) -> list[slice]:
        """Of each factor, among the predictors."""
        ends = [0, *accumulate(factor.width for factor in self.factors)]
        return list(starmap(slice, pairwise(ends)))

    @cached_property
    def category_spans(self) -> list[slice]:
        pairs = zip(self.factors, self.spans, strict=True)
        return [span for factor, span in pairs if factor.width and not factor.is_quantity]

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        return [factor.key for factor in self.factors]

    @property
    def merges(self) -> list[tuple[Term, range]]:
        """`absorbed`, with each category as its indicators."""
        return [(term, range(self.n_predictors)[self.spans[at]]) for term, at in self.absorbed]

    @property
    def tested(self) -> list[tuple[list[int], list[int]]]:
        """The terms of each effect, and those of the effects that hold it."""
        crossed = [effect for effect in self.effects if len(effect.variables) > 1]
        return [
            (
                own.terms,
                [at for other in crossed if own.variables < other.variables for at in other.terms],
            )
            for own in self.effects
        ]

    @cached_property
    def effects(self) -> Sequence[Effect]:
        """Without a formula, one for each set of columns that some terms multiply."""
        if self.formula_inputs:
            return self.formula_effects
        owner = [at for at, factor in enumerate(self.factors) for _ in range(factor.width)]
        found: dict[tuple[int, ...], list[int]] = {}
        for index, term in enumerate(self.terms):
            owners = {owner[column] for column in term} or {at for _, at in self.absorbed}
            found.setdefault(tuple(sorted(owners)), []).append(index)
        return [
            Effect(":".join(self.factors[at].name for at in key), frozenset(key), found[key])
            for key in sorted(filter(None, found), key=lambda key: (len(key), key))
        ]

    @cached_property
    def has_range(self) -> Mask | bool:
        """For each predictor of the inputs, whether going beyond its range is extrapolation."""
        if not any(factor.cycle for factor in self.factors):
            return True
        keys = {key for factor in self.factors if not factor.cycle for key in factor.sources}
        return np.array([factor.key in keys for factor in self.inputs.factor_of_predictor])

    @property
    def ones(self) -> Factor | None:
        return next((factor for factor in self.factors if isinstance(factor, Ones)), None)

    @property
    def axis(self) -> Factor | None:
        """The only column, if it is a quantity: the model is then one curve."""
        first, *others = self.inputs.factor_of_predictor
        return first if first.is_quantity and not others else None

    @property
    def axis_and_category(self) -> tuple[int, int] | None:
        """Among the inputs' factors, if there are no others: it is then a curve for each level."""
        used = [at for at, factor in enumerate(self.inputs.factors) if factor.width]
        used.sort(key=lambda at: not self.inputs.factors[at].is_quantity)
        kinds = [self.inputs.factors[at].is_quantity for at in used]
        return (used[0], used[1]) if kinds == [True, False] else None

    @cached_property
    def is_polynomial(self) -> bool:
        """In its raw columns, with every power up to its degree."""
        if not self.formula_inputs:
            return True
        is_raw = self.factors == self.inputs.factors and not self.has_indicators
        is_complete = is_raw and self.count_terms(self.degree) == len(self.terms)
        return is_complete and self.terms == self.of_degree(self.degree).terms

    @cached_property
    def is_plain(self) -> bool:
        """Whether the predictors are just the columns."""
        return all(isinstance(factor, Number) for factor in self.factors)

    def predictors(self, table: Table, pointer: str, unknown: Mask | None = None) -> Predictors:
        """Those of a query, (m, d), with NaN where a value is missing.

        Rows with an unseen level are marked in `unknown`, or without it refused.
        """
        is_as_fitted = self.is_plain and not table.named and len(table.names) == len(self.factors)
        if is_as_fitted and table.matrix is not None:
            return table.matrix
        if table.record and (row := self._of_plain_record(table.record)):
            return np.array([row], np.float64)
        pairs = zip(self.factors, self._locate(table, pointer), strict=True)
        values = [_read(factor, table, index, unknown) for factor, index in pairs]
        return self.code(values) if self.is_coded(table.n_rows) else self.expand(values)

    def expand(self, values: Sequence[Floats]) -> Floats:
        """From each factor's values to the predictors, which may share their memory."""
        is_long = len(values[0]) > _ROWS_WORTH_SHARING
        if is_long and self._takes_values_as_they_are and (x := as_one_array(values)) is not None:
            return x
        x = np.empty((len(values[0]), self.n_predictors), order="F")
        for factor, own, span in zip(self.factors, values, self.spans, strict=True):
            factor.expand(own, x[:, span])
        return x

    def is_coded(self, n_rows: int) -> bool:
        """Whether so many rows would have too many indicators to write out."""
        if n_rows * self.n_predictors <= _MANY_CELLS:
            return False
        return sum(f.width for f in self.factors if not f.is_quantity) > _MANY_LEVELS

    def check_size(self, n_rows: int, limits: Limits, *, is_written_out: bool = False) -> None:
        """A category that is coded takes one cell a row, unless a method writes it out."""
        if n_rows * (self.n_predictors + self.inputs.n_predictors) <= limits.max_design_cells:
            return
        for design, is_whole in (self.inputs, False), (self, is_written_out):
            is_coded = not is_whole and design.is_coded(n_rows)
            width = sum(1 if is_coded and not f.is_quantity else f.width for f in design.factors)
            limits.check("max_design_cells", n_rows * width, "Rows × predictors")

    def code(self, values: Sequence[Floats]) -> Coded:
        """As `expand`, but with each category as its levels."""
        columns, levels, spans = np.flatnonzero(np.logical_not(self.is_indicator)), [], []
        numbers = np.empty((len(values[0]), len(columns)), order="F")
        for factor, own, span in zip(self.factors, values, self.spans, strict=True):
            if factor.is_quantity:
                start = int(columns.searchsorted(span.start))
                factor.expand(own, numbers[:, start : start + factor.width])
            elif factor.width:
                positions = own if own.min() >= 0 else np.where(np.isnan(own), -1, own.clip(0))
                levels.append(positions.astype(np.intp))
                spans.append(span)
        return Coded(numbers, columns, levels, spans)

    def derive(self, inputs: Predictors) -> Predictors:
        """From the predictors of the inputs to its own, which are NaN outside their domain."""
        if not (columns := self.formula_inputs):
            return inputs
        values = self.factor_values(columns._collapse(inputs))
        return self.code(values) if self.is_coded(len(inputs)) else self.expand(values)

    def factor_values(self, values: Sequence[Floats]) -> Sequence[Floats]:
        """From the values of each input to those of each factor."""
        if not (columns := self.formula_inputs):
            return values
        by_key = dict(zip(columns.keys, values, strict=True))
        return [factor.compute(by_key) for factor in self.factors]

    @property
    def _takes_values_as_they_are(self) -> bool:
        return all(f.width == 1 and type(f).expand is Factor.expand for f in self.factors)

    @property
    def _categories(self) -> list[int | None]:
        return [None if factor.is_quantity else id(factor) for factor in self.factor_of_predictor]

    def _collapse(self, x: Predictors) -> list[Floats]:
        """Back to each factor's values."""
        pairs = zip(self.factors, self.spans, strict=True)
        if not isinstance(x, Coded):
            return [factor.collapse(x[:, span]) for factor, span in pairs]
        levels = (own.astype(np.float64) for own in x.levels)
        return [
            column_of(x, span.start)
            if f.is_quantity
            else next(levels)
            if f.width
            else np.zeros(len(x))
            for f, span in pairs
        ]

    def _of_plain_record(self, record: Mapping[str, object]) -> list[float] | None:
        row = []
        for factor in self.factors:
            if (own := factor.of_plain_cell(record.get(factor.name))) is None:
                return None
            row += own
        return row

    def _locate(self, table: Table, pointer: str) -> Sequence[int | None]:
        """Each column's index in the table. The column of ones may be left out."""
        if table.named:
            found = [
                None
                if isinstance(factor, Ones) and not table.has(factor.name)
                else table.find(factor.name, pointer)
                for factor in self.factors
            ]
            if len(set(found)) < len(
                {factor.name for factor in self.factors}
            ):  # the model has T and t, and the query only one
                twins = [
                    f.name for f, at in zip(self.factors, found, strict=True) if found.count(at) > 1
                ]
                raise InvalidInputError(f"Send a column for each of {listing(twins)}.", pointer)
            return found
        width, ones = len(table.names), self.ones
        names = list(dict.fromkeys(factor.name for factor in self.factors))
        if width == len(names):  # a formula may read one column in two ways
            position = {name: index for index, name in enumerate(names)}
            return [position[factor.name] for factor in self.factors]
        if self.file_positions and width == self.file_positions.width:
            return self.file_positions.positions
        if ones and width == len(self.factors) - 1 and not self._may_be_one_row(table, ones):
            indices = iter(range(width))
            return [None if factor is ones else next(indices) for factor in self.factors]
        given = (
            "a flat list is one column. Nest it, a list for each row: [[…]]"
            if table.shape == "flat"
            else f"these rows have {width}. Send one value for each"
        )
        raise InvalidInputError(
            f"The model takes {len(names)} column(s), {listing(names)}, and {given}.", pointer
        )

    def _may_be_one_row(self, table: Table, ones: Factor) -> bool:
        """[1, 0.5] could be two values of the predictor, or one row with its 1."""
        if table.shape != "flat" or table.matrix is None or table.n_rows != len(self.factors):
            return False
        return bool(table.matrix[self.factors.index(ones), 0] == 1)


def _read(factor: Factor, table: Table, index: int | None, unknown: Mask | None) -> Floats:
    if index is None:
        return np.ones(table.n_rows)
    column = table.column(index, factor.expects)
    values = factor.values(column)
    if unknown is not None and column.type == "category":
        unknown |= values < 0
    else:
        factor.check(column, values, partial(table.place, index=index))
    return values
