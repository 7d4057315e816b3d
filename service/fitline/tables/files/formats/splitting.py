"""Splitting the rows of data into columns of text.

polars does the splitting. It cannot say which line a row is on, and it fills a short row without
a word, so text that is not one full row to a line is first mended.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.limits import Limits
from fitline.solver.arrays import Indices
from fitline.tables.cells.column import Cells
from fitline.tables.cells.spelling import PLAIN_WITH, Mark
from fitline.tables.files.formats.mending import RowShape, mend, plainly_quoted
from fitline.tables.files.formats.regular import NO_DECIMALS, Decimals, RegularRows
from fitline.tables.files.head import Row
from fitline.tables.line_index import LineIndex, holds

_END_BYTES = 2**18
_ROWS_WORTH_PARSING, _TELLING_ROWS = 2000, 50
_NOT_SINGLY_SPACED = [b"\t", b"#", b"% ", b"; ", b"! ", b"//"]
_LIKE_ZLIB = b"x^", b"x\x01"  # polars would unpack such text, with no limit


class SplitRows(NamedTuple):
    columns: list[Cells]
    lines: Sequence[int] | Indices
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
    tidy = _singly_spaced if shape.delimiter == " " else _tightly_quoted
    index = tidy(index, start, shape)
    if rows := _if_regular(index, lines, shape, decimals):
        return SplitRows(list(map(Cells, rows.columns())), lines, [])
    text, kept, comment_lines = mend(index.text[start:], lines.start, shape)
    index, lines = LineIndex(text), range(1, len(kept) + 1)
    has_long_cells = index.n_line_ends + (not text.endswith(b"\n")) > len(kept)
    rows = RegularRows(
        index, lines, shape.delimiter, shape.width, NO_DECIMALS if has_long_cells else decimals
    )
    return SplitRows(list(map(Cells, rows.columns())), kept, comment_lines)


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
    if index.text.find(b'"', start) >= 0:
        return index
    body = np.frombuffer(index.text[start:].replace(b"\t", b" ") + b"\n", np.uint8)
    is_before_a_gap = (body[1:] == ord(" ")) | (body[1:] == ord("\n")) | (body[1:] == ord("\r"))
    kept = body[:-1][(body[:-1] != ord(" ")) | ~is_before_a_gap].tobytes()
    return LineIndex(index.text[:start] + kept.replace(b"\n ", b"\n").removeprefix(b" "))


def _tightly_quoted(index: LineIndex, start: int, shape: RowShape) -> LineIndex:
    """Without the space in 1, "a". Before a closing quote, it would be trimmed anyway."""
    text, loose = index.text, f'{shape.delimiter} "'.encode()
    if text.find(loose, start, start + _END_BYTES) < 0 or loose + b'"' in text:
        return index
    return LineIndex(text[:start] + text[start:].replace(loose, loose.replace(b" ", b"")))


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
    signs = _NOT_SINGLY_SPACED if delimiter == " " else [b"\n# "]  # of runs, or of comments
    if any(holds(text, sign, max(start - 1, 0)) for sign in signs):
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
    return bool(pl.Series([text]).cast(pl.String).str.contains(plainly_quoted(delimiter)).all())
