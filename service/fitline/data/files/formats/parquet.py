"""Parquet files."""

import re

import numpy as np
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from fitline.data.files.arrow import Array, pa, pc
from fitline.data.files.cells.column import Cells
from fitline.data.files.cells.spelling import NOT_PLAIN
from fitline.data.files.grid import Grid, Reading
from fitline.data.files.head import check_width
from fitline.errors import UnreadableTableError
from fitline.limits import Limits

_UNPACKED_SIZE = "The unpacked size of the file in bytes"
_PANDAS_ROW_LABELS = re.compile(r"__index_level_\d+__")


def read_parquet(data: bytes, limits: Limits) -> Grid:
    try:
        table = _read_within_limits(data, limits)
        # pandas stores its row labels last, where they would be taken for y.
        order = sorted(range(table.num_columns), key=lambda i: not _is_row_label(table.field(i)))
        order = [i for i in order if not _is_row_number(table.field(i))]
        names = [table.field(index).name.strip() for index in order]
        columns = [_to_cells(table.column(index)) for index in order]
    except (pa.ArrowException, OSError, ValueError):
        raise UnreadableTableError(
            "The Parquet file is damaged, cut short or encrypted. Write it again; with curl, "
            "send it with --data-binary."
        ) from None
    return Grid(names, columns, np.arange(1, table.num_rows + 1), Reading("parquet"))


def _is_row_label(field: Array) -> bool:
    return _PANDAS_ROW_LABELS.fullmatch(field.name) is not None


def _is_row_number(field: Array) -> bool:
    return _is_row_label(field) and pa.types.is_integer(field.type)


def _read_within_limits(data: bytes, limits: Limits) -> Array:
    metadata = pq.read_metadata(pa.BufferReader(data))
    check_width(metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    n_cells = max(metadata.num_rows * metadata.num_columns, sum(c.num_values for c in chunks))
    limits.check("max_values", n_cells, "The number of cells in the file")
    limits.check("max_body_bytes", sum(c.total_uncompressed_size for c in chunks), _UNPACKED_SIZE)

    # A text stored once may stand in every row, so it stays a dictionary until it is measured.
    # Arrow cannot do that for the delta encodings.
    delta = {c.path_in_schema for c in chunks if any("DELTA" in name for name in c.encodings)}
    texts = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"} - delta
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=list(texts))
    batches, size = [], 0
    for batch in file.iter_batches(batch_size=1024 if delta else 65_536, use_threads=False):
        size += sum(map(_unpacked_size, batch.columns))
        limits.check("max_body_bytes", size, _UNPACKED_SIZE)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _unpacked_size(values: Array) -> int:
    if pa.types.is_dictionary(values.type):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return int(pc.sum(lengths).as_py() or 0)
    return int(values.nbytes)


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
    except pa.ArrowException:  # lists, structures and bytes are an error only if they are used
        texts = pa.chunked_array([pa.repeat(NOT_PLAIN, len(values))])
    return Cells(texts, everywhere if pa.types.is_date(kind) or pa.types.is_decimal(kind) else None)
