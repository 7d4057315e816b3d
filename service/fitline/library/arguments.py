"""From what a Python caller passes to what the JSON of a request would have held."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fitline.limits import NO_LIMITS
from fitline.tables.files.options import ReadOptions
from fitline.tables.python import python_table
from fitline.tables.roles import Series, lone_series
from fitline.validation import Schema, validate

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable

# A list, an array, a dict of columns, or a pandas, polars or Arrow object, which need no import.
Data: TypeAlias = object
FilePath: TypeAlias = str | PathLike[str]
Option: TypeAlias = "str | float | timedelta | np.generic | Sequence[Option] | np.ndarray | None"


def read_options(schema: type[Schema], options: Mapping[str, object]) -> Schema:
    return validate(schema, {name: _plain(value) for name, value in options.items()})


def read_file(path: FilePath, options: ReadOptions) -> "FileTable":
    from fitline.tables.files.reader import read_table

    return read_table(Path(path).expanduser().read_bytes(), options, NO_LIMITS)


def series(values: Data, field: str) -> Series | None:
    return None if values is None else lone_series(python_table(values, field), field)


def _plain(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]")
    if isinstance(value, np.generic | np.ndarray) or hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, timedelta):
        return f"PT{value.total_seconds():f}S"
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
