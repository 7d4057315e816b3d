"""From the columns of a request to a design, and the arrays that a method fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.factors import FOR_TYPE, Factor
from fitline.design.factors.base import PlaceOfRow, Rows
from fitline.design.factors.category import Category
from fitline.design.factors.ones import Ones
from fitline.design.spellings import check_spellings
from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, SingularError, excerpt, listing
from fitline.fields import OneIsAList, expecting
from fitline.limits import Limits
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats, Mask
from fitline.solver.ranges import column_ranges
from fitline.tables.cells.options import CellOptions
from fitline.tables.cells.times import are_compact_dates
from fitline.tables.columns import Categories, Column, Numbers
from fitline.tables.roles import (
    RULE_POWERS,
    Roles,
    Series,
    WeightRule,
    require_length,
    typed_columns,
)
from fitline.tables.table import Place

Weighting = Literal["none", "listed"] | WeightRule  # a covariance counts as listed


class DesignOptions(CellOptions):
    fit_intercept: bool = Field(default=True, description="True by default.")
    categorical: Annotated[
        Literal["auto"] | Annotated[list[str], Field(fail_fast=True), OneIsAList],
        expecting('a list of column names, or "auto"'),
    ] = Field(
        default_factory=list,
        description='Names of the columns that are categories, or "auto" for every column of text.',
    )
    match_case: bool | None = Field(
        default=None,
        description="Whether AA and aa are two levels. By default they are one, unless their y "
        "plainly differ, which is refused.",
    )
    missing: Literal["error", "drop"] = Field(
        default="error", description="Refuse incomplete rows (the default), or drop and list them."
    )


@dataclass(frozen=True)
class Training:
    """The rows that a fit uses. It is no larger than its table until `x` is read."""

    design: Design
    values: list[Floats] | Floats  # of each factor, or the predictors themselves
    y: Floats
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
        return self.design.expand(self.values) if isinstance(self.values, list) else self.values

    @property
    def columns(self) -> list[Floats]:
        """The values of each factor."""
        return self.values if isinstance(self.values, list) else list(self.values.T)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        return column_ranges(self.x)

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


def read_training(roles: Roles, options: DesignOptions, limits: Limits) -> Training:
    roles = roles.using(options)
    table = roles.x[0].table
    limits.check("max_terms", len(roles.x), "The number of columns")
    listed = roles.weights if isinstance(roles.weights, Series) else None
    extras = [roles.y, listed] if listed else [roles.y]
    for series in extras:
        require_length(series, table.n_rows, "x")
    columns = typed_columns(roles.x, options.categorical)
    if options.match_case:
        columns = [c.with_case() if isinstance(c, Categories) else c for c in columns]
    y, *weights = (series.numbers() for series in extras)
    run = range(roles.x[0].position, roles.x[-1].position + 1)
    is_a_run = [series.position for series in roles.x] == [*run] and not options.categorical
    matrix = (
        table.matrix[:, run.start : run.stop] if is_a_run and table.matrix is not None else None
    )
    checked = list(zip(roles.x, columns, strict=True)) if matrix is None else []
    checked += zip(extras, map(Numbers, [y, *weights]), strict=True)
    weightless = _weightless(listed, weights[0]) if listed else np.zeros(len(y), bool)
    missing, gaps = _missing_rows(checked, weightless, options.missing == "drop")
    used = ~(missing | weightless)
    if not used.any():
        raise InvalidInputError(
            "No row is left to fit: each has a missing value or weight 0.", "/y"
        )
    rows: Rows = slice(None) if used.all() else np.flatnonzero(used)

    of_columns = _column_notices(roles, columns, y, rows, options)
    design = _learn_design(roles, columns, rows, options, limits)
    limits.check("max_design_cells", used.sum() * design.n_predictors, "Rows × predictors")
    values: list[Floats] | Floats
    if matrix is not None and design.is_plain:
        values = matrix[rows]
    else:
        values = [f.values(c)[rows] for f, c in zip(design.factors, columns, strict=True)]
    row_weights = weights[0][rows] if weights else None
    weighting: Weighting = "none" if not weights and roles.covariance is None else "listed"
    if isinstance(roles.weights, str):
        weighting = roles.weights
        row_weights = _weights_by_rule(roles.weights, roles.x, design, columns, used)
    return Training(
        design,
        values,
        np.ascontiguousarray(y[rows]),
        roles.y.name,
        row_weights,
        None if roles.covariance is None else roles.covariance[rows][:, rows],
        weighting,
        options.fit_intercept,
        used,
        of_columns + _notices(design, missing, weightless, gaps),
        limits,
    )


def rule_weights(rule: WeightRule, x: Floats, place: PlaceOfRow, field: str) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        weights: Floats = 1 / x ** RULE_POWERS[rule]
    unusable = (x <= 0) | np.isinf(weights) | (weights == 0)
    if unusable.any():
        row = int(unusable.argmax())
        pointer, words = place(row)
        raise InvalidInputError(
            f"The weights {rule} need x above 0, with a finite weight, and {words} is "
            f"{x[row]:g}. Leave that row out, or list a weight for each row in {field}.",
            pointer,
        )
    return weights


def _weights_by_rule(
    rule: WeightRule, x: Sequence[Series], design: Design, columns: list[Column], used: Mask
) -> Floats:
    if not design.axis:
        raise InvalidInputError(
            f"The weights {rule} need a single numeric predictor. List a weight for each row.",
            "/weights",
        )
    index, rows = design.factors.index(design.axis), np.flatnonzero(used)
    values = design.axis.values(columns[index])[rows]
    return rule_weights(rule, values, lambda row: x[index].place(int(rows[row])), "weights")


def _learn_design(
    roles: Roles, columns: list[Column], rows: Rows, options: DesignOptions, limits: Limits
) -> Design:
    pairs = zip(roles.x, columns, strict=True)
    factors: list[Factor] = [FOR_TYPE[c.type].learn(series.name, c, rows) for series, c in pairs]
    if options.match_case:
        cased = {"match_case": True}
        factors = [f.model_copy(update=cased) if isinstance(f, Category) else f for f in factors]
    intercept = options.fit_intercept
    if (ones := _column_of_ones(columns, rows)) is not None:
        factors[ones], intercept = Ones(name=factors[ones].name), True
    width = sum(factor.width for factor in factors)
    if not width:
        raise SingularError(
            f"{excerpt(factors[0].name)} does not vary, so nothing can be fitted on it.", "/x"
        )
    limits.check("max_terms", width, "The number of columns and category levels")
    categories = [] if intercept else [index for index, f in enumerate(factors) if f.baseline]
    terms = [()] * (intercept or bool(categories)) + [(column,) for column in range(width)]
    return Design(tuple(factors), tuple(terms), roles.layout, min(categories, default=None))


def _notices(design: Design, missing: Mask, weightless: Mask, gaps: list[Place]) -> list[Notice]:
    places = "; ".join(place.words for place in gaps[:5]) + "; …" * (len(gaps) > 5)
    notices = notice_for_rows(
        "rows_dropped", f"These rows have a missing value, and were left out: {places}.", missing
    )
    notices += notice_for_rows(
        "rows_dropped", "These rows have weight 0, and were left out.", weightless
    )
    if design.ones:
        notices += notice(
            "ones_column",
            f"{excerpt(design.ones.name)} is 1 in every row, so it stands for the intercept and is "
            "no predictor. Where an intercept is fitted beside it, its own term is 0 and has no "
            "statistics.",
        )
    return notices


def _column_notices(
    roles: Roles, columns: list[Column], y: Floats, rows: Rows, options: DesignOptions
) -> list[Notice]:
    notices = []
    if roles.left_out:
        notices += notice(
            "columns_left_out",
            f"These columns are empty or only number the rows, and were left out: "
            f"{listing(roles.left_out)}. To use one, name it in `x`.",
        )
    for index, (series, column) in enumerate(zip(roles.x, columns, strict=True)):
        if options.match_case is None:
            notices += check_spellings(series.name, columns, index, y, rows)
        if (
            isinstance(column, Numbers)
            and not options.date_format
            and are_compact_dates(column.values[rows])
        ):
            notices += notice(
                "dates_as_numbers",
                f"{excerpt(series.name)} looks like dates such as 20240131 or 202401, and was "
                "fitted as numbers. To read it as dates, set `date_format` to %Y%m%d or %Y%m.",
            )
    return notices


def _weightless(series: Series, weights: Floats) -> Mask:
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        pointer, words = series.place(row)
        raise InvalidInputError(
            f"{words} is a negative weight, {weights[row]:g}. Weights are inverse variances: "
            "0 or more.",
            pointer,
        )
    weightless: Mask = weights == 0
    return weightless


def _missing_rows(
    columns: list[tuple[Series, Column]], deleted: Mask, drop: bool
) -> tuple[Mask, list[Place]]:
    missing = np.zeros_like(deleted)
    gaps: list[Place] = []
    for series, column in columns:
        absent = column.missing() & ~deleted
        missing |= absent
        gaps += map(series.place, np.flatnonzero(absent)[: MAX_FAULTS - len(gaps)].tolist())
    if gaps and not drop:
        faults = [
            Fault(pointer, f"There is a missing value at {words}.") for pointer, words in gaps
        ]
        raise InvalidInputError(
            f'{faults[0].detail} Fill it in, or set missing to "drop" to leave out the '
            f"{np.count_nonzero(missing):,} incomplete row(s).",
            faults=faults,
        )
    return missing, gaps


def _column_of_ones(columns: list[Column], rows: Rows) -> int | None:
    """Only the first is the intercept; a second one is a dependent column."""
    first_row = 0 if isinstance(rows, slice) else rows[0]
    for index, column in enumerate(columns if len(columns) > 1 else []):
        values = column.values if isinstance(column, Numbers) else None
        if values is not None and values[first_row] == 1 and (values[rows] == 1).all():
            return index
    return None
