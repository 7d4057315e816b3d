"""Splitting the rows of data into columns of text.

polars does the splitting. It cannot say which line a row is on, and it fills a short row without
a word, so text that is not one full row to a line is first written out again as text that is.
"""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.errors import UnreadableTableError, excerpt
from fitline.limits import Limits
from fitline.tables.cells.column import Cells
from fitline.tables.cells.series import SeriesTexts
from fitline.tables.cells.spelling import PLAIN_WITH, Mark
from fitline.tables.files.formats.records import rows_of
from fitline.tables.files.formats.regular import NO_DECIMALS, Decimals, RegularRows, split
from fitline.tables.files.head import Row
from fitline.tables.line_index import LineIndex

_END_BYTES = 2**18
_ROWS_WORTH_PARSING, _TELLING_ROWS = 30_000, 50
_NOT_SINGLY_SPACED = [b"\t", b"#", b"% ", b"; ", b"! ", b"//"]
_LIKE_ZLIB = b"x^", b"x\x01"  # polars would unpack such text, with no limit


class RowShape(NamedTuple):
    delimiter: str
    width: int  # cells in a row
    needed: int  # the same, without trailing separators


class SplitRows(NamedTuple):
    columns: list[Cells]
    lines: Sequence[int]
    comment_lines: list[int]


def split_body(
    index: LineIndex, lines: range, shape: RowShape, limits: Limits, first: Sequence[Row]
) -> SplitRows:
    """The rows from the first of `lines` to the end of the text.

    Columns that hold decimals in the `first` rows may be parsed at once.
    """
    start = index.start_of(lines.start)
    ending = index.text[max(start, len(index.text) - _END_BYTES) :]
    lines = lines[: len(lines) - ending[len(ending.rstrip(b"\r\n")) :].count(b"\n")]
    limits.check("max_values", len(lines) * shape.width, "The number of cells in the file")

    decimals = _decimals(first, shape) if len(lines) >= _ROWS_WORTH_PARSING else NO_DECIMALS
    if rows := _if_regular(_singly_spaced(index, start, shape), lines, shape, decimals):
        return SplitRows(list(map(Cells, rows.columns())), lines, [])
    regular, kept, comment_lines = _made_regular(index.text[start:], lines.start, shape)
    frame = split(regular, ",", shape.width).head(len(kept))
    return SplitRows([Cells(SeriesTexts(series)) for series in frame], kept, comment_lines)


def _decimals(first: Sequence[Row], shape: RowShape) -> Decimals:
    """Whole numbers are left as text, since they are often codes or dates."""
    found: dict[Mark, list[int]] = {".": [], ",": []}
    rows = [row for row in first[:_TELLING_ROWS] if len(row.cells) == shape.width]
    for at in range(shape.width):
        texts = [row.cells[at] for row in rows if row.kinds[at] not in ("empty", "gap")]
        for mark, columns in found.items():
            if mark in "".join(texts) and all(map(re.compile(PLAIN_WITH[mark]).fullmatch, texts)):
                columns.append(at)
    if found[","] and not found["."] and shape.delimiter != ",":
        return Decimals(set(found[","]), ",")
    return Decimals(set(found["."]), ".")


def _singly_spaced(index: LineIndex, start: int, shape: RowShape) -> LineIndex:
    """Columns that are aligned with spaces, with just one between cells."""
    if shape.delimiter != " " or index.text.find(b'"', start) >= 0:
        return index
    body = np.frombuffer(index.text[start:].replace(b"\t", b" ") + b"\n", np.uint8)
    is_before_a_gap = (body[1:] == ord(" ")) | (body[1:] == ord("\n")) | (body[1:] == ord("\r"))
    kept = body[:-1].compress((body[:-1] != ord(" ")) | ~is_before_a_gap).tobytes()
    return LineIndex(index.text[:start] + kept.replace(b"\n ", b"\n").removeprefix(b" "))


def _if_regular(
    index: LineIndex, lines: range, shape: RowShape, decimals: Decimals
) -> RegularRows | None:
    text, start, delimiter = index.text, index.start_of(lines.start), shape.delimiter
    if index.line(index.n_line_ends + 1).count(delimiter.encode()) >= shape.width:
        index = LineIndex(text + b"\n")  # polars overlooks an empty cell too many at the very end
    has_quotes = index.has_quotes and text.find(b'"', start) >= 0
    if text.startswith(_LIKE_ZLIB) or (
        has_quotes and not _quotes_are_plain(text[start:], delimiter)
    ):
        return None
    signs = _NOT_SINGLY_SPACED if delimiter == " " else [b"\n# "] * (text.find(b"#", start) >= 0)
    if any(text.find(sign, max(start - 1, 0)) >= 0 for sign in signs):  # of runs, or of comments
        return None
    try:
        rows = RegularRows(index, lines, delimiter, shape.width, decimals)
    except pl.exceptions.PolarsError:  # a row that is too long
        return None
    if len(rows.frame) < len(lines) or text[start : start + 1] in (b"\n", b"\r"):
        return None
    if delimiter == " ":  # where a run of spaces makes an empty cell
        return None if _has_nulls(rows.frame) and _has_nulls(rows.as_text) else rows
    if not rows.frame.to_series(-1).has_nulls():  # so no row is short
        return rows
    n_separators = rows.count(delimiter)
    if has_quotes:
        quoted = pl.all().str.count_matches(delimiter, literal=True).sum()
        n_separators -= sum(rows.as_text.select(quoted).row(0))
    n_short, rest = divmod(len(lines) * (shape.width - 1) - n_separators, max(shape.width - 1, 1))
    return rows if not rest and (not n_short or n_short == rows.count_blank()) else None


def _has_nulls(frame: pl.DataFrame) -> bool:
    return any(frame.null_count().row(0))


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
