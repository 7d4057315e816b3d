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
        return json_roles(x, y, rule, covariance, limits)
    assert not isinstance(x, Table)
    assert not isinstance(y, Table)
    data, named = data.using(options), weights if isinstance(weights, str) else None
    if options.formula is None:
        roles = file_roles(data, x or [], y, named)
    elif x or y is not None:
        field = "x" if x else "y"
        raise InvalidInputError(f"The formula stands in for {field}. Leave it out.", f"/{field}")
    else:
        roles = formula_roles(data, options.formula, named)
    if data.shape == "records":  # which need not spell out their gaps
        limits.check("max_values", data.n_rows * len(roles.x), "Records × columns")
    if isinstance(weights, Table):
        roles = replace(roles, weights=lone_series(weights.using(options), "weights"))
    if covariance:
        roles = replace(roles, covariance=square_matrix(covariance, data.n_rows, limits))
    return roles
