"""Parquet files."""

import re

import numpy as np
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.arrow import Array, pa, pc
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.cells.spelling import NOT_PLAIN
from fitline.tables.files.grid import Grid, Reading
from fitline.tables.files.head import check_width

_UNPACKED_SIZE = "The unpacked size of the file in bytes"
_PANDAS_ROW_LABELS = re.compile(r"__index_level_\d+__")


def read_parquet(data: bytes, limits: Limits) -> Grid:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        _check_declared_size(file, limits)
        table = _read_flat_columns(data, file, limits)
        # pandas stores its row labels last, where they would be taken for y.
        fields = [field for field in file.schema_arrow if not _is_row_number(field)]
        names = [field.name for field in sorted(fields, key=_is_row_label, reverse=True)]
        flat = dict(zip(table.column_names, table.columns, strict=True))
        n_rows = table.num_rows if flat else 0
        columns = [_to_cells(flat[name]) if name in flat else _not_plain(n_rows) for name in names]
    except (pa.ArrowException, OSError, ValueError):
        raise UnreadableTableError(
            "The Parquet file is damaged, cut short or encrypted. Write it again; with curl, "
            "send it with --data-binary."
        ) from None
    names = [name.strip() for name in names]
    return Grid(names, columns, np.arange(1, n_rows + 1), Reading("parquet"))


def _is_row_label(field: Array) -> bool:
    return _PANDAS_ROW_LABELS.fullmatch(field.name) is not None


def _is_row_number(field: Array) -> bool:
    return _is_row_label(field) and pa.types.is_integer(field.type)


def _check_declared_size(file: Array, limits: Limits) -> None:
    # A group's `column()` knows more, but on a damaged footer it aborts the process.
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    n_rows = sum(group.num_rows for group in groups)
    check_width(len(file.schema))
    limits.check("max_values", n_rows * len(file.schema), "The number of cells in the file")
    fixed_size = n_rows * sum(max(leaf.length, 0) for leaf in file.schema)
    size = max(fixed_size, sum(group.total_byte_size for group in groups))
    limits.check("max_body_bytes", size, _UNPACKED_SIZE)


def _read_flat_columns(data: bytes, file: Array, limits: Limits) -> Array:
    """Lists and structures are of no use to a fit, and stay packed."""
    names = set(file.schema_arrow.names)
    flat = [leaf for leaf in file.schema if leaf.path in names and not leaf.max_repetition_level]
    paths = list(dict.fromkeys(leaf.path for leaf in flat))
    # A text stored once may stand in every row, so it stays a dictionary until it is measured.
    texts = [leaf.path for leaf in flat if leaf.physical_type == "BYTE_ARRAY"]
    try:
        packed = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts)
        return _read_in_batches(packed, paths, 65_536, limits)
    except OSError:  # Arrow cannot do that for the delta encodings
        return _read_in_batches(file, paths, 256, limits)


def _read_in_batches(file: Array, paths: list[str], batch_rows: int, limits: Limits) -> Array:
    batches, size = [], 0
    for batch in file.iter_batches(batch_rows, columns=paths, use_threads=False):
        batch.validate(full=True)
        size += sum(map(_unpacked_size, batch.columns))
        limits.check("max_body_bytes", size, _UNPACKED_SIZE)
        batches.append(batch)
    return pa.Table.from_batches(batches) if batches else pa.table({})


def _unpacked_size(values: Array) -> int:
    if pa.types.is_dictionary(values.type):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return int(pc.sum(lengths).as_py() or 0)
    return int(values.nbytes)


def _not_plain(n_rows: int) -> Cells:
    """A column that is an error only if it is used."""
    return Cells(pa.chunked_array([pa.repeat(NOT_PLAIN, n_rows)]))


def _to_cells(values: Array) -> Cells:
    kind = values.type
    everywhere = np.ones(len(values), bool)
    if pa.types.is_floating(kind):
        numbers = values.cast(pa.float64())
        return Cells(pc.if_else(pc.is_nan(numbers), None, numbers), everywhere)
    if pa.types.is_integer(kind):
        return Cells(values, everywhere)
    if pa.types.is_timestamp(kind):  # in UTC, for which Arrow needs no database of time zones
        texts = values.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        texts = pc.replace_substring(texts, ".000000", "")
        texts = pc.binary_join_element_wise(texts, "Z" if kind.tz else "", "")
        return Cells(pc.fill_null(texts, ""), everywhere)
    try:
        texts = pc.fill_null(values.cast(pa.string()), "")
    except pa.ArrowException:  # bytes that are not text
        return _not_plain(len(values))
    return Cells(texts, everywhere if pa.types.is_date(kind) or pa.types.is_decimal(kind) else None)
