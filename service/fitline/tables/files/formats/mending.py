"""Text that is not one full row to a line, written out again as text that polars can split.

Only its odd lines go through the csv module: comments, short rows, and loose or open quotes.
"""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.errors import UnreadableTableError, excerpt
from fitline.solver.arrays import Indices, Mask
from fitline.tables.cells.spelling import VALUE_KINDS
from fitline.tables.files.formats.records import REMARK, Records
from fitline.tables.files.head import Row


class RowShape(NamedTuple):
    delimiter: str
    width: int  # cells in a row
    needed: int  # the same, without trailing separators
    has_hashes: bool  # most rows start with "# ", which is then no sign of a comment

    def only_looks_like_a_comment(self, row: Row) -> bool:
        if len(row.cells) != self.width or not row.cells[0].startswith("# "):
            return False
        return bool(row.n_values) and (self.has_hashes or row.starts_quoted)


class Mended(NamedTuple):
    text: bytes
    lines: Indices  # that its rows came from
    comment_lines: list[int]  # left out, as rules are too


def plainly_quoted(delimiter: str) -> str:
    """The pattern of text in which each quote wraps a whole cell on one line, or is doubled."""
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
    return f"^(?:{cell}[{ends}])*{cell}$"


def mend(text: bytes, first_line: int, shape: RowShape) -> Mended:
    starts, is_odd = _survey(text, shape)
    records, output, whole = Records(text, shape.delimiter), io.BytesIO(), memoryview(text)
    rewritten = io.TextIOWrapper(output, "utf-8", newline="", write_through=True)
    writer = csv.writer(rewritten, delimiter=shape.delimiter, quoting=csv.QUOTE_ALL)
    has_row, comment_lines, n_empty, done = np.ones(len(is_odd), bool), [], 0, 0
    for at in np.flatnonzero(is_odd).tolist():
        if at < done:  # inside a quoted cell
            continue
        if at > done:
            output.write(whole[starts[done] : records.file.seek(starts[at])])
        row = records.read(first_line + at)
        assert row is not None
        cells, done = row.cells, at + row.n_lines
        if row.n_lines > 1:
            has_row[at + 1 : done] = False
            ends = (text[starts[line] : starts[line + 1]] for line in (at, done - 1))
            _refuse_swallowed_rows(row, ends, shape)
        if _is_comment(row, shape):
            has_row[at] = False
            comment_lines.append(row.line)
            continue
        if len(cells) != shape.width:
            if row.filled and not row.extent <= shape.needed <= len(cells):
                raise _ragged(row, int(has_row[:at].sum()) - n_empty, shape)
            n_empty += not row.filled
            cells = (cells + [""] * shape.width)[: shape.width]
        writer.writerow(cells)
    output.write(whole[starts[done] :])
    return Mended(output.getvalue(), np.flatnonzero(has_row) + first_line, comment_lines)


def _survey(text: bytes, shape: RowShape) -> tuple[Indices, Mask]:
    """Where each line starts, and where the last ends. Also which of them are odd."""
    lines = pl.Series([text]).cast(pl.String).str.split("\n").explode()
    lines = lines if lines[-1] else lines.head(-1)
    line, delimiter = pl.first(), shape.delimiter
    is_odd = line.str.contains(r'^(?:[\s"]*# |\r?$)')
    if delimiter == " ":
        is_odd |= line.str.contains(rf"^(?:{REMARK.pattern})|^\s|  |[^\S \r]| \r?$")
    if b'"' in text:
        is_odd |= ~line.str.contains(plainly_quoted(delimiter))
        line = line.str.replace_all('"[^"]*"', "")
    is_odd |= line.str.count_matches(delimiter, literal=True) != shape.width - 1
    found = lines.to_frame().lazy().select(is_odd).collect(engine="streaming").to_series()
    odd = found.to_numpy(writable=True)
    odd[:1] = True  # polars makes something of a start like a packed file's
    return np.append(0, np.cumsum(lines.str.len_bytes().to_numpy() + 1, dtype=np.intp)), odd


def _is_comment(row: Row, shape: RowShape) -> bool:
    if len(row.cells) == shape.width:
        return row.cells[0].startswith("# ") and not shape.only_looks_like_a_comment(row)
    return bool(row.filled) and (row.is_comment or row.is_rule)


def _refuse_swallowed_rows(row: Row, ends: Iterable[bytes], shape: RowShape) -> None:
    """Two stray quotes make one cell of all between. Its first and last lines are then rows."""
    for line in ends:
        cells = line.decode().split(shape.delimiter.strip(" ") or None)
        if len(cells) != shape.width or not row.n_values:
            return
        pairs = zip(row.kinds, Row(0, [*map(str.strip, cells)]).kinds, strict=False)
        if any(kind in VALUE_KINDS and kind != own for kind, own in pairs):
            return
    raise UnreadableTableError(
        f"A quote on line {row.line} and one on line {row.line + row.n_lines - 1} make one cell of "
        "what looks like several rows. Delete them, or put quotes around each of those cells and "
        'write a quote inside it as "". If it is one cell, put it on one line.'
    )


def _ragged(row: Row, index: int, shape: RowShape) -> UnreadableTableError:
    count = len(row.cells)
    remedy = (
        f"Put quotes around any cell that contains {shape.delimiter!r}, and name every column."
        if count > shape.width
        else "Add the missing cells, empty if need be, or delete the line if it is a note. If the "
        "rows leave out the last columns, set `header` to the line of the names."
    )
    return UnreadableTableError(
        f"Line {row.line}, {excerpt(shape.delimiter.join(row.cells))}, has {count:,} "
        f"cell{'s' * (count != 1)} where the table has {shape.width:,}. {remedy} If the table "
        "lies elsewhere or is split wrongly, set `lines`, `header` or `delimiter`.",
        f"/{index}",
    )
