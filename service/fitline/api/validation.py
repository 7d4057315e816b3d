"""Bodies and query strings to validated requests, with errors that are short and name the field."""

from difflib import get_close_matches
from typing import Any, TypeVar, get_origin
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, excerpt, pointer_to, shorten
from fitline.jobs.body import Body
from fitline.limits import Limits
from fitline.tables.json_table import describe
from fitline.tables.json_text import parse_json

Schema = TypeVar("Schema", bound=BaseModel)


def from_json(schema: type[Schema], body: Body, limits: Limits) -> Schema:
    return validate(schema, parse_json(body.read(), limits))


def from_query(schema: type[Schema], query: bytes) -> Schema:
    given: dict[str, list[str]] = {}
    for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        given.setdefault(name, []).append(value)
    fields: dict[str, Any] = {}
    for name, values in given.items():
        field = schema.model_fields.get(name)
        is_list = field is not None and get_origin(field.annotation) is list
        if field and len(values) > 1 and not is_list and name != "k":
            raise InvalidInputError(
                f"{name} is given {len(values)} times. Give it once.", f"/{name}"
            )
        fields[name] = values if is_list or len(values) > 1 else values[0]
    return validate(schema, fields, strict=False)


def validate(schema: type[Schema], fields: Any, *, strict: bool | None = None) -> Schema:
    if not isinstance(fields, dict):
        raise InvalidInputError(f"The body is {describe(fields)}. Send a JSON object: {{…}}.", "")
    try:
        return schema.model_validate(fields, strict=strict)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False, include_context=False)
    # A misspelt field explains a missing one, so it comes first.
    problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
    faults = [_fault(problem, schema, problem is problems[0]) for problem in problems[:MAX_FAULTS]]
    raise InvalidInputError(" ".join(fault.detail for fault in faults[:3]), faults=faults)


def _fault(problem: ErrorDetails, schema: type[BaseModel], is_first: bool) -> Fault:
    path = problem["loc"]
    name = shorten(".".join(map(str, path))) or "A field's name"
    if problem["type"] == "extra_forbidden":
        advice = _advice(name, schema, is_first and len(path) == 1)
        detail = f"{excerpt(name)} is not a field of this request. {advice}"
    elif problem["type"] == "missing":
        detail = f"{name} is required."
    else:
        message = problem["msg"].removeprefix("Value error, ").removeprefix(f"{name} ")
        verb, _, rest = message.partition("should ")
        detail = f"{name} should {rest}." if rest and len(verb) < 12 else f"{name}: {message}."
    return Fault(pointer_to(*path), detail)


def _advice(unknown: str, schema: type[BaseModel], in_full: bool) -> str:
    if close := get_close_matches(unknown.lower(), schema.model_fields, n=1, cutoff=0.75):
        return f"Did you mean '{close[0]}'?"
    return f"Its fields are {', '.join(schema.model_fields)}." if in_full else "Leave it out."
