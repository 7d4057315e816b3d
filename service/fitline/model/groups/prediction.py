"""Predictions for rows that each name their group."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fitline.errors import InvalidInputError, listing
from fitline.limits import Limits
from fitline.model import prediction
from fitline.model.groups.by_row import FromOneOrigin, model_by_row, rows_at_once
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.keys import Runs
from fitline.model.groups.subsets import Subset, Subsets
from fitline.model.model import Model
from fitline.model.options import PredictOptions
from fitline.model.prediction import Query
from fitline.notices import Notice, notice_for_rows
from fitline.solver.arrays import Floats, Indices, any_in_row
from fitline.tables.roles import require_length
from fitline.tables.table import Table

_SECONDS_TO_OPEN = 1.5e-3
_FEWEST_TOGETHER, _MOST_ROWS_TOGETHER = 4, 1000  # groups, and the rows of each


def prediction_cost(grouped: GroupedModel, query: Query, limits: Limits) -> float:
    model, n_groups = grouped.costliest, min(query.table.n_rows, len(grouped.keys))
    each = _SECONDS_TO_OPEN + model.nbytes * 1e-8 + model.fitted.cost(1, True, limits)
    return prediction.prediction_cost(model, query, limits) + n_groups * each


@np.errstate(all="ignore")
def predict(grouped: GroupedModel, query: Query) -> dict[str, Any]:
    table, options = query.table.using(query.options), query.options
    for series in filter(None, (query.y, query.weights)):
        require_length(series, table.n_rows, query.field)
    if table.record and grouped.has_model(index := grouped.keys.of_plain_record(table.record)):
        return prediction.predict(grouped.predictor(index), query)
    indices, positions = _read_keys(grouped, table, query)
    runs, groups, notices = _rows_by_group(grouped, table, query, indices, positions)
    fields = ["predictions", *["lower", "upper", "std_error"] * bool(options.interval)]
    answer: dict[str, Any] = {name: np.full(table.n_rows, np.nan) for name in fields}
    slopes: dict[str, Any] = defaultdict(lambda: np.full(table.n_rows, np.nan))
    listed: dict[tuple[Any, str], list[Indices]] = defaultdict(list)
    weights = query.weights and Subsets(query.weights.table)
    for model, rows, part in _parts(grouped, Subsets(table), runs, groups, options):
        own = replace(query, table=part, y=None)
        if query.weights and weights:
            own = replace(own, weights=query.weights._replace(table=Subset(weights, rows)))
        found = prediction.predict(model, own)
        for name in fields:
            answer[name][rows] = found[name]
        for name, values in found.get("slopes", {}).items():
            slopes[name][rows] = values
        for warning in found["warnings"]:
            listed[warning["code"], warning["message"]].append(rows[warning["rows"]])
    notices += [
        {"code": code, "message": message, "rows": np.sort(np.concatenate(affected))}
        for (code, message), affected in listed.items()
    ]
    if options.slopes:
        answer["slopes"] = prediction.in_shape_of(table, dict(slopes))
    if query.y:
        answer["metrics"] = prediction.scores(
            query.y.using(options).numbers(), answer["predictions"], notices
        )
    return answer | {"warnings": notices}


def _parts(
    grouped: GroupedModel, columns: Subsets, runs: Runs, groups: Indices, options: PredictOptions
) -> Iterator[tuple[Model, Indices, Table]]:
    """Models with their rows. `groups` has that of each run, or -1."""
    is_alone = groups >= 0
    stack = grouped.stack
    if stack and len(groups) >= _FEWEST_TOGETHER and not stack.template.design.has_indicators:
        places = stack.groups.searchsorted(groups).clip(max=len(stack.groups) - 1)
        is_shared = (stack.groups[places] == groups) & (runs.sizes <= _MOST_ROWS_TOGETHER)
        if options.interval:  # a remark may give a group a noise of its own
            is_shared &= ~grouped.has_remark(groups)
        is_alone &= ~is_shared
        rows = runs.rows[is_shared.repeat(runs.sizes)]
        places, step = places[is_shared].repeat(runs.sizes[is_shared]), rows_at_once(stack)
        for some in (slice(start, start + step) for start in range(0, len(rows), step)):
            table = FromOneOrigin(columns, rows[some], stack, places[some])
            yield model_by_row(stack, places[some]), rows[some], table
    for at in np.flatnonzero(is_alone).tolist():
        yield grouped.predictor(int(groups[at])), runs.run(at), Subset(columns, runs.run(at))


def _read_keys(grouped: GroupedModel, table: Table, query: Query) -> tuple[list[int], Floats]:
    """The index of each `by` column, and each row's positions among their levels."""
    factors, pointer = grouped.keys.factors, f"/{query.field}"
    if not table.named:
        names = listing([factor.name for factor in factors])
        raise InvalidInputError(f"Send records or named columns, with {names} among them.", pointer)
    indices = [table.find(f.name, pointer, " It says which group a row is in.") for f in factors]
    pairs = zip(factors, indices, strict=True)
    return indices, np.array([f.values(table.column(at, "category")) for f, at in pairs]).T


def _rows_by_group(
    grouped: GroupedModel, table: Table, query: Query, indices: list[int], positions: Floats
) -> tuple[Runs, Indices, list[Notice]]:
    """With each run's group, or -1 if it has no model. The notices are about such rows."""
    keys, missing = grouped.keys, any_in_row(np.isnan(positions))
    unknown = np.zeros(table.n_rows, bool)
    runs = Runs.of(list(positions.T), np.flatnonzero(~missing))
    found = map(keys.find, positions[runs.rows[runs.starts]].tolist())
    groups = np.array([index if grouped.has_model(index) else -1 for index in found], np.intp)
    unknown[runs.rows] = (groups < 0).repeat(runs.sizes)
    if query.options.unknown != "null" and unknown.any():
        row = int(unknown.argmax())
        index, place = (
            keys.find(positions[row].tolist()),
            table.place(row, indices[int((positions[row] < 0).argmax())]),
        )
        cause = grouped.failure_of(index) if index >= 0 else "The model has not seen that group."
        raise InvalidInputError(
            f"The row of {place.words} has no model. {cause} To answer null for such rows, set "
            '`unknown` to "null".',
            place.pointer,
        )
    return (
        runs,
        groups,
        [
            *notice_for_rows(
                "missing_input", "These rows have no group, so their answers are null.", missing
            ),
            *notice_for_rows(
                "unknown_level",
                "These rows are in a group that has no model, so their answers are null.",
                unknown,
            ),
        ],
    )
