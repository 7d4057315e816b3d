"""From what a Python caller passes to what the JSON of a request would have held."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from fitline.errors import InvalidInputError
from fitline.limits import NO_LIMITS
from fitline.model.files import skipped_lines
from fitline.model.options import TableFitOptions, TrainingOptions
from fitline.model.sources import roles_of
from fitline.notices import Notice
from fitline.tables.files.options import ReadOptions
from fitline.tables.python import python_table
from fitline.tables.roles import Roles, Series, lone_series
from fitline.tables.table import Table
from fitline.validation import Schema, validate

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable

# A list, an array, a dict of columns, or a pandas, polars or Arrow object, which need no import.
Data: TypeAlias = object
FilePath: TypeAlias = str | PathLike[str]
Option: TypeAlias = "str | float | timedelta | np.generic | Sequence[Option] | np.ndarray | None"
_Options = TypeVar("_Options", bound=TrainingOptions)


def read_options(schema: type[Schema], options: Mapping[str, object]) -> Schema:
    return validate(schema, {name: _plain(value) for name, value in options.items()})


def read_sources(
    schema: type[_Options],
    schema_for_a_file: type[_Options],
    options: Mapping[str, object],
    data: Data,
    x: Data,
    y: Data,
    weights: Data,
    covariance: Data = None,
) -> tuple[_Options, Roles, list[Notice]]:
    """The options, the parts that the data play, and what reading a file had to say."""
    is_file = isinstance(data, str | PathLike)
    asked = read_options(schema_for_a_file if is_file else schema, options)
    notices: list[Notice] = []
    listed = (
        weights if weights is None or isinstance(weights, str) else python_table(weights, "weights")
    )
    matrix = None if covariance is None else python_table(covariance, "covariance")
    if data is None:
        _require_values(x, y, weights, asked)
        roles = roles_of(
            asked, NO_LIMITS, None, python_table(x, "x"), python_table(y, "y"), listed, matrix
        )
        if isinstance(name := getattr(y, "name", None), str) and name:
            roles = replace(roles, y=roles.y._replace(name=name))
        return asked, roles, notices
    table: Table
    if isinstance(data, str | PathLike) and isinstance(asked, ReadOptions):
        table = read_file(data, asked)
        notices = skipped_lines(table)
    else:
        table = python_table(data, "data")
    names = _names(x, "x")
    if len(names) == 1 and "~" in names[0] and not table.has(names[0]):
        raise InvalidInputError("Pass a formula by name: fit(data=table, formula=…).", "/x")
    return asked, roles_of(asked, NO_LIMITS, table, names, _name_of_y(y), listed, matrix), notices


def paths_in_pieces(data: Any, cluster: object) -> list[Path] | None:
    """None unless the data are to be read in pieces."""
    if isinstance(data, str | PathLike):
        return [Path(data)] if cluster is not None or Path(data).expanduser().is_dir() else None
    if isinstance(data, list | tuple) and data and all(isinstance(p, str | PathLike) for p in data):
        return list(map(Path, data))
    if cluster is not None:
        raise InvalidInputError(
            "cluster needs data to be the paths of files, which its workers read.", "/cluster"
        )
    return None


def read_options_of_files(
    options: Mapping[str, object], x: Data, y: Data, weights: Data, covariance: Data
) -> TableFitOptions:
    if covariance is not None:
        raise InvalidInputError("covariance cannot be done in pieces. Leave it out.", "/covariance")
    if not isinstance(weights, str | None):
        raise InvalidInputError("In pieces, weights should name a column or a rule.", "/weights")
    parts = {"x": _names(x, "x"), "y": _name_of_y(y), "weights": weights}
    return read_options(TableFitOptions, {**options, **parts})


def _require_values(x: Data, y: Data, weights: Data, options: TrainingOptions) -> None:
    for field, values in (("x", x), ("y", y)):
        if values is None or isinstance(values, str | PathLike) or options.formula:
            raise InvalidInputError(
                f"{field} needs values. To name the columns of a frame or a file, pass that as "
                'data: fit(data=table, y="price"), or fit(data=table, formula="price ~ area").',
                f"/{field}",
            )
    indexes = [getattr(part, "index") for part in (x, y, weights) if hasattr(part, "iloc")]  # noqa: B009
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.sort_values().equals(indexes[0].sort_values()):
            raise InvalidInputError(
                "These pandas objects hold the same rows in different orders. Put them in one "
                "order, or pass .to_numpy() to pair them by position.",
                "/y",
            )


def _names(given: Data, field: str) -> list[str]:
    """A frame's labels may be integers."""
    names = [] if given is None else _plain(given)
    names = names if isinstance(names, list) else [names]
    if not all(isinstance(name, str | int) for name in names) or (field == "y" and names[1:]):
        raise InvalidInputError(f"With data, {field} should name its columns.", f"/{field}")
    return list(map(str, names))


def _name_of_y(given: Data) -> str | None:
    return next(iter(_names(given, "y")), None)


def read_file(path: FilePath, options: ReadOptions) -> "FileTable":
    from fitline.tables.files.reader import read_table

    if (file := Path(path).expanduser()).is_dir():
        raise InvalidInputError(f"{path} is a folder, which only a fit takes. Pass one file.", "/x")
    return read_table(file.read_bytes(), options, NO_LIMITS)


def series(values: Data, field: str) -> Series | None:
    return None if values is None else lone_series(python_table(values, field), field)


def _plain(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]")
    if isinstance(value, np.generic | np.ndarray) or hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, timedelta):
        return f"PT{value.total_seconds():f}".rstrip("0").rstrip(".") + "S"
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
