"""Rebuild a model from its document, trusting none of it."""

import math
from typing import Any

import numpy as np
from pydantic import ValidationError

from fitline.design.encoding import Encoder, Encoding
from fitline.errors import InvalidInputError, pointer_to
from fitline.limits import Limits
from fitline.model.answers import Selection, to_json
from fitline.model.documents.checksum import checksum
from fitline.model.documents.schema import (
    FORMAT,
    VERSION,
    ModelDocument,
    StoredLinear,
    StoredLocal,
)
from fitline.model.model import Model, Predictor
from fitline.model.regressors import (
    LARGEST_LOCAL_VALUE,
    LinearRegressor,
    LocalRegressor,
    Regressor,
)
from fitline.model.sample import SAMPLE_SIZE, Sample
from fitline.solver import local
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.terms import count_terms, polynomial_terms
from fitline.tables.roles import FilePositions


@np.errstate(all="ignore")
def from_document(fields: Any, limits: Limits | None) -> Model:
    """Check a parsed document as any input. What is already stored is held to no `limits`."""
    document = _validated(fields)
    summary = document.summary
    encoding = _encoding(document)
    width = len(encoding.owners)
    stored = document.regressor
    _require(stored.kind == summary["model"] and stored.degree == summary["degree"], "summary")
    if limits:
        limits.check("max_terms", width, "The number of predictors")
        n_terms = count_terms(encoding.categories, stored.degree, stored.intercept)
        limits.check("max_terms", n_terms, "The number of terms")
    spreads = [
        math.nan if value is None else value for value in (document.sigma, document.df_residual)
    ]
    regressor: Regressor
    if isinstance(stored, StoredLinear):
        regressor = LinearRegressor(*_curve(stored, encoding), *spreads)
    else:
        regressor = LocalRegressor(_smoother(stored, width), *spreads)
    ranges = _shaped(document.lows, (width,), "lows"), _shaped(document.highs, (width,), "highs")
    return Model(
        Predictor(encoding, regressor, document.weighting, *ranges),
        summary["model"],
        summary.get("name"),
        summary["n_used"],
        document.response,
        document.level,
        _selection(document),
        _sample(document, encoding),
        to_json(fields["summary"]),
    )


def _validated(fields: Any) -> ModelDocument:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InvalidInputError(
            "This is not a model document. Send what GET /models/{id}/export returned.", "/format"
        )
    version = fields.get("version")
    if type(version) is int and VERSION < version < 10**6:
        raise InvalidInputError(
            f"The document has version {version}, and this fitline reads up to version {VERSION}. "
            "Upgrade fitline.",
            "/version",
        )
    try:
        document = ModelDocument.model_validate(fields)
    except ValidationError as error:
        raise _damaged(pointer_to(*error.errors()[0]["loc"][:2])[1:]) from None
    try:
        _require(document.checksum == checksum(fields), "checksum")
    except OverflowError:
        raise _damaged("summary") from None
    return document


def _damaged(path: str) -> InvalidInputError:
    return InvalidInputError(
        f"The model document is damaged or was edited: {path} does not fit. Export the model "
        "again, or refit it.",
        f"/{path}",
    )


def _require(holds: object, path: str) -> None:
    if not holds:
        raise _damaged(path)


def _shaped(values: Floats, shape: tuple[int, ...], path: str) -> Floats:
    _require(values.size == math.prod(shape) and np.isfinite(values).all(), path)
    return values.reshape(shape)


def _encoding(document: ModelDocument) -> Encoding:
    columns, layout = document.columns, document.layout
    _require(all(bool(c.levels) == (c.type == "category") for c in columns), "columns")
    _require(sum(column.type == "ones" for column in columns) <= 1, "columns")
    if layout:
        _require(
            len(layout.positions) == len(columns)
            and max(layout.positions, default=0) < layout.width,
            "layout",
        )
    encoding = Encoding(
        tuple(Encoder(c.name, c.type, int(c.origin), tuple(c.levels)) for c in columns),
        FilePositions(layout.width, tuple(layout.positions)) if layout else None,
    )
    _require(encoding.owners, "columns")
    _require(document.weighting in ("none", "listed") or encoding.is_one_curve, "weighting")
    return encoding


def _curve(stored: StoredLinear, encoding: Encoding) -> tuple[Curve, str, Wide | None]:
    width = len(encoding.owners)
    size = count_terms(encoding.categories, stored.degree, stored.intercept)
    coefficients = Wide(*_shaped(stored.coefficients, (2, size), "regressor/coefficients"))
    root = (
        None
        if stored.root is None
        else Wide(*_shaped(stored.root, (2, size, size), "regressor/root"))
    )
    _require(len(stored.exponent) == width, "regressor/exponent")
    basis = Basis(
        polynomial_terms(encoding.categories, stored.degree, stored.intercept),
        _shaped(stored.centre, (width,), "regressor/centre"),
        np.array(stored.exponent, np.intp),
    )
    return Curve(basis, coefficients, stored.y_exponent, stored.cancels), stored.loss, root


def _smoother(stored: StoredLocal, width: int) -> local.Smoother:
    n_rows = len(stored.y)
    x, y = (
        _shaped(stored.x, (n_rows, width), "regressor/x"),
        _shaped(stored.y, (n_rows,), "regressor/y"),
    )
    _require(
        n_rows > 1 and max(np.abs(x).max(), np.abs(y).max()) <= LARGEST_LOCAL_VALUE, "regressor"
    )
    _require(stored.degree or stored.intercept, "regressor")
    _require(not stored.intercept or np.ptp(x, axis=0).all(), "regressor/x")
    if stored.weights is not None:
        _require(
            (_shaped(stored.weights, (n_rows,), "regressor/weights") > 0).all(), "regressor/weights"
        )
    if stored.robustness is not None:
        shares = _shaped(stored.robustness, (n_rows,), "regressor/robustness")
        _require(shares.min() >= 0 and 0 < shares.max() <= 1, "regressor/robustness")
    is_gaussian = stored.kind == "lwlr"
    _require(len(stored.bandwidth) == (width if is_gaussian else 1), "regressor/bandwidth")
    kernel = (
        local.Gaussian(tuple(stored.bandwidth))
        if is_gaussian
        else local.Tricube(stored.bandwidth[0])
    )
    problem = local.LocalProblem(x, y, stored.degree, stored.weights, stored.intercept)
    smoother = local.Smoother(problem, kernel, stored.robustness)
    smoother.prepare()
    return smoother


def _selection(document: ModelDocument) -> Selection | None:
    if (stored := document.summary.get("selection")) is None:
        return None
    candidates, loo_mse = np.array(stored["candidates"], float), np.array(stored["loo_mse"], float)
    _require(0 < len(candidates) == len(loo_mse) and candidates.min() > 0, "summary/selection")
    return {"candidates": candidates, "loo_mse": loo_mse}


def _sample(document: ModelDocument, encoding: Encoding) -> Sample:
    sample = Sample(**dict(document.sample))
    size = len(sample.y)
    _require(0 < size <= SAMPLE_SIZE and len(sample.x) == size * encoding.is_one_curve, "sample")
    _require(size == len(sample.fitted) == len(sample.residuals) == len(sample.quantiles), "sample")
    return sample
