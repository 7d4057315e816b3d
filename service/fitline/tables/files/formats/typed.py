"""Parquet and Arrow IPC, whose columns say what they hold."""

import re
import struct
from collections.abc import Iterator, Set
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from fitline.errors import UnreadableTableError
from fitline.limits import NO_LIMITS, Limits
from fitline.solver.arrays import Floats
from fitline.solver.ranges import finite_ranges
from fitline.tables.cells.column import Cells
from fitline.tables.cells.series import SeriesTexts, series_cells, side_by_side
from fitline.tables.files.formats.declared_size import (
    Content,
    Size,
    arrow_metadata,
    arrow_size,
    parquet_size,
)
from fitline.tables.files.formats.pandas_notes import PandasNotes
from fitline.tables.files.grid import Grid, Reading
from fitline.tables.files.head import YEARS, check_width
from fitline.tables.files.options import FileFormat
from fitline.tables.names import name_key

_UNPACKED_SIZE = "The unpacked size of the file in bytes"
_CELLS_AT_ONCE = 4_000_000
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_GAP_AMONG_CATEGORIES = "dictionary key must fit in a `usize`, but -1"  # in polars' words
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

    with _naming_damage(file_format):
        _check(size := (parquet_size if file_format == "parquet" else arrow_size)(data), limits)
        if file_format == "arrow":
            notes = PandasNotes.among(arrow_metadata(data))
            return _grid(_read_arrow(source, data), notes, file_format, limits)
        notes = _parquet_notes(source)
        may_be_floats = size.cells > _CELLS_AT_ONCE and notes.are_plain
        if may_be_floats and (grid := _of_many_floats(source, size, limits)):
            return grid
        return _grid(_read_parquet(source), notes, file_format, limits)


def read_parquet_rows(path: Path, rows: range, keys: Set[str]) -> Grid:
    """Some rows of a file on this machine, and if any are given, the columns with these keys."""
    with _naming_damage("parquet"):
        frame = _read_parquet(path, rows, keys)
        return _grid(frame, _parquet_notes(path), "parquet", NO_LIMITS, rows)


def count_parquet_rows(path: Path) -> int:
    with _naming_damage("parquet"):
        return int(_scan(path).select(pl.len()).collect().item())


@contextmanager
def _naming_damage(file_format: FileFormat) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.DuplicateError:
        raise UnreadableTableError("Duplicate column names in the file. Rename one.") from None
    except _DAMAGE as error:
        if _GAP_AMONG_CATEGORIES in str(error):
            raise UnreadableTableError(
                "A column of categories has missing values, which pandas writes to Arrow in a way "
                "that cannot be read here. Write Parquet instead, or make that column text."
            ) from None
        raise UnreadableTableError(
            f"The {file_format.title()} file is damaged, cut short or encrypted. Write it again; "
            "with curl, send it with --data-binary. If it is whole, leave out any column of "
            "256-bit decimals, calendar intervals, unions or run-end encoding."
        ) from None


def _grid(
    frame: pl.DataFrame,
    notes: PandasNotes,
    file_format: FileFormat,
    limits: Limits,
    rows: range | None = None,
) -> Grid:
    frame = notes.with_index_first(frame, rows)
    check_width(frame.width)
    # A text that is stored once may stand in every row.
    texts = (series.cast(pl.Binary) for series in frame if series.dtype in (pl.String, pl.Binary))
    size = sum(series.bin.size().cast(pl.UInt64).sum() for series in texts)
    _check(Size(frame.height * frame.width, int(size)), limits)
    # pandas' row numbers are no column.
    numbering = {series.name: series for series in frame if _numbers_the_rows(series)}
    kept = [series for series in frame if series.name not in numbering]
    kept.sort(key=lambda series: not _UNNAMED_INDEX.fullmatch(series.name))
    are_floats = kept and not notes.categories and all(s.dtype == pl.Float64 for s in kept)
    numbers = side_by_side(kept) if are_floats else None
    grid = _of_series(kept, numbers, file_format, rows.start if rows else 0)
    columns = [
        replace(cells, is_category=True) if series.name in notes.categories else cells
        for series, cells in zip(kept, grid.columns, strict=True)
    ]
    return replace(grid, columns=columns, row_numbers=[*numbering.values()])


def _numbers_the_rows(series: pl.Series) -> bool:
    is_index = _UNNAMED_INDEX.fullmatch(series.name) and series.dtype.is_integer()
    return bool(is_index) and not series.is_between(*YEARS).all()


def _of_many_floats(source: bytes | Path, size: Size, limits: Limits) -> Grid | None:
    """A few columns at a time, so that they are never all in memory twice."""
    schema = (scan := _scan(source)).collect_schema()
    if set(schema.dtypes()) != {pl.Float64()}:
        return None
    check_width(width := len(schema))
    step, numbers, kept = max(_CELLS_AT_ONCE * width // size.cells, 1), None, list[pl.Series]()
    for start in range(0, width, step):
        some = scan.select(pl.nth(range(width)[start : start + step])).collect().get_columns()
        _check(Size(len(some[0]) * width, 0), limits)
        numbers = np.empty((width, len(some[0]))) if numbers is None else numbers
        copies = side_by_side(some, numbers[start : start + step]).T
        kept += [
            s if s.has_nulls() else pl.Series(s.name, c) for s, c in zip(some, copies, strict=True)
        ]
    return None if numbers is None else _of_series(kept, numbers.T, "parquet", 0)


def _of_series(
    kept: list[pl.Series], numbers: Floats | None, file_format: FileFormat, start: int
) -> Grid:
    """`numbers` holds them all, if they are all floats."""
    if numbers is None:
        columns, ranges = list(map(series_cells, kept)), None
    else:
        columns = [Cells(SeriesTexts(s), own) for s, own in zip(kept, numbers.T, strict=True)]
        ranges = finite_ranges(numbers)
    lines = range(start + 1, start + (len(kept[0]) if kept else 0) + 1)
    names, matrix = [s.name.strip() for s in kept], None if ranges is None else numbers
    return Grid(names, columns, lines, Reading(file_format), matrix=matrix, ranges=ranges)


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
        scan = _scan(source, types) if types else whole
        scan = scan.slice(rows.start, len(rows)) if rows else scan
        wanted = [at for at, name in enumerate(schema) if name_key(name) in keys]
        is_narrow = wanted and len(wanted) >= len(keys)  # or else a refusal will list them all
        return (scan.select(pl.nth(wanted)) if is_narrow else scan).collect()

    schema = dict((whole := _scan(source)).collect_schema())
    frame = read(None)
    # Spark's INT96 times can lie beyond the years that nanoseconds reach.
    times = pl.col(pl.Datetime("ns")).to_physical().abs().max()
    has_times = pl.Datetime("ns") in frame.dtypes
    if has_times and any((column.item() or 0) >= 2**63 - 1 for column in frame.select(times)):
        wider = {name: pl.Datetime("us") for name, t in schema.items() if t == pl.Datetime("ns")}
        frame = read(schema | wider)
    return frame


def _parquet_notes(source: bytes | Path) -> PandasNotes:
    return PandasNotes.among(pl.read_parquet_metadata(source))
