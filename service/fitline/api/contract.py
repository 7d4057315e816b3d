"""The OpenAPI document.

Routes read raw bodies, which is several times faster than FastAPI's own handling and lets a
job process do the parsing. So each route declares its schemas with `operation`, and they are
expanded only when the document is first asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import orjson
from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from fitline.api.problems import MEDIA_TYPE, STATUSES, Problem, problem
from fitline.errors import Fault

Json = dict[str, Any]
_KEY = "x-fitline"
# Raw bytes have no JSON type; with "string", generated clients could not pass a Blob.
_BYTES = {"contentMediaType": "application/octet-stream"}
_FORM_FILE = {"type": "string", "format": "binary"}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": False,
    "description": "With the same key, the same request gives the same model for 24 hours.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}
_DECLARED: list["_Declaration"] = []


@dataclass(frozen=True)
class _Declaration:
    answer: Any
    status: int
    body: Any
    query: type[BaseModel] | None
    takes_file: bool
    names_model: bool
    media: Sequence[str]
    is_open: bool
    problems: Sequence[str]

    @property
    def problem_codes(self) -> list[str]:
        codes = ["forbidden", "internal_error", "store_unavailable", "store_misconfigured"]
        codes += ["malformed_http", "stalled", "headers_too_large", "busy"]
        codes += ["unauthorized"] * (not self.is_open) + list(self.problems)
        codes += ["model_not_found"] * (self.status == 201)  # what a retried key made is gone
        codes += ["malformed_json"] * bool(self.body)
        codes += ["unreadable_table", "table_not_found"] * self.takes_file
        codes += ["model_not_found", "unreadable_model"] * self.names_model
        if self.body or self.query or self.names_model:
            codes += [
                "invalid_input",
                "singular",
                "too_large",
                "timed_out",
                "job_failed",
                "store_full",
            ]
        return list(dict.fromkeys(codes))


def operation(
    answer: Any,
    status: int = 200,
    *,
    body: Any = None,
    query: type[BaseModel] | None = None,
    takes_file: bool = False,
    names_model: bool = False,
    media: Sequence[str] = (),
    is_open: bool = False,
    problems: Sequence[str] = (),
) -> Json:
    """Arguments for a route's decorator. `media` lists what it can answer besides JSON."""
    _DECLARED.append(
        _Declaration(answer, status, body, query, takes_file, names_model, media, is_open, problems)
    )
    return {
        "status_code": status,
        "response_class": Response,
        "openapi_extra": {_KEY: len(_DECLARED) - 1},
    }


class _ForClients(GenerateJsonSchema):
    """Client generators make a field with a default required, and a type of every title."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_document(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title, version=app.version, summary=app.summary, routes=app.routes
    )
    examples = orjson.loads(files(__package__).joinpath("examples.json").read_bytes())
    types = dict.fromkeys([Problem, *(t for d in _DECLARED for t in (d.answer, d.body) if t)])
    references, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in types],
        ref_template="#/components/schemas/{model}",
        schema_generator=_ForClients,
    )
    schemas = {kind: reference for (kind, _), reference in references.items()}
    for path in document["paths"].values():
        for spec in path.values():
            declared = _DECLARED[spec.pop(_KEY)]
            example = examples["operations"][spec["operationId"]]
            if source := example.get("request_from"):
                example["request"] = examples["operations"][source]["answer"]
            _describe_request(spec, declared, schemas, example)
            spec["responses"] = {
                str(declared.status): _success(declared, schemas, example),
                **_problems(declared, schemas[Problem]),
            }
            spec["security"] = [] if declared.is_open else [{"apiKey": []}, {}]
    document["components"] = {
        "schemas": definitions["$defs"],
        "examples": {
            code: _problem_example(code, **cause) for code, cause in examples["problems"].items()
        },
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    }
    return document


def _describe_request(
    spec: Json, declared: _Declaration, schemas: dict[Any, Json], example: Json
) -> None:
    if declared.query:
        query = declared.query.model_json_schema(schema_generator=_ForClients)
        for name, schema in query["properties"].items():
            parameter = {"name": name, "in": "query", "required": name in query.get("required", [])}
            parameter["description"] = schema.pop("description", "")
            parameter["schema"] = _without_null(schema)
            spec.setdefault("parameters", []).append(parameter)
    if declared.status == 201:
        spec.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
    for parameter in spec.get("parameters", []):
        if parameter["name"] in example.get("parameters", {}):
            parameter["example"] = example["parameters"][parameter["name"]]
    if declared.body:
        content = {
            "application/json": {"schema": schemas[declared.body], "example": example["request"]}
        }
        spec["requestBody"] = {"required": True, "content": content}
    if declared.takes_file:
        form = {"type": "object", "properties": {"file": _FORM_FILE}, "required": ["file"]}
        content = {
            "text/csv": {"schema": {"type": "string"}, "example": example["request"]},
            "application/octet-stream": {"schema": _BYTES},
            "multipart/form-data": {"schema": form},
        }
        spec["requestBody"] = {"required": False, "content": content}


def _without_null(schema: Json) -> Json:
    """A query string has no null: a parameter is given or it is not."""
    kinds = [kind for kind in schema.get("anyOf", [schema]) if kind != {"type": "null"}]
    return kinds[0] if len(kinds) == 1 else {"anyOf": kinds}


def _success(declared: _Declaration, schemas: dict[Any, Json], example: Json) -> Json:
    content: Json = {}
    if declared.answer:
        content["application/json"] = {
            "schema": schemas[declared.answer],
            "example": example["answer"],
        }
    for media in declared.media:
        content[media] = {"schema": {"type": "string"} if media.startswith("text/") else _BYTES}
    response: Json = {"description": "Success"} | ({"content": content} if content else {})
    if declared.status == 201:
        response["headers"] = _header("Location", "The model's path.")
    if "text/csv" in declared.media:
        response["headers"] = _header("Fitline-Warnings", "With CSV, the codes of the warnings.")
    if declared.takes_file:
        held = _header("Fitline-Table-ID", "After hold=true, if there was room.")
        response["headers"] = response.get("headers", {}) | held
    return response


def _header(name: str, description: str) -> Json:
    return {name: {"description": description, "schema": {"type": "string"}}}


def _problems(declared: _Declaration, schema: Json) -> Json:
    by_status: dict[int, list[str]] = {}
    for code in sorted(declared.problem_codes, key=STATUSES.__getitem__):
        by_status.setdefault(STATUSES[code], []).append(code)
    return {
        str(status): {
            "description": ", ".join(codes),
            **({"headers": _header("Retry-After", "Seconds to wait.")} if status == 503 else {}),
            "content": {
                MEDIA_TYPE: {
                    "schema": schema,
                    "examples": {code: {"$ref": f"#/components/examples/{code}"} for code in codes},
                }
            },
        }
        for status, codes in by_status.items()
    }


def _problem_example(code: str, detail: str, pointer: str | None = None) -> Json:
    return {"value": problem(code, detail, [Fault(pointer, detail)] if pointer else [])}
