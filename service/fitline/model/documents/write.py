"""Write a model as its document."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from fitline.model.answers import to_json
from fitline.model.documents.checksum import checksum
from fitline.model.documents.schema import (
    FORMAT,
    VERSION,
    pack,
)
from fitline.model.model import Model
from fitline.model.regressors import LinearRegressor, Regressor
from fitline.solver import local


def to_document(model: Model) -> bytes:
    predictor, encoding = model.predictor, model.predictor.encoding
    document = {
        "format": FORMAT,
        "version": VERSION,
        "summary": orjson.loads(model.summary),
        "response": model.response,
        "level": model.level,
        "weighting": predictor.weighting,
        "sigma": _finite_or_none(predictor.regressor.sigma),
        "df_residual": _finite_or_none(predictor.regressor.df_residual),
        # As text, because JavaScript would round so large an integer.
        "columns": [
            asdict(encoder) | {"origin": str(encoder.origin)} for encoder in encoding.encoders
        ],
        "layout": encoding.layout and asdict(encoding.layout),
        "lows": pack(predictor.lows),
        "highs": pack(predictor.highs),
        "regressor": _regressor_fields(predictor.regressor) | {"kind": model.kind},
        "sample": {name: pack(values) for name, values in vars(model.sample).items()},
        "warnings": [],
    }
    return to_json(document | {"checksum": checksum(document)})


def _finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _regressor_fields(regressor: Regressor) -> dict[str, Any]:
    if isinstance(regressor, LinearRegressor):
        curve, basis = regressor.curve, regressor.curve.basis
        return {
            "degree": basis.degree,
            "intercept": basis.has_intercept,
            "loss": regressor.loss,
            "centre": pack(basis.centre),
            "exponent": basis.exponent.tolist(),
            "y_exponent": curve.y_exponent,
            "cancels": curve.needs_wide_sums,
            "coefficients": pack(np.array(curve.coefficients)),
            "root": regressor.root and pack(np.array(regressor.root)),
        }
    smoother = regressor.smoother
    problem, kernel = smoother.problem, smoother.kernel
    arrays = {
        "x": problem.x,
        "y": problem.y,
        "weights": problem.weights,
        "robustness": smoother.robustness,
    }
    return {
        "degree": problem.degree,
        "intercept": problem.intercept,
        "bandwidth": list(
            map(float, kernel.k if isinstance(kernel, local.Gaussian) else [kernel.span])
        ),
        **{name: None if values is None else pack(values) for name, values in arrays.items()},
    }
