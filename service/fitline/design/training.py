"""From the tables of a request to the arrays that a solver fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.encoding import Encoder, Encoding, learn_encoder
from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, SingularError, excerpt
from fitline.limits import Limits
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.ranges import column_ranges
from fitline.tables.columns import Column, Numbers
from fitline.tables.roles import RULE_POWERS, Roles, Series, WeightRule, require_length
from fitline.tables.table import Place


@dataclass(frozen=True)
class Training:
    x: Floats  # (n, d): the predictors of the rows used
    y: Floats
    weights: Floats | None  # all above 0
    covariance: Floats | None
    encoding: Encoding
    ranges: tuple[Floats, Floats]
    missing: Mask  # over the rows given, as is `weightless`
    weightless: Mask
    gaps: list[Place]  # the first few missing values

    @property
    def used(self) -> Mask:
        return ~(self.missing | self.weightless)


def read_training(
    source: Roles,
    categorical: Sequence[str],
    drop_missing: bool,
    limits: Limits,
    before_expanding: Callable[[int, Encoding], None],
) -> Training:
    """`before_expanding` sees the rows used and the encoding, and may refuse the work."""
    table = source.x[0].table
    limits.check("max_terms", len(source.x), "The number of columns")
    listed = source.weights if isinstance(source.weights, Series) else None
    extras = [source.y, listed] if listed else [source.y]
    for series in extras:
        require_length(series, table.n_rows, "x")
    columns = _typed_columns(source.x, categorical)
    y, *weights = (series.numbers() for series in extras)
    is_matrix = table.matrix is not None and not categorical
    checked = [] if is_matrix else list(zip(source.x, columns, strict=True))
    checked += zip(extras, map(Numbers, [y, *weights]), strict=True)
    weightless = _weightless(listed, weights[0]) if listed else np.zeros(len(y), bool)
    missing, gaps = _missing_rows(checked, weightless, drop_missing)
    rows = np.flatnonzero(~(missing | weightless))
    if not len(rows):
        raise InvalidInputError(
            "No row is left to fit: each has a missing value or weight 0.", "/y"
        )
    kept: Indices | slice = slice(None) if len(rows) == len(y) else rows

    encoders = [learn_encoder(s.name, c, kept) for s, c in zip(source.x, columns, strict=True)]
    encoding = Encoding(_with_ones_marked(encoders, columns, kept), source.layout)
    if not encoding.owners:
        raise SingularError(
            f"{excerpt(encoders[0].name)} does not vary, so nothing can be fitted on it.", "/x"
        )
    limits.check("max_terms", len(encoding.owners), "The number of columns and category levels")
    limits.check("max_design_cells", len(rows) * len(encoding.owners), "Rows × predictors")
    before_expanding(len(rows), encoding)
    if is_matrix and table.matrix is not None and not encoding.ones:
        x = table.matrix[kept]
    else:
        x = encoding.expand(
            [e.numbers(c)[kept] for e, c in zip(encoding.encoders, columns, strict=True)]
        )

    row_weights = weights[0][kept] if weights else None
    if isinstance(source.weights, str):
        lone = source.x[encoding.encoders.index(encoding.owners[0])]
        row_weights = rule_weights(
            source.weights, encoding, x, lambda row: lone.place(int(rows[row])), "weights"
        )
    covariance = None if source.covariance is None else source.covariance[kept][:, kept]
    y = np.ascontiguousarray(y[kept])
    return Training(
        x, y, row_weights, covariance, encoding, column_ranges(x), missing, weightless, gaps
    )


def rule_weights(
    rule: WeightRule, encoding: Encoding, x: Floats, place: Callable[[int], Place], field: str
) -> Floats:
    if not encoding.is_one_curve:
        raise InvalidInputError(
            f"The weights {rule} need a single numeric predictor. List a weight for each row.",
            "/weights",
        )
    with np.errstate(divide="ignore", over="ignore"):
        weights: Floats = 1 / x[:, 0] ** RULE_POWERS[rule]
    unusable = (x[:, 0] <= 0) | np.isinf(weights) | (weights == 0)
    if unusable.any():
        row = int(unusable.argmax())
        pointer, words = place(row)
        raise InvalidInputError(
            f"The weights {rule} need x above 0, with a finite weight, and {words} is "
            f"{x[row, 0]:g}. Leave that row out, or list a weight for each row in {field}.",
            pointer,
        )
    return weights


def _typed_columns(x: Sequence[Series], categorical: Sequence[str]) -> list[Column]:
    table = x[0].table
    categories = set()
    for number, name in enumerate(categorical):
        position = table.find(name, f"/categorical/{number}")
        if all(series.position != position for series in x):
            raise InvalidInputError(
                f"categorical lists {excerpt(name)}, which is not among the columns of x.",
                f"/categorical/{number}",
            )
        categories.add(position)
    return [table.column(s.position, "category" if s.position in categories else None) for s in x]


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


def _with_ones_marked(
    encoders: list[Encoder], columns: list[Column], rows: Indices | slice
) -> tuple[Encoder, ...]:
    """Only the first column of ones is the intercept; a second one is a dependent column."""
    first_row = 0 if isinstance(rows, slice) else rows[0]
    for index, column in enumerate(columns if len(columns) > 1 else []):
        values = column.values if isinstance(column, Numbers) else None
        if values is not None and values[first_row] == 1 and (values[rows] == 1).all():
            marked = replace(encoders[index], type="ones")
            return (*encoders[:index], marked, *encoders[index + 1 :])
    return tuple(encoders)
