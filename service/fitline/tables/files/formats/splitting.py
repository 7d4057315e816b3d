"""Splitting the rows of data into columns of text.

Arrow splits a regular file ten times faster than the csv module, but cannot say which line a row
is on. So it gets the files in which each line is one row of the same length.
"""

import re
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.csv as arrow_csv  # type: ignore[import-untyped]

from fitline.errors import UnreadableTableError, excerpt
from fitline.limits import Limits
from fitline.solver.arrays import Indices
from fitline.tables.files.arrow import Array, map_on_two_threads, matches, pa
from fitline.tables.files.formats.records import records
from fitline.tables.files.head import Row

_PIECE_BYTES = 2**22
_BATCH_CELLS = 100_000
_LINE_END = re.compile(rb"\r\n?|\n")


class RowShape(NamedTuple):
    delimiter: str
    width: int  # cells in a row
    needed: int  # the same, without trailing separators


class SplitRows(NamedTuple):
    columns: list[Array]
    lines: Indices
    comment_lines: list[int]


def split_body(text: bytes, first_line: int, shape: RowShape, limits: Limits) -> SplitRows:
    """The rows of UTF-8 text from `first_line` on."""
    start = 0
    for _, line_end in zip(range(first_line - 1), _LINE_END.finditer(text), strict=False):
        start = line_end.end()
    pieces = _pieces(text, start)
    line_ends = [mark for mark in "\n\r" if mark.encode() in text]
    n_lines = 1 + sum(map_on_two_threads(partial(_count_lines, line_ends), pieces))
    limits.check("max_values", n_lines * shape.width, "The number of cells in the file")

    if columns := _split_regular(pieces, shape, b'"' in text):
        return SplitRows(columns, np.arange(first_line, first_line + len(columns[0])), [])
    return _split_row_by_row(text[start:], first_line, shape)


def _pieces(text: bytes, start: int) -> list[memoryview]:
    """Runs of whole lines, without the line ends that close the file."""
    tail = text[-_PIECE_BYTES:]
    stop = len(text) - len(tail) + len(tail.rstrip(b"\r\n"))
    cuts = [start]
    while line_end := _LINE_END.search(text, cuts[-1] + _PIECE_BYTES, stop):
        cuts.append(line_end.end())
    return [memoryview(text)[begin:end] for begin, end in pairwise([*cuts, stop])]


def _count_lines(line_ends: list[str], piece: memoryview) -> int:
    characters = np.frombuffer(piece, np.uint8)
    return max((int(np.count_nonzero(characters == ord(mark))) for mark in line_ends), default=0)


def _split_regular(
    pieces: list[memoryview], shape: RowShape, has_quotes: bool
) -> list[Array] | None:
    if shape.delimiter == " ":  # Arrow cannot take a run of spaces for one
        return None
    names = [str(index) for index in range(shape.width)]
    parsing = arrow_csv.ParseOptions(delimiter=shape.delimiter, ignore_empty_lines=False)
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), check_utf8=False
    )

    def split(piece: memoryview) -> Array:
        if has_quotes and not _quotes_are_plain(piece, shape.delimiter):
            raise pa.ArrowInvalid("a cell may span lines")
        reading = arrow_csv.ReadOptions(
            column_names=names, use_threads=False, block_size=len(piece) + 1
        )
        return arrow_csv.read_csv(pa.BufferReader(piece), reading, parsing, as_text)

    try:
        return list(pa.concat_tables(map_on_two_threads(split, pieces)).columns)
    except pa.ArrowInvalid:  # also for a row of another length
        return None


def _quotes_are_plain(piece: memoryview, delimiter: str) -> bool:
    """Whether each quote wraps a whole cell on one line, or is doubled inside such a cell."""
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
    return bool(matches(pa.array([piece], pa.binary()), f"(?:{cell}[{ends}])*{cell}").all())


def _split_row_by_row(text: bytes, first_line: int, shape: RowShape) -> SplitRows:
    lines: list[int] = []
    comment_lines = []
    n_empty = 0
    batches = []  # Arrow holds text in a tenth of the memory that Python needs
    batch: list[str] = []
    for line, cells in records(text, shape.delimiter, first_line):
        if len(cells) != shape.width:
            row = Row(line, [cell.strip() for cell in cells])
            if row.filled and row.is_comment:
                comment_lines.append(line)
                continue
            if row.filled and not row.extent <= shape.needed <= len(cells):
                raise _ragged(row, len(lines) - n_empty, shape)
            n_empty += not row.filled
            cells = (cells + [""] * shape.width)[: shape.width]
        lines.append(line)
        batch += cells
        if len(batch) >= _BATCH_CELLS:
            batches.append(_to_columns(batch, shape.width))
            batch = []
    batches.append(_to_columns(batch, shape.width))
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    return SplitRows(columns, np.array(lines, np.intp), comment_lines)


def _to_columns(cells: list[str], width: int) -> list[Array]:
    return [pa.array(cells[index::width], pa.string()) for index in range(width)]


def _ragged(row: Row, index: int, shape: RowShape) -> UnreadableTableError:
    count = len(row.cells)
    remedy = (
        f"Put quotes around any cell that contains {shape.delimiter!r}, and name every column."
        if count > shape.width
        else "Add the missing cells, empty if need be, or delete the line if it is a note."
    )
    return UnreadableTableError(
        f"Line {row.line}, {excerpt(shape.delimiter.join(row.cells))}, has {count:,} "
        f"cell{'s' * (count != 1)} where the table has {shape.width:,}. {remedy} If the table "
        "starts elsewhere or is split wrongly, set `header` or `delimiter`.",
        f"/{index}",
    )
