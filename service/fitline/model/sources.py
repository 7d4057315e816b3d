"""Which of a request's data play which part, however they were sent."""

from collections.abc import Sequence
from dataclasses import replace

from fitline.design.formula.binding import formula_roles
from fitline.errors import InvalidInputError
from fitline.limits import Limits
from fitline.model.options import TrainingOptions
from fitline.tables.roles import (
    Roles,
    file_roles,
    json_roles,
    lone_series,
    read_weight_rule,
    square_matrix,
)
from fitline.tables.table import Table


def roles_of(
    options: TrainingOptions,
    limits: Limits,
    data: Table | None,
    x: Table | Sequence[str] | None,
    y: Table | str | None,
    weights: Table | str | None = None,
    covariance: Table | None = None,
) -> Roles:
    """With `data`, x and y are the names of its columns, or a formula names them."""
    by: list[str] = getattr(options, "by", [])
    if data is None:
        if options.formula is not None:
            raise InvalidInputError(
                "A formula needs its columns in data, and not in x and y.", "/data"
            )
        if not (isinstance(x, Table) and isinstance(y, Table)):
            field = "y" if isinstance(x, Table) else "x"
            raise InvalidInputError(
                f"{field} is required. Send a list of values, or data.", f"/{field}"
            )
        rule = read_weight_rule(weights) if isinstance(weights, str) else weights
        return _without_keys(json_roles(x, y, rule, covariance, limits), by)
    assert not isinstance(x, Table)
    assert not isinstance(y, Table)
    data, named = data.using(options), weights if isinstance(weights, str) else None
    if options.formula is None:
        if by and y is None:
            taken = {data.find(name, "/by") for name in (*by, named) if name and data.has(name)}
            y = next(
                (data.names[at] for at in reversed(range(len(data.names))) if at not in taken), None
            )
        roles = _without_keys(file_roles(data, x or [], y, named), by)
    elif x or y is not None:
        field = "x" if x else "y"
        raise InvalidInputError(f"The formula stands in for {field}. Leave it out.", f"/{field}")
    else:
        roles = formula_roles(data, options.formula, named, by)
    if data.shape == "records":  # which need not spell out their gaps
        limits.check("max_values", data.n_rows * len(roles.x), "Records × columns")
    if isinstance(weights, Table):
        roles = replace(roles, weights=lone_series(weights.using(options), "weights"))
    if covariance:
        roles = replace(roles, covariance=square_matrix(covariance, data.n_rows, limits))
    return roles


def _without_keys(roles: Roles, by: list[str]) -> Roles:
    """A `by` column is the same throughout a group, and so is no predictor."""
    if not by:
        return roles
    table = roles.x[0].table
    if not table.named:
        raise InvalidInputError(
            "by names columns, so send records, named columns or a header.", "/by"
        )
    keys = {table.find(name, "/by") for name in by}
    if not (x := [series for series in roles.x if series.position not in keys]):
        raise InvalidInputError("by leaves no column for x.", "/by")
    return replace(roles, x=x)
