"""The options of a request as flags."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from fitline.tables.files.options import ReadOptions
from fitline.validation import Schema, from_texts


def add_flags(parser: ArgumentParser, schema: type[BaseModel]) -> None:
    of_model = parser.add_argument_group("options of the request", "For a list, repeat the flag.")
    of_file = parser.add_argument_group("options for reading the file")
    for name, field in schema.model_fields.items():
        is_choice = get_origin(field.annotation) is Literal
        choices = f" One of: {', '.join(get_args(field.annotation))}." if is_choice else ""
        (of_file if name in ReadOptions.model_fields else of_model).add_argument(
            f"--{name.replace('_', '-')}",
            action=BooleanOptionalAction if field.annotation in (bool, bool | None) else "append",
            default=SUPPRESS,
            help=f"{field.description or ''}{choices}".replace("%", "%%"),
        )


def read_flags(schema: type[Schema], arguments: Namespace) -> Schema:
    given = {name: value for name, value in vars(arguments).items() if name in schema.model_fields}
    lists = {name: [str(v)] if isinstance(v, bool) else v for name, v in given.items()}
    return from_texts(schema, [(name, text) for name in lists for text in lists[name]])
