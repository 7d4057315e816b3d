"""The options of a request as flags, and the files that a command reads and writes."""

import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from fitline.errors import InvalidInputError
from fitline.limits import NO_LIMITS
from fitline.tables.files.options import ReadOptions, WrittenFormat
from fitline.tables.files.reader import FileTable, read_table
from fitline.validation import Schema, from_texts

_STANDARD_STREAM = Path("-")
_FORMATS: dict[str, WrittenFormat] = {
    ".parquet": "parquet",
    ".arrow": "feather",
    ".feather": "feather",
    ".arrows": "arrow",
}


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


def read_input(path: Path, options: ReadOptions) -> FileTable:
    data = sys.stdin.buffer.read() if path == _STANDARD_STREAM else path.read_bytes()
    return read_table(data, options, NO_LIMITS)


def check_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    """Before the work, so that none of it is lost, and neither is an input."""
    taken = [path.resolve() for path in inputs if path != _STANDARD_STREAM]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InvalidInputError(f"Writing to {path} would overwrite a file of this command.")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise InvalidInputError(f"Cannot write to {path}: {cause}.")
        taken.append(path.resolve())


def table_format(path: Path | None) -> WrittenFormat:
    ending = path.suffix.lower() if path else ""
    if ending in (".xlsx", ".xls", ".gz"):
        raise InvalidInputError(f"Tables are not written as {ending}. Name a .csv file.")
    return _FORMATS.get(ending, "csv")


def write_output(path: Path | None, *chunks: bytes) -> None:
    if path and path != _STANDARD_STREAM:
        with path.open("wb") as file:
            file.writelines(chunks)
    else:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
