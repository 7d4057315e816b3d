"""The weights of rows: listed, or by a rule in x."""

from collections.abc import Sequence

import numpy as np

from fitline.design.design import Design
from fitline.design.factors.base import PlaceOfRow
from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats, Mask
from fitline.tables.columns import Column
from fitline.tables.roles import (
    RULE_POWERS,
    Series,
    WeightRule,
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


def weights_by_rule(
    rule: WeightRule, x: Sequence[Series], design: Design, columns: list[Column], used: Mask
) -> Floats:
    if not design.axis:
        raise InvalidInputError(
            f"The weights {rule} need a single numeric predictor. List a weight for each row.",
            "/weights",
        )
    index, rows = design.inputs.factors.index(design.axis), np.flatnonzero(used)
    values = design.axis.values(columns[index])[rows]
    return rule_weights(rule, values, lambda row: x[index].place(int(rows[row])), "weights")


def weightless_rows(series: Series, weights: Floats) -> Mask:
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
