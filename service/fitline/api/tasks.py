"""The work behind the JSON routes. A task may run on the event loop, in a thread or in a process.

Each takes its budget last, and returns what is ready to send or to store.
"""

from dataclasses import dataclass

from fitline.api.schemas import (
    FitRequest,
    InverseRequest,
    ModelReference,
    PredictRequest,
    SmoothRequest,
)
from fitline.api.validation import from_json, validate
from fitline.jobs.body import Body
from fitline.model import calibration, fitting, prediction
from fitline.model.answers import to_json
from fitline.model.budget import Budget
from fitline.model.documents.read import from_document
from fitline.model.documents.write import to_document
from fitline.model.model import Model, Predictor
from fitline.model.options import FitOptions
from fitline.model.prediction import Query
from fitline.tables.json_text import parse_json
from fitline.tables.roles import Series, json_roles, lone_series
from fitline.tables.table import Table


@dataclass(frozen=True)
class NewModel:
    model: Model
    document: bytes | None
    ttl_seconds: float | None = None

    @classmethod
    def of(cls, model: Model, is_durable: bool, ttl_seconds: float | None = None) -> "NewModel":
        return cls(model, to_document(model) if is_durable else None, ttl_seconds)


def fit(body: Body, is_durable: bool, budget: Budget) -> NewModel:
    request = from_json(FitRequest, body, budget.limits)
    source = json_roles(request.x, request.y, request.weights, request.covariance, budget.limits)
    return NewModel.of(fitting.fit(source, request, budget), is_durable, request.ttl_seconds)


def smooth(schema: type[SmoothRequest], body: Body, budget: Budget) -> bytes:
    request = from_json(schema, body, budget.limits)
    source = json_roles(request.x, request.y, request.weights, None, budget.limits)
    shared = {name: value for name, value in request if name in FitOptions.model_fields}
    options = FitOptions.model_construct(request.model_fields_set, **shared)
    query = Query(
        request.query or request.x,
        "query" if request.query else "x",
        request,
        weights=_series(request.query_weights, "query_weights"),
    )
    return to_json(fitting.fit_and_predict(source, options, query, budget))


def referenced_model(body: Body, budget: Budget) -> str:
    fields = parse_json(body.read(), budget.limits, long_arrays="skip")
    return validate(ModelReference, fields).model_id


def predict(predictor: Predictor, request: PredictRequest | Body, budget: Budget) -> bytes:
    if isinstance(request, Body):
        request = from_json(PredictRequest, request, budget.limits)
    y, weights = _series(request.y, "y"), _series(request.query_weights, "query_weights")
    return to_json(
        prediction.predict(predictor, Query(request.x, "x", request, y, weights), budget)
    )


def predict_inverse(predictor: Predictor, request: InverseRequest | Body, budget: Budget) -> bytes:
    if isinstance(request, Body):
        request = from_json(InverseRequest, request, budget.limits)
    y, weights = lone_series(request.y, "y"), _series(request.query_weights, "query_weights")
    return to_json(
        calibration.predict_inverse(
            predictor, y, weights, request.level, request.replicates, budget
        )
    )


def export_model(model: Model, budget: Budget) -> bytes:
    budget.claim(model.nbytes * 1e-8)
    return to_document(model)


def import_model(body: Body, is_durable: bool, budget: Budget) -> NewModel:
    budget.claim(0.01)  # a local model rebuilds what it had precomputed
    fields = parse_json(body.read(), budget.limits, long_arrays="lists")
    return NewModel.of(from_document(fields, budget.limits), is_durable)


def _series(table: Table | None, field: str) -> Series | None:
    return lone_series(table, field) if table else None
