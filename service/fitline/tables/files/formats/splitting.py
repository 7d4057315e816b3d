"""Splitting the rows of data into columns of text.

polars does the splitting. It cannot say which line a row is on, and it fills a short row without
a word, so text that is not one full row to a line is first written out again as text that is.
"""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.errors import UnreadableTableError, excerpt
from fitline.limits import Limits
from fitline.tables.cells.column import Cells
from fitline.tables.cells.series import SeriesTexts
from fitline.tables.files.formats.records import rows_of
from fitline.tables.files.head import Row

_PIECE_BYTES = 2**18
_LIKE_ZLIB = b"x^", b"x\x01"  # polars would unpack such text, with no limit


class RowShape(NamedTuple):
    delimiter: str
    width: int  # cells in a row
    needed: int  # the same, without trailing separators


class SplitRows(NamedTuple):
    columns: list[Cells]
    lines: Sequence[int]
    comment_lines: list[int]


def split_body(text: bytes, start: int, lines: range, shape: RowShape, limits: Limits) -> SplitRows:
    """The rows of UTF-8 text from `start`, which is the first of `lines`, to its end."""
    ending = text[max(start, len(text) - _PIECE_BYTES) :]
    n_blank = ending[len(ending.rstrip(b"\r\n")) :].count(b"\n")
    kept: Sequence[int] = lines[: len(lines) - n_blank]
    limits.check("max_values", len(kept) * shape.width, "The number of cells in the file")

    comment_lines: list[int] = []
    frame = _split_if_regular(text, start, lines.start, len(kept), shape)
    if frame is None:
        regular, kept, comment_lines = _made_regular(text[start:], lines.start, shape)
        frame = _split(regular, ",", shape.width, 0)
    columns = [Cells(SeriesTexts(series)) for series in frame.head(len(kept))]
    return SplitRows(columns, kept, comment_lines)


def count_byte(text: bytes, byte: bytes, start: int = 0) -> int:
    """Several times faster than `text.count`."""
    characters = np.frombuffer(text, np.uint8)
    pieces = (characters[at : at + _PIECE_BYTES] for at in range(start, len(text), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == byte[0])) for piece in pieces)


def _split(text: bytes, delimiter: str, width: int, n_skipped: int) -> pl.DataFrame:
    schema = {str(index): pl.String for index in range(width)}
    if not text:
        return pl.DataFrame(schema=schema)
    return pl.read_csv(
        text, has_header=False, separator=delimiter, skip_lines=n_skipped, schema=schema
    )


def _split_if_regular(
    text: bytes, start: int, first_line: int, n_rows: int, shape: RowShape
) -> pl.DataFrame | None:
    delimiter, has_quotes = shape.delimiter, text.find(b'"', start) >= 0
    if text.startswith(_LIKE_ZLIB) or (
        has_quotes and not _quotes_are_plain(text[start:], delimiter)
    ):
        return None
    signs = [b"\t", b"#", b"% "] if delimiter == " " else [b"\n# "] * (text.find(b"#", start) >= 0)
    if any(text.find(sign, max(start - 1, 0)) >= 0 for sign in signs):  # of runs, or of comments
        return None
    try:
        frame = _split(text, delimiter, shape.width, first_line - 1)
    except pl.exceptions.PolarsError:  # a row of another length
        return None
    n_separators = count_byte(text, delimiter.encode(), start)
    if has_quotes:
        quoted = pl.all().str.count_matches(delimiter, literal=True).sum()
        n_separators -= sum(frame.select(quoted).row(0))
    if n_separators != n_rows * (shape.width - 1) or len(frame) < n_rows:
        return None
    has_runs = delimiter == " " and any(frame.head(n_rows).null_count().row(0))
    return None if has_runs else frame


def _quotes_are_plain(text: bytes, delimiter: str) -> bool:
    """Whether each quote wraps a whole cell on one line, or is doubled inside such a cell."""
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
    return bool(
        pl.Series([text]).cast(pl.String).str.contains(f"^(?:{cell}[{ends}])*{cell}$").all()
    )


def _made_regular(
    text: bytes, first_line: int, shape: RowShape
) -> tuple[bytes, list[int], list[int]]:
    """Comma-separated text, the lines of its rows, and the lines left out as comments or rules."""
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    lines: list[int] = []
    comment_lines = []
    n_empty = 0
    for row in rows_of(text, shape.delimiter, first_line=first_line):
        cells = row.cells
        if len(cells) == shape.width and cells[0].startswith("# ") and not row.n_values:
            comment_lines.append(row.line)
            continue
        if len(cells) != shape.width:
            if row.filled and (row.is_comment or row.is_rule):
                comment_lines.append(row.line)
                continue
            if row.filled and not row.extent <= shape.needed <= len(cells):
                raise _ragged(row, len(lines) - n_empty, shape)
            n_empty += not row.filled
            cells = (cells + [""] * shape.width)[: shape.width]
        lines.append(row.line)
        writer.writerow(cells)
    return output.getvalue().encode(), lines, comment_lines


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
        "lies elsewhere or is split wrongly, set `lines`, `header` or `delimiter`.",
        f"/{index}",
    )
