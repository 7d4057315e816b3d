"""The tasks behind the JSON routes. Each reads its request, and returns the work that answers it.

The work gives what is ready to send or to store, so that the event loop has little left to do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fitline.api.schemas import FitRequest, InverseRequest, Keeping, PredictRequest, SmoothRequest
from fitline.errors import InvalidInputError
from fitline.export import Language, require_exportable, to_code
from fitline.fields import to_json
from fitline.jobs.body import Body
from fitline.jobs.census import typing_seconds
from fitline.jobs.work import IN_A_PROCESS, LOOP_SECONDS, Found, NeedsModel, Work
from fitline.limits import Limits
from fitline.model import any_model, fitting
from fitline.model.any_model import AnyModel, AnyPlan, costliest, from_text, lone, to_document
from fitline.model.groups import listing
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.keys import GroupName
from fitline.model.options import PredictOptions
from fitline.model.prediction import Query
from fitline.model.sources import roles_of
from fitline.store.entries import Bytes, Documents, Entry, Record, new_record
from fitline.store.loading import Unopened
from fitline.tables.columns import iso_text
from fitline.tables.files.options import WrittenFormat
from fitline.tables.json_table import describe
from fitline.tables.json_text import check_values, parse_json
from fitline.tables.roles import Series, lone_series
from fitline.tables.table import Table
from fitline.validation import Schema, validate

_REBUILDING_SECONDS = 0.01  # a local model rebuilds what it had precomputed


@dataclass(frozen=True)
class NewModel:
    entry: Entry
    documents: Documents
    alias: str | None
    answer: Bytes


def from_json(schema: type[Schema], body: Body, limits: Limits) -> Schema:
    fields = parse_json(body.read(), limits)
    if not isinstance(fields, dict):
        raise InvalidInputError(f"The body is {describe(fields)}. Send a JSON object: {{…}}.", "")
    return validate(schema, fields)


def read_request(schema: type[Schema], body: Body, limits: Limits) -> Work[Schema]:
    """For a request whose work is planned where its models are."""
    return Work(partial(from_json, schema, body, limits), 0.0)


def fit(body: Body, limits: Limits, is_durable: bool) -> Work[NewModel]:
    request = from_json(FitRequest, body, limits)
    roles = roles_of(
        request, limits, request.data, request.x, request.y, request.weights, request.covariance
    )
    return fit_work(any_model.plan_fit(roles, request, limits), is_durable, request)


def fit_work(plan: AnyPlan, is_durable: bool, keeping: Keeping) -> Work[NewModel]:
    """Never on the event loop, since the cost of the smallest fits is the hardest to guess."""
    make, limits = partial(any_model.fit, plan), plan.limits.for_documents
    run = partial(_new_model, make, limits, is_durable, Keeping.part_of(keeping))
    return Work(run, plan.seconds + LOOP_SECONDS, suits_thread=plan.seconds <= LOOP_SECONDS)


def import_model(body: Body, limits: Limits, alias: str | None, is_durable: bool) -> Work[NewModel]:
    read = partial(from_text, body.read(), limits)
    run = partial(_new_model, read, limits, is_durable, Keeping(alias=alias))
    return Work(run, _REBUILDING_SECONDS)


def smooth(schema: type[SmoothRequest], body: Body, limits: Limits) -> Work[bytes]:
    request = from_json(schema, body, limits)
    roles = roles_of(request, limits, request.data, request.x, request.y, request.weights)
    query = Query(
        request.query or roles.x[0].table,
        "query" if request.query else "x",
        PredictOptions.part_of(request),
        weights=_series(request.query_weights, "query_weights"),
    )
    plan = fitting.plan_fit(roles, request, limits, query=query)
    return Work(partial(as_json, fitting.smooth, plan, query), plan.seconds)


def predict(body: Body, limits: Limits) -> NeedsModel[bytes]:
    request = from_json(PredictRequest, body, limits)
    y, weights = _series(request.y, "y"), _series(request.query_weights, "query_weights")
    query = Query(request.x, "x", request, y, weights)

    def plan(found: Found) -> "Work[bytes]":
        model, served_by = found
        seconds = any_model.prediction_cost(model, query, limits) + body.census.texts
        seconds += _typing_seconds(request.x, costliest(model).design.inputs.is_plain)
        seconds += _typing_seconds(request.y) + _typing_seconds(request.query_weights)
        return Work(partial(_as_served, served_by, any_model.predict, model, query), seconds, True)

    return NeedsModel(request.model_id, plan)


def predict_inverse(body: Body, limits: Limits) -> NeedsModel[bytes]:
    request = from_json(InverseRequest, body, limits)
    y, weights = lone_series(request.y, "y"), _series(request.query_weights, "query_weights")

    def plan(found: Found) -> "Work[bytes]":
        model, served_by = found
        run = partial(_as_served, served_by, any_model.invert, model, y, weights, request)
        return Work(run, any_model.inverse_cost(model, y, request) + body.census.texts, True)

    return NeedsModel(request.model_id, plan)


def describe_model(record: Record, stored: AnyModel | Unopened) -> Work[bytes]:
    return _with_whole(partial(_fit_answer, record), stored, lambda model: model.report_bytes)


def export_model(stored: AnyModel | Unopened) -> Work[bytes]:
    return _with_whole(to_document, stored, lambda model: model.nbytes)


def export_code(model: AnyModel, language: Language, group: GroupName | None) -> Work[bytes]:
    require_exportable(costliest(model))
    seconds = LOOP_SECONDS + len(costliest(model).design.terms) * 1e-3
    seconds += any_model.opening_cost(model)
    return Work(partial(_code, model.for_prediction, language, group), seconds)


def list_groups(model: GroupedModel, start: int, size: int, limits: Limits) -> Work[bytes]:
    n_groups = min(size, len(model.keys))
    n_bytes = n_groups * model.costliest.report_bytes / 4
    limits.check("max_answer_bytes", n_bytes, "The size of this page in bytes")
    seconds = listing.cost(model, n_groups)
    return Work(partial(as_json, listing.page, model.for_prediction, start, size), seconds, True)


def tabulate_groups(model: GroupedModel, written: WrittenFormat) -> Work[bytes]:
    seconds = listing.cost(model, len(model.keys))
    return Work(partial(listing.as_table, model.for_prediction, written), IN_A_PROCESS + seconds)


def as_json(function: Callable[..., object], *arguments: Any) -> bytes:
    return to_json(function(*arguments))


def _as_served(served_by: dict[str, str], function: Callable[..., Any], *arguments: Any) -> bytes:
    return to_json(served_by | function(*arguments))


def _with_whole(
    write: Callable[[AnyModel], bytes], stored: AnyModel | Unopened, size: Callable[[AnyModel], int]
) -> Work[bytes]:
    if isinstance(stored, Unopened):
        return Work(partial(_opening, write, stored), IN_A_PROCESS + stored.nbytes * 1e-8)
    return Work(partial(write, stored), size(stored) * 1e-8)


def _opening(write: Callable[[AnyModel], bytes], stored: Unopened) -> bytes:
    return write(stored.open())


def _code(model: AnyModel, language: Language, group: GroupName | None) -> bytes:
    return to_code(lone(model, group), language).encode()


def _new_model(
    make: Callable[[], AnyModel], limits: Limits, is_durable: bool, keeping: Keeping
) -> NewModel:
    model = make()
    record, document = new_record(model, keeping.ttl_seconds), to_document(model)
    # So that whatever is stored can be exported, and imported again.
    limits.check("max_answer_bytes", len(document), "The size of the model's document in bytes")
    check_values(document, limits, "model's document")
    kept, documents = model, Documents(b"")
    if is_durable:
        kept = model.brief
        documents = Documents(document, None if kept is model else to_document(kept))
    answer = _fit_answer(record._replace(expires_at=None) if keeping.alias else record, model)
    return NewModel(Entry(record, kept, kept is model), documents, keeping.alias, answer)


def _fit_answer(record: Record, model: AnyModel) -> bytes:
    identity = {"model_id": record.id}
    if record.expires_at is not None:
        identity["expires_at"] = iso_text(record.expires_at)
    return to_json(identity | model.report | identity)


def _typing_seconds(table: Table | None, takes_numbers: bool = True) -> float:
    if table is None or (takes_numbers and table.matrix is not None):
        return 0.0
    return typing_seconds(table.n_rows * len(table.names), 0, len(table.names))


def _series(table: Table | None, field: str) -> Series | None:
    return lone_series(table, field) if table else None
