"""The functions of the Python API."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from fitline.errors import InvalidInputError
from fitline.library.arguments import Data, FilePath, Option, read_file, read_options, series
from fitline.library.regression import Regression
from fitline.library.results import Prediction
from fitline.limits import NO_LIMITS
from fitline.methods.loess import Loess
from fitline.methods.lwlr import Lwlr
from fitline.model import fitting
from fitline.model.documents.read import from_text
from fitline.model.files import skipped_lines
from fitline.model.options import FitOptions, NamedFitOptions, SmoothOptions, TableFitOptions
from fitline.model.prediction import Query
from fitline.notices import Notice
from fitline.tables.python import python_table
from fitline.tables.roles import Roles, file_roles, json_roles, read_weight_rule, square_matrix
from fitline.tables.table import Table


class _LwlrOptions(Lwlr, SmoothOptions):
    pass


class _LoessOptions(Loess, SmoothOptions):
    pass


def fit(
    x: Data = None,
    y: Data = None,
    *,
    data: Data | FilePath = None,
    weights: Data = None,
    covariance: Data = None,
    **options: Option,
) -> Regression:
    """Fit a linear, polynomial or local model.

    `x` and `y` are the values. With `data`, a frame or the path of a file, they are names of its
    columns: by default y is the last, and x the rest. The options are those of POST /fit, such as
    `degree=2`, `categorical=["town"]` or `model="lwlr"`, and for a file those of /fit/table.
    """
    notices: list[Notice] = []
    if data is None:
        asked = read_options(FitOptions, options)
        roles = _roles(x, y, weights)
    else:
        asked, table, notices = _read_data(data, x, y, weights, options)
        roles = file_roles(table, asked.x, asked.y, asked.weights)
        if asked.weights is None:
            roles = replace(roles, weights=series(weights, "weights"))
    if covariance is not None:
        matrix = square_matrix(
            python_table(covariance, "covariance"), roles.y.table.n_rows, NO_LIMITS
        )
        roles = replace(roles, covariance=matrix)
    return Regression(fitting.fit(fitting.plan_fit(roles, asked, NO_LIMITS, notices)))


def lwlr(
    x: Data,
    y: Data,
    query: Data = None,
    *,
    weights: Data = None,
    query_weights: Data = None,
    **options: Option,
) -> Prediction:
    """Smooth with a Gaussian kernel, at `query` or else at x, as POST /lwlr/predict does.

    Without `k`, the width is chosen from the data.
    """
    return _smooth(read_options(_LwlrOptions, options), _roles(x, y, weights), query, query_weights)


def loess(
    x: Data,
    y: Data,
    query: Data = None,
    *,
    weights: Data = None,
    query_weights: Data = None,
    **options: Option,
) -> Prediction:
    """Smooth with LOESS, at `query` or else at x, as POST /loess/predict does."""
    return _smooth(
        read_options(_LoessOptions, options), _roles(x, y, weights), query, query_weights
    )


def load(path: FilePath) -> Regression:
    """Open what `Regression.save`, `fitline fit -o` or GET /models/{id}/export wrote."""
    return Regression(from_text(Path(path).expanduser().read_bytes(), NO_LIMITS))


def _smooth(options: SmoothOptions, roles: Roles, at: Data, weights: Data) -> Prediction:
    table, field = (roles.x[0].table, "x") if at is None else (python_table(at, "query"), "query")
    query = Query(table, field, options, weights=series(weights, "query_weights"))
    plan = fitting.plan_fit(roles, options, NO_LIMITS, query=query)
    return Prediction(fitting.smooth(plan, query))


def _roles(x: Data, y: Data, weights: Data) -> Roles:
    for field, values in (("x", x), ("y", y)):
        if values is None or isinstance(values, str | PathLike):
            raise InvalidInputError(
                f"{field} needs values. To name the columns of a frame or a file, pass that as "
                'data: fit(data=table, y="price").',
                f"/{field}",
            )
    listed: Any = weights
    if weights is not None:
        is_rule = isinstance(weights, str)
        listed = read_weight_rule(weights) if is_rule else python_table(weights, "weights")
    return json_roles(python_table(x, "x"), python_table(y, "y"), listed, None, NO_LIMITS)


def _read_data(
    data: Data, x: Data, y: Data, weights: Data, options: dict[str, Option]
) -> tuple[NamedFitOptions, Table, list[Notice]]:
    names = {
        "x": [x] if isinstance(x, str) else x,
        "y": y,
        "weights": weights if isinstance(weights, str) else None,
    }
    if not isinstance(data, str | PathLike):
        return read_options(NamedFitOptions, options | names), python_table(data, "data"), []
    asked = read_options(TableFitOptions, options | names)
    table = read_file(data, asked)
    return asked, table, skipped_lines(table)
