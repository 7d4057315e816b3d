"""The inverse of every group at once, such as the day on which each disk is full."""

from typing import Any

import numpy as np

from fitline.errors import InvalidInputError
from fitline.model.groups.grouped import GroupedModel
from fitline.model.inverse import predict_inverse
from fitline.model.options import InverseOptions
from fitline.notices import Notice, notice_for_rows
from fitline.tables.json_table import json_table
from fitline.tables.roles import Series, lone_series

_BOUNDS = "x", "lower", "upper"


def invert_each(
    grouped: GroupedModel, y: Series, weights: Series | None, options: InverseOptions
) -> dict[str, Any]:
    """Row i of the answer is that of group i."""
    n_groups = len(grouped.keys)
    levels = _for_each(y, n_groups)
    own_weights = _for_each(weights, n_groups) if weights else [None] * n_groups
    answer: dict[str, Any] = {name: np.full(n_groups, np.nan) for name in _BOUNDS}
    times: dict[str, list[str | None]] = {name: [None] * n_groups for name in _BOUNDS}
    listed: dict[tuple[Any, str], list[int]] = {}
    for index in filter(grouped.has_model, range(n_groups)):
        found: Any = predict_inverse(
            grouped.predictor(index), levels[index], own_weights[index], options
        )
        for name in _BOUNDS:
            answer[name][index] = found[name][0]
            if "times" in found:
                answer.setdefault("times", times)[name][index] = found["times"][name][0]
        for warning in found["warnings"]:
            listed.setdefault((warning["code"], warning["message"]), []).append(index)
    notices: list[Notice] = [
        {"code": code, "message": message, "rows": np.array(rows)}
        for (code, message), rows in listed.items()
    ]
    failed = np.isin(np.arange(n_groups), list(grouped.failed))
    message = "These groups have no model, so their answers are null."
    notices += notice_for_rows("groups_failed", message, failed)
    return {"keys": list(map(grouped.keys.of, range(n_groups))), **answer, "warnings": notices}


def _for_each(series: Series, n_groups: int) -> list[Series]:
    values = series.numbers()
    if len(values) not in (1, n_groups):
        raise InvalidInputError(
            f"With no group, {series.name} needs one value for all, or one for each of the "
            f"{n_groups:,} groups in order. To invert several on one curve, say which with group.",
            f"/{series.name}",
        )
    each = [lone_series(json_table(value, series.name), series.name) for value in values[:, None]]
    return each * (n_groups // len(values))
