"""Parquet and Arrow IPC, whose columns say what they hold."""

import json
import re
import struct
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fitline.errors import UnreadableTableError
from fitline.limits import NO_LIMITS, Limits
from fitline.solver.ranges import all_finite
from fitline.tables.cells.column import Cells
from fitline.tables.cells.series import SeriesTexts, series_cells, side_by_side
from fitline.tables.files.formats.declared_size import Content, Size, arrow_size, parquet_size
from fitline.tables.files.grid import Grid, Reading
from fitline.tables.files.head import check_width
from fitline.tables.files.options import FileFormat
from fitline.tables.names import name_key

_UNPACKED_SIZE = "The unpacked size of the file in bytes"
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    struct.error,
    ArithmeticError,
    LookupError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
)


def read_typed(
    source: bytes | Path, data: Content, file_format: FileFormat, limits: Limits
) -> Grid:
    """`data` is what the source holds."""

    def read() -> pl.DataFrame:
        _check(parquet_size(data) if file_format == "parquet" else arrow_size(data), limits)
        return _read_parquet(source) if file_format == "parquet" else _read_arrow(source, data)

    return _grid(read, file_format, limits)


def read_parquet_rows(path: Path, rows: range, keys: Set[str]) -> Grid:
    """Some rows of a file on this machine, and if any are given, the columns with these keys."""
    return _grid(partial(_read_parquet, path, rows, keys), "parquet", NO_LIMITS, rows.start)


def count_parquet_rows(path: Path) -> int:
    with _naming_damage("parquet"):
        return int(_scan(path).select(pl.len()).collect().item())


@contextmanager
def _naming_damage(file_format: FileFormat) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.DuplicateError:
        raise UnreadableTableError("Duplicate column names in the file. Rename one.") from None
    except _DAMAGE:
        raise UnreadableTableError(
            f"The {file_format.title()} file is damaged, cut short or encrypted. Write it again; "
            "with curl, send it with --data-binary."
        ) from None


def _grid(
    read: Callable[[], pl.DataFrame], file_format: FileFormat, limits: Limits, start: int = 0
) -> Grid:
    with _naming_damage(file_format):
        frame = read()
        check_width(frame.width)
        # A text that is stored once may stand in every row.
        texts = pl.col(pl.String).str.len_bytes().cast(pl.UInt64).sum()
        size = sum(column.sum() for column in frame.select(texts))
        _check(Size(frame.height * frame.width, int(size)), limits)
        # pandas' row numbers are no column.
        kept = [s for s in frame if not (_UNNAMED_INDEX.fullmatch(s.name) and s.dtype.is_integer())]
        kept.sort(key=lambda series: not _UNNAMED_INDEX.fullmatch(series.name))
        matrix = None
        if kept and all(series.dtype == pl.Float64 for series in kept):
            numbers = side_by_side(kept)
            columns = [
                Cells(SeriesTexts(s), values) for s, values in zip(kept, numbers.T, strict=True)
            ]
            matrix = numbers if all_finite(numbers) else None
        else:
            columns = list(map(series_cells, kept))
    names = [series.name.strip() for series in kept]
    return Grid(
        names,
        columns,
        range(start + 1, start + frame.height + 1),
        Reading(file_format),
        matrix=matrix,
    )


def _check(size: Size, limits: Limits) -> None:
    limits.check("max_values", size.cells, "The number of cells in the file")
    limits.check("max_body_bytes", size.bytes, _UNPACKED_SIZE)


def _read_arrow(source: bytes | Path, data: Content) -> pl.DataFrame:
    read = pl.read_ipc if data[:6] == b"ARROW1" else pl.read_ipc_stream
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        return read(file)


def _scan(source: bytes | Path, schema: dict[str, pl.DataType] | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(source, schema=schema, glob=False, hive_partitioning=False)


def _read_parquet(
    source: bytes | Path, rows: range | None = None, keys: Set[str] = frozenset()
) -> pl.DataFrame:
    def read(types: dict[str, pl.DataType] | None) -> pl.DataFrame:
        scan = _scan(source, types)
        scan = scan.slice(rows.start, len(rows)) if rows else scan
        wanted = [at for at, name in enumerate(schema) if name_key(name) in keys]
        is_narrow = wanted and len(wanted) >= len(keys)  # or else a refusal will list them all
        return (scan.select(pl.nth(wanted)) if is_narrow else scan).collect()

    metadata = pl.read_parquet_metadata(source)
    schema = dict(_scan(source).collect_schema())
    frame = read(None)
    # Spark's INT96 times can lie beyond the years that nanoseconds reach.
    times = pl.col(pl.Datetime("ns")).to_physical().abs().max()
    if any((column.item() or 0) >= 2**63 - 1 for column in frame.select(times)):
        wider = {name: pl.Datetime("us") for name, t in schema.items() if t == pl.Datetime("ns")}
        frame = read(schema | wider)
    index: list[Any] = json.loads(metadata.get("pandas", '{"index_columns": []}'))["index_columns"]
    # pandas stores its index last, where it would be taken for y, or only describes it.
    first = [_index_column(level, frame, rows) for level in index]
    named = [series for series in first if series is not None]
    taken = {series.name for series in named}
    return pl.DataFrame([*named, *(series for series in frame if series.name not in taken)])


def _index_column(level: Any, frame: pl.DataFrame, rows: range | None) -> pl.Series | None:
    if isinstance(level, str):
        return frame[level] if level in frame.columns else None
    numbers = range(level["start"], level["stop"], level["step"])
    numbers = numbers[rows.start : rows.stop] if rows else numbers
    is_usable = level["name"] and level["name"] not in frame.columns and len(numbers) == len(frame)
    return pl.Series(str(level["name"]), numbers) if is_usable else None
