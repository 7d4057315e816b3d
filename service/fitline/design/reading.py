"""From the columns of a request to a design, and the arrays that a method fits."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.factors import FOR_COLUMN, Factor
from fitline.design.factors.base import Rows
from fitline.design.factors.category import Category
from fitline.design.factors.ones import Ones
from fitline.design.formula.binding import FormulaRoles
from fitline.design.formula.coding import formula_design
from fitline.design.formula.variables import Variables, require_domain, with_baselines
from fitline.design.spellings import check_spellings
from fitline.design.training import Training, Weighting
from fitline.design.transforms import TRANSFORM_COST, TRANSFORMS
from fitline.design.weights import weightless_rows, weights_by_rule
from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, SingularError, excerpt, listing
from fitline.fields import OneIsAList, expecting
from fitline.limits import Limits
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats, Mask
from fitline.solver.blocks import fill_blocks
from fitline.tables.cells.number_dates import are_compact_dates, compact_format
from fitline.tables.cells.options import CellOptions
from fitline.tables.columns import Categories, Column, ColumnType, Numbers, Times
from fitline.tables.roles import (
    Roles,
    Series,
    require_length,
    typed_columns,
)
from fitline.tables.table import Place


class DesignOptions(CellOptions):
    formula: str | None = Field(
        default=None,
        description="The model, as in R: log(price) ~ log(area) * town. It stands in for x, y, "
        "fit_intercept, and a linear model's degree.",
    )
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


class Observed(NamedTuple):
    """The columns that play a part, typed, for every row given."""

    x: list[Column]
    y: Floats
    weights: Floats | None  # if they are listed
    matrix: Floats | None  # x, if it came as one array of finite numbers
    used: Mask
    missing: Mask
    gaps: list[Place]  # the first missing cells

    @property
    def rows(self) -> Rows:
        return slice(None) if self.used.all() else np.flatnonzero(self.used)

    def values(self, inputs: Design, rows: Rows) -> list[Floats] | Floats:
        """As a Training holds them."""
        if self.matrix is not None and inputs.is_plain:
            return self.matrix[rows]
        return [f.values(c)[rows] for f, c in zip(inputs.factors, self.x, strict=True)]


def read_training(
    roles: Roles, options: DesignOptions, limits: Limits, takes_terms: bool = True
) -> Training:
    """A method that does not take terms needs a formula to list its predictors."""
    roles = roles.using(options)
    return learn_training(roles, observe(roles, options, limits), options, limits, takes_terms)


def observe(
    roles: Roles, options: DesignOptions, limits: Limits, types: Sequence[ColumnType] = ()
) -> Observed:
    """`types` are those of the columns of x, if other rows have settled them."""
    table = roles.x[0].table
    limits.check("max_terms", len(roles.x), "The number of columns")
    listed = roles.weights if isinstance(roles.weights, Series) else None
    extras = [roles.y, listed] if listed else [roles.y]
    for series in extras:
        require_length(series, table.n_rows, "x")
    columns = [table.column(s.position, kind) for s, kind in zip(roles.x, types, strict=False)]
    columns = columns or _typed_columns(roles, options)
    clocks = roles.formula.clocks if isinstance(roles, FormulaRoles) else ()
    for at, (name, _, position) in enumerate(roles.x if clocks else ()):
        if name in clocks and isinstance(columns[at], Times):
            columns[at] = table.column(position, "clock")
    if options.match_case:
        columns = [c.with_case() if isinstance(c, Categories) else c for c in columns]
    y, *weights = (series.numbers() for series in extras)
    run = range(roles.x[0].position, roles.x[-1].position + 1)
    is_a_run = [series.position for series in roles.x] == [*run] and not options.categorical
    is_a_run &= not isinstance(roles, FormulaRoles)
    matrix = (
        table.matrix[:, run.start : run.stop] if is_a_run and table.matrix is not None else None
    )
    checked = list(zip(roles.x, columns, strict=True)) if matrix is None else []
    checked += zip(extras, map(Numbers, [y, *weights]), strict=True)
    weightless = weightless_rows(listed, weights[0]) if listed else np.zeros(len(y), bool)
    missing, gaps = _missing_rows(checked, weightless, options.missing == "drop")
    used = ~(missing | weightless)
    return Observed(columns, y, weights[0] if weights else None, matrix, used, missing, gaps)


def learn_training(
    roles: Roles, observed: Observed, options: DesignOptions, limits: Limits, takes_terms: bool
) -> Training:
    columns, y, weights, _, used, missing, gaps = observed
    if not used.any():
        raise InvalidInputError(
            "No row is left to fit: each has a missing value or weight 0.", "/y"
        )
    rows = observed.rows
    of_columns = _column_notices(roles, columns, y, rows, options)
    design = _learn_design(roles, columns, rows, options, limits)
    values, y = observed.values(design, rows), np.ascontiguousarray(y[rows])
    computed = None
    if isinstance(roles, FormulaRoles):
        design, y, computed = _apply_formula(
            roles, design, list(values), y, used, takes_terms, limits
        )
    design.check_size(len(y), limits)
    row_weights = None if weights is None else weights[rows]
    weighting: Weighting = "none" if weights is None and roles.covariance is None else "listed"
    if isinstance(roles.weights, str):
        weighting = roles.weights
        row_weights = weights_by_rule(roles.weights, roles.x, design, columns, used)
    training = Training(
        design,
        values,
        y,
        roles.y.name,
        row_weights,
        None if roles.covariance is None else roles.covariance[rows][:, rows],
        weighting,
        options.fit_intercept,
        used,
        of_columns + _dropped_notices(missing, ~(used | missing), gaps) + _ones_notice(design),
        limits,
    )
    if computed:
        vars(training)["factor_values"] = computed
    ranges = roles.x[0].table.ranges
    if ranges is not None and isinstance(values, np.ndarray) and isinstance(rows, slice):
        vars(training)["ranges"] = tuple(ranges[:, [series.position for series in roles.x]])
    return training


def _learn_design(
    roles: Roles, columns: list[Column], rows: Rows, options: DesignOptions, limits: Limits
) -> Design:
    pairs = zip(roles.x, columns, strict=True)
    factors: list[Factor] = [FOR_COLUMN[type(c)].learn(series.name, c, rows) for series, c in pairs]
    if options.match_case:
        cased = {"match_case": True}
        factors = [f.model_copy(update=cased) if isinstance(f, Category) else f for f in factors]
    intercept = options.fit_intercept
    if isinstance(roles, FormulaRoles):
        factors, intercept = with_baselines(roles.formula, factors), True
    elif (ones := _column_of_ones(columns, rows)) is not None:
        factors[ones], intercept = Ones(name=factors[ones].name), True
    width = sum(factor.width for factor in factors)
    if not width:
        raise SingularError(
            f"{excerpt(factors[0].name)} does not vary, so nothing can be fitted on it.", "/x"
        )
    limits.check("max_terms", width, "The number of columns and category levels")
    categories = [] if intercept else [index for index, f in enumerate(factors) if f.baseline]
    terms = [()] * (intercept or bool(categories)) + [(column,) for column in range(width)]
    return Design(
        tuple(factors), tuple(terms), roles.layout, tuple(((), at) for at in categories[:1])
    )


def _typed_columns(roles: Roles, options: DesignOptions) -> list[Column]:
    if not isinstance(roles, FormulaRoles):
        return typed_columns(roles.x, options.categorical)
    table, listed = roles.x[0].table, [] if options.categorical == "auto" else options.categorical
    categories = {table.find(name, "/categorical") for name in listed}
    return [
        table.column(at, "category" if flag or at in categories or table.is_text(at) else None)
        for (_, _, at), flag in zip(roles.x, roles.as_category, strict=True)
    ]


@np.errstate(all="ignore")
def _apply_formula(
    roles: FormulaRoles,
    inputs: Design,
    values: list[Floats],
    y: Floats,
    used: Mask,
    takes_terms: bool,
    limits: Limits,
) -> tuple[Design, Floats, list[Floats]]:
    """Its design, y on the scale that it fits, and the values of each factor."""
    formula, by_name = roles.formula, {series.name: series for series in (roles.y, *roles.x)}

    def place(name: str, row: int) -> Place:
        return by_name[name].place(int(np.flatnonzero(used)[row]))

    if formula.link:
        link, given = TRANSFORMS[formula.link], y
        y = fill_blocks(lambda rows: link(given[rows]), len(y), TRANSFORM_COST)
        require_domain(formula.response.text, y, partial(place, roles.y.name))
    by_key = {factor.key: own for factor, own in zip(inputs.factors, values, strict=True)}
    maker = Variables(inputs.factors, by_key, place)
    design = formula_design(formula, inputs, maker, takes_terms, limits)
    return design, y, list(map(maker.values_of, design.factors))


def _dropped_notices(missing: Mask, weightless: Mask, gaps: list[Place]) -> list[Notice]:
    places = "; ".join(place.words for place in gaps[:5]) + "; …" * (len(gaps) > 5)
    notices = notice_for_rows(
        "rows_dropped", f"These rows have a missing value, and were left out: {places}.", missing
    )
    return notices + notice_for_rows(
        "rows_dropped", "These rows have weight 0, and were left out.", weightless
    )


def _ones_notice(design: Design) -> list[Notice]:
    notices = []
    if design.ones:
        notices += notice(
            "ones_column",
            f"{excerpt(design.ones.name)} is 1 in every row, so it stands for the intercept and is "
            "no predictor. Where an intercept is fitted beside it, its own term is 0 and has no "
            "statistics.",
        )
    return notices


def left_out_notice(roles: Roles) -> list[Notice]:
    if not roles.left_out:
        return []
    return notice(
        "columns_left_out",
        f"These columns are empty or only number the rows, and were left out: "
        f"{listing(roles.left_out)}. To use one, name it in `x`.",
    )


def _column_notices(
    roles: Roles, columns: list[Column], y: Floats, rows: Rows, options: DesignOptions
) -> list[Notice]:
    notices = left_out_notice(roles)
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
                "fitted as numbers. To read it as dates, set `date_format` to "
                f"{compact_format(column.values[rows][0])}.",
            )
    return notices


def _missing_rows(
    columns: list[tuple[Series, Column]], deleted: Mask, drop: bool
) -> tuple[Mask, list[Place]]:
    missing = np.zeros_like(deleted)
    gaps: list[Place] = []
    for series, column in columns:
        if not np.count_nonzero(absent := column.missing()):
            continue
        absent &= ~deleted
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
