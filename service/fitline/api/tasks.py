"""The tasks behind the JSON routes. Each reads its request, and returns the work that answers it.

The work gives what is ready to send or to store, so that the event loop has little left to do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fitline.api.schemas import FitRequest, InverseRequest, PredictRequest, SmoothRequest
from fitline.errors import InvalidInputError
from fitline.fields import to_json
from fitline.jobs.body import Body
from fitline.jobs.work import NeedsModel, Work
from fitline.limits import Limits
from fitline.model import fitting, inverse, prediction
from fitline.model.documents.read import from_text
from fitline.model.documents.write import to_document
from fitline.model.model import Model
from fitline.model.options import PredictOptions
from fitline.model.prediction import Query
from fitline.store.entries import Entry, new_entry
from fitline.tables.columns import iso_text
from fitline.tables.json_table import describe
from fitline.tables.json_text import parse_json
from fitline.tables.roles import Series, json_roles, lone_series
from fitline.tables.table import Table
from fitline.validation import Schema, validate

_REBUILDING_SECONDS = 0.01  # a local model rebuilds what it had precomputed


@dataclass(frozen=True)
class NewModel:
    entry: Entry
    document: bytes | None  # for a durable store
    answer: bytes


def from_json(schema: type[Schema], body: Body, limits: Limits) -> Schema:
    fields = parse_json(body.read(), limits)
    if not isinstance(fields, dict):
        raise InvalidInputError(f"The body is {describe(fields)}. Send a JSON object: {{…}}.", "")
    return validate(schema, fields)


def read_only(schema: type[Schema], body: Body, limits: Limits) -> Work[Schema]:
    """For a request whose work is planned where its models are."""
    return Work(partial(from_json, schema, body, limits), 0.0)


def fit(body: Body, limits: Limits, is_durable: bool) -> Work[NewModel]:
    request = from_json(FitRequest, body, limits)
    roles = json_roles(request.x, request.y, request.weights, request.covariance, limits)
    return fit_work(fitting.plan_fit(roles, request, limits), is_durable, request.ttl_seconds)


def fit_work(plan: fitting.Plan, is_durable: bool, ttl_seconds: float | None) -> Work[NewModel]:
    return Work(
        partial(_new_model, partial(fitting.fit, plan), is_durable, ttl_seconds), plan.seconds
    )


def import_model(body: Body, limits: Limits, is_durable: bool) -> Work[NewModel]:
    read = partial(from_text, body.read(), limits)
    return Work(partial(_new_model, read, is_durable, None), _REBUILDING_SECONDS)


def smooth(schema: type[SmoothRequest], body: Body, limits: Limits) -> Work[bytes]:
    request = from_json(schema, body, limits)
    query = Query(
        request.query or request.x,
        "query" if request.query else "x",
        PredictOptions.part_of(request),
        weights=_series(request.query_weights, "query_weights"),
    )
    roles = json_roles(request.x, request.y, request.weights, None, limits)
    plan = fitting.plan_fit(roles, request, limits, query=query)
    return Work(partial(as_json, fitting.smooth, plan, query), plan.seconds)


def predict(body: Body, limits: Limits) -> NeedsModel[bytes]:
    request = from_json(PredictRequest, body, limits)
    y, weights = _series(request.y, "y"), _series(request.query_weights, "query_weights")
    query = Query(request.x, "x", request, y, weights)

    def plan(model: Model) -> Work[bytes]:
        seconds = prediction.prediction_cost(model, query, limits)
        return Work(partial(as_json, prediction.predict, model, query), seconds, True)

    return NeedsModel(request.model_id, plan)


def predict_inverse(body: Body, limits: Limits) -> NeedsModel[bytes]:
    request = from_json(InverseRequest, body, limits)
    y, weights = lone_series(request.y, "y"), _series(request.query_weights, "query_weights")

    def plan(model: Model) -> Work[bytes]:
        run = partial(as_json, inverse.predict_inverse, model, y, weights, request)
        return Work(run, inverse.inverse_cost(model, y), True)

    return NeedsModel(request.model_id, plan)


def describe_model(entry: Entry) -> Work[bytes]:
    n_values = sum(map(len, entry.model.report.get("diagnostics", {}).values()))
    return Work(partial(_fit_answer, entry), n_values * 3e-8, True)


def export_model(model: Model) -> Work[bytes]:
    return Work(partial(to_document, model), model.nbytes * 1e-8, True)


def as_json(function: Callable[..., object], *arguments: Any) -> bytes:
    return to_json(function(*arguments))


def _new_model(make: Callable[[], Model], is_durable: bool, ttl_seconds: float | None) -> NewModel:
    model = make()
    entry = new_entry(model, ttl_seconds)
    return NewModel(entry, to_document(model) if is_durable else None, _fit_answer(entry))


def _fit_answer(entry: Entry) -> bytes:
    identity = {"model_id": entry.record.id}
    if entry.record.expires_at is not None:
        identity["expires_at"] = iso_text(entry.record.expires_at)
    return to_json(identity | entry.model.report | identity)


def _series(table: Table | None, field: str) -> Series | None:
    return lone_series(table, field) if table else None
