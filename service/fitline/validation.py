"""Options from JSON, text or Python, validated with errors that are short and name the field."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fitline.errors import MAX_FAULTS, Fault, InvalidInputError, excerpt, pointer_to, shorten

Schema = TypeVar("Schema", bound=BaseModel)


def from_texts(schema: type[Schema], pairs: Iterable[tuple[str, str]]) -> Schema:
    """From a query string or a command line, where a list repeats its name."""
    given: dict[str, list[str]] = {}
    for name, value in pairs:
        given.setdefault(name, []).append(value)
    fields: dict[str, Any] = {}
    for name, values in given.items():
        field = schema.model_fields.get(name)
        if field and len(values) > 1 and not takes_list(field.annotation):
            raise InvalidInputError(
                f"{name} is given {len(values)} times. Give it once.", f"/{name}"
            )
        is_list = field is not None and get_origin(field.annotation) is list
        fields[name] = values if is_list or len(values) > 1 else values[0]
    return validate(schema, fields, strict=False)


def takes_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(takes_list, get_args(annotation)))


def validate(
    schema: type[Schema], fields: Mapping[str, Any], *, strict: bool | None = None
) -> Schema:
    """An option that is null is absent."""
    known = schema.__pydantic_fields__
    given = {
        name: value
        for name, value in fields.items()
        if value is not None or name not in known or known[name].is_required()
    }
    try:
        return schema.model_validate(given, strict=strict)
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
