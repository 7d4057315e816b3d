"""The functions of the Python API."""

from pathlib import Path

from fitline.library.arguments import (
    Data,
    FilePath,
    Option,
    paths_in_pieces,
    read_options_of_files,
    read_sources,
    series,
)
from fitline.library.regression import Regression
from fitline.library.results import Prediction
from fitline.limits import NO_LIMITS
from fitline.methods.loess import Loess
from fitline.methods.lwlr import Lwlr
from fitline.model import any_model, fitting
from fitline.model.options import FitOptions, SmoothOptions, TableFitOptions
from fitline.model.prediction import Query
from fitline.notices import Notice
from fitline.progress import progress
from fitline.tables.files.options import ReadOptions
from fitline.tables.python import python_table
from fitline.tables.roles import Roles
from fitline.threads import one_blas_thread


class _LwlrOptions(Lwlr, SmoothOptions):
    pass


class _LoessOptions(Loess, SmoothOptions):
    pass


class _LwlrFileOptions(_LwlrOptions, ReadOptions):
    pass


class _LoessFileOptions(_LoessOptions, ReadOptions):
    pass


@one_blas_thread()
def fit(
    x: Data = None,
    y: Data = None,
    *,
    data: Data | FilePath = None,
    weights: Data = None,
    covariance: Data = None,
    cluster: object = None,
    **options: Option,
) -> Regression:
    """Fit a linear, polynomial or local model.

    `x` and `y` are the values. With `data`, a frame or the path of a file, they are names of its
    columns: by default y is the last, and x the rest. The options are those of POST /fit, such as
    `formula="log(y) ~ a * b"`, `degree=2`, `categorical=["town"]` or `model="lwlr"`,
    and for a file those of /fit/table.

    A folder or a list of paths is read in pieces, and so may be larger than memory. `cluster`, the
    address of a Dask scheduler or a client, has its workers do that.
    """
    if (paths := paths_in_pieces(data, cluster)) is not None:
        from fitline.pieces.fitting import fit_in_pieces

        of_files = read_options_of_files(options, x, y, weights, covariance)
        with progress() as step:
            return Regression(fit_in_pieces(paths, of_files, cluster, step))
    asked, roles, notices = read_sources(
        FitOptions, TableFitOptions, options, data, x, y, weights, covariance
    )
    return Regression(any_model.fit(any_model.plan_fit(roles, asked, NO_LIMITS, notices)))


def lwlr(
    x: Data = None,
    y: Data = None,
    query: Data = None,
    *,
    data: Data | FilePath = None,
    weights: Data = None,
    query_weights: Data = None,
    **options: Option,
) -> Prediction:
    """Smooth with a Gaussian kernel, at `query` or else at x, as POST /lwlr/predict does.

    Without `k`, the width is chosen from the data.
    """
    sources = read_sources(_LwlrOptions, _LwlrFileOptions, options, data, x, y, weights)
    return _smooth(*sources, query, query_weights)


def loess(
    x: Data = None,
    y: Data = None,
    query: Data = None,
    *,
    data: Data | FilePath = None,
    weights: Data = None,
    query_weights: Data = None,
    **options: Option,
) -> Prediction:
    """Smooth with LOESS, at `query` or else at x, as POST /loess/predict does."""
    sources = read_sources(_LoessOptions, _LoessFileOptions, options, data, x, y, weights)
    return _smooth(*sources, query, query_weights)


def load(path: FilePath) -> Regression:
    """Open what `Regression.save`, `fitline fit -o` or GET /models/{id}/export wrote."""
    return Regression(any_model.from_file(Path(path)))


@one_blas_thread()
def _smooth(
    options: SmoothOptions, roles: Roles, notices: list[Notice], at: Data, weights: Data
) -> Prediction:
    table, field = (roles.x[0].table, "x") if at is None else (python_table(at, "query"), "query")
    query = Query(table, field, options, weights=series(weights, "query_weights"))
    plan = fitting.plan_fit(roles, options, NO_LIMITS, notices, query)
    return Prediction(fitting.smooth(plan, query))
