"""Which columns of a request are x, y and the weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

import numpy as np

from fitline.errors import FitlineError, InvalidInputError, excerpt, listing
from fitline.limits import Limits
from fitline.solver.arrays import Floats
from fitline.tables.cells.options import CellOptions
from fitline.tables.columns import Column, Numbers
from fitline.tables.table import Place, Table

WeightRule = Literal["1/x", "1/x^2"]
RULE_POWERS = {"1/x": 1, "1/x^2": 2}


class Series(NamedTuple):
    """One column of a table, under the name that the model gives it."""

    name: str
    table: Table
    position: int

    def numbers(self) -> Floats:
        """Durations count, in days."""
        is_duration = self.table.guess_type(self.position) == "duration"
        column = self.table.column(self.position, "duration" if is_duration else "number")
        assert isinstance(column, Numbers)
        return column.values

    def using(self, options: CellOptions) -> "Series":
        return self._replace(table=self.table.using(options))

    def place(self, row: int) -> Place:
        return self.table.place(row, self.position)


@dataclass(frozen=True)
class FilePositions:
    """Where the columns stood in a training file with no header."""

    width: int
    positions: tuple[int, ...]


@dataclass(frozen=True)
class Roles:
    """Which columns play which part."""

    x: Sequence[Series]  # all of one table
    y: Series
    weights: Series | WeightRule | None = None
    covariance: Floats | None = None
    layout: FilePositions | None = None
    left_out: tuple[str, ...] = ()  # the columns that the default x passed over

    def using(self, options: CellOptions) -> "Roles":
        """With every cell read as the options say."""
        if (table := self.x[0].table.using(options)) is self.x[0].table:
            return self
        weights = self.weights.using(options) if isinstance(self.weights, Series) else self.weights
        x = [series._replace(table=table) for series in self.x]
        return replace(self, x=x, y=self.y.using(options), weights=weights)


def read_weight_rule(text: object) -> WeightRule:
    if text not in RULE_POWERS:
        raise InvalidInputError(
            'weights should be "1/x", "1/x^2", or a list with one number for each row.', "/weights"
        )
    return cast(WeightRule, text)


def require_length(series: Series, n_rows: int, other: str) -> None:
    if series.table.n_rows != n_rows:
        raise InvalidInputError(
            f"{series.name} has {series.table.n_rows} values and {other} has {n_rows} rows. "
            "Their lengths must be equal.",
            f"/{series.name}",
        )


def lone_series(table: Table, field: str) -> Series:
    """A field such as y, which holds one number a row."""
    if len(table.names) != 1:
        raise InvalidInputError(
            f"{field} has {len(table.names)} columns. Send one number for each row.", f"/{field}"
        )
    return Series(field, table, 0)


def named_series(table: Table, name: str | None, field: str) -> Series | None:
    """The column of a file that the option `field` names, if it is given."""
    return None if name is None else Series(field, table, _find(table, name, f"/{field}"))


def json_roles(
    x: Table,
    y: Table,
    weights: Table | WeightRule | None,
    covariance: Table | None,
    limits: Limits,
) -> Roles:
    limits.check("max_terms", len(x.names), "The number of columns")
    if x.shape == "records":  # which need not spell out their gaps
        limits.check("max_values", x.n_rows * len(x.names), "Records × columns")
    return Roles(
        _predictors(x, range(len(x.names))),
        lone_series(y, "y"),
        lone_series(weights, "weights") if isinstance(weights, Table) else weights,
        square_matrix(covariance, x.n_rows, limits) if covariance else None,
    )


def file_roles(table: Table, x: Sequence[str], y: str | None, weights: str | None) -> Roles:
    """By default y is the last column that has no other part, and x is all the rest."""
    is_rule = weights in RULE_POWERS and not table.has(weights or "")
    weights_at = None if weights is None or is_rule else _find(table, weights, "/weights")
    x_at = [_find(table, name, f"/x/{number}") for number, name in enumerate(x)]
    free = [index for index in range(len(table.names)) if index != weights_at]
    idle = [index for index in free if table.is_idle(index)] if y is None or not x else []
    y_at = _find(table, y, "/y") if y is not None else _last_column(table, free, idle)
    others = [] if x else [index for index in free if index != y_at]
    x_at = x_at or [index for index in others if index not in idle] or others
    if not x_at or y_at in x_at:
        found = "is also in x" if x_at else "leaves no column for x"
        raise InvalidInputError(
            f"y is {excerpt(table.names[y_at])}, which {found}. Name y and x among "
            f"{listing(table.names)}; if the file has more columns, set delimiter.",
            "/y",
        )
    predictors = _predictors(table, x_at)
    if not table.named and not x and len(x_at) == 1:
        predictors = [predictors[0]._replace(name="x")]
    return Roles(
        predictors,
        Series(table.names[y_at] if table.named else "y", table, y_at),
        cast(WeightRule | None, weights)
        if weights_at is None
        else Series("weights", table, weights_at),
        layout=None if table.named else FilePositions(len(table.names), tuple(x_at)),
        left_out=tuple(table.names[index] for index in others if index not in x_at),
    )


def typed_columns(
    x: Sequence[Series], categorical: Sequence[str] | Literal["auto"]
) -> list[Column]:
    """The predictors, all of one table. Text is a category only where `categorical` says so."""
    table = x[0].table
    if categorical == "auto" and table.has("auto"):
        categorical = ["auto"]
    texts = [series for series in x if table.is_text(series.position)]
    categories = {series.position for series in texts} if categorical == "auto" else set()
    for number, name in enumerate([] if categorical == "auto" else categorical):
        position = table.find(name, f"/categorical/{number}")
        if all(series.position != position for series in x):
            raise InvalidInputError(
                f"categorical lists {excerpt(name)}, which is not among the columns of x.",
                f"/categorical/{number}",
            )
        categories.add(position)
    if len(unlisted := [series for series in texts if series.position not in categories]) > 1:
        try:
            table.column(unlisted[0].position, None)
        except FitlineError as error:
            names = listing([series.name for series in unlisted])
            detail = f"{error.detail} The columns of text are {names}."
            raise type(error)(detail, faults=error.faults) from None
    return [table.column(s.position, "category" if s.position in categories else None) for s in x]


def _last_column(table: Table, free: list[int], idle: list[int]) -> int:
    last = ([index for index in free if index not in idle] or free or [0])[-1]
    if len(free) > 1 and table.guess_type(last) == "time":
        raise InvalidInputError(
            f"y is by default the last column, and {excerpt(table.names[last])} holds times. Set "
            f"`y` to the column to predict, among {listing(table.names)}.",
            "/y",
        )
    return last


def _find(table: Table, name: str, pointer: str) -> int:
    """A column named in a query string, where an unescaped + arrives as a space."""
    with_plus = name.replace(" ", "+")
    if with_plus != name and name not in table.names and table.has(with_plus):
        return table.find(with_plus, pointer)
    advice = " To name several, repeat the option: x=a&x=b." if "," in name else ""
    if pointer == "/weights":
        advice = " The rules are written 1/x and 1/x^2, whatever the predictor's name."
    return table.find(name, pointer, advice)


def _predictors(table: Table, positions: Sequence[int]) -> list[Series]:
    if table.named:
        for position in positions:
            table.find(table.names[position], "/x")  # refuses a name that two columns share
    return [Series(table.names[position], table, position) for position in positions]


def square_matrix(table: Table, n_rows: int, limits: Limits) -> Floats:
    limits.check("max_covariance_rows", table.n_rows, "The number of rows of covariance")
    if table.named or (table.n_rows, len(table.names)) != (n_rows, n_rows):
        raise InvalidInputError(
            f"covariance is {table.n_rows}×{len(table.names)}, and x has {n_rows} rows. "
            f"Send {n_rows} lists of {n_rows} numbers.",
            "/covariance",
        )
    if table.matrix is not None:
        return table.matrix
    matrix = np.column_stack([Series("covariance", table, i).numbers() for i in range(n_rows)])
    if np.isnan(matrix).any():
        pointer, words = table.place(*divmod(int(np.isnan(matrix).argmax()), n_rows))
        raise InvalidInputError(f"{words} is missing. A covariance needs every value.", pointer)
    return matrix
