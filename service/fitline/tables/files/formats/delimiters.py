"""Which character separates the cells of a text file."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from fitline.errors import UnreadableTableError, excerpt
from fitline.tables.cells.spelling import is_number, kind_of
from fitline.tables.files.formats.records import rows_of
from fitline.tables.files.head import Row, core, usual_width
from fitline.tables.files.options import ReadOptions

_MOST_ROWS = 200
_CANDIDATES = "\t;|,"  # a tie goes to the character that is rarer inside cells


def find_delimiter(start: bytes, head_by: Callable[[str], list[Row]], options: ReadOptions) -> str:
    """`start` is how the table begins, and `head_by` splits its first rows by a delimiter."""
    merits: dict[str, tuple[int, int]] = {}
    heads: dict[str, list[Row]] = {}
    for delimiter in _CANDIDATES + " ":
        if delimiter == " " and any(in_values for in_values, _ in merits.values()):
            break
        try:
            head = head_by(delimiter) if delimiter.encode() in start else []
        except UnreadableTableError:
            # Quotes make sense only with the right delimiter, but one may have been left open.
            head = _above_the_fault(start, delimiter)
        if head and _splits_into_columns(head, delimiter, options):
            merits[delimiter], heads[delimiter] = _merit(head), head
    if " " in merits and len(merits) > 1 and not _has_only_numbers_spaced(heads[" "]):
        del merits[" "]
    return max(merits, key=merits.__getitem__) if merits else _of_one_column(start, options)


def _above_the_fault(start: bytes, delimiter: str) -> list[Row]:
    """The rows that can be read, if there are enough to tell by."""
    rows: list[Row] = []
    with suppress(UnreadableTableError, UnicodeError):
        rows.extend(islice(rows_of(start, delimiter), _MOST_ROWS))
    filled = [row for row in rows if row.filled]
    return filled if sum(row.n_values > 1 for row in filled) > 2 else []


def _merit(head: list[Row]) -> tuple[int, int]:
    """The right delimiter leaves values whole, and gives rows one length."""
    width = usual_width(core(head))
    rows = [row for row in head if len(row.cells) == width and not row.is_comment]
    in_values = sum(
        len(cell)
        for row in rows
        for cell, kind in zip(row.cells, row.kinds, strict=True)
        if kind != "text"
    )
    return in_values if any(row.n_values for row in core(head)) else 0, len(rows)


def _has_only_numbers_spaced(head: list[Row]) -> bool:
    """Tell "1.5  20<tab>red" from "Room 20,red"."""
    return all(2 * row.n_values > len(row.cells) for row in core(head))


def _splits_into_columns(head: list[Row], delimiter: str, options: ReadOptions) -> bool:
    rows = core(head)
    width = usual_width(rows)
    body = [row for row in head if row.line >= rows[0].line and not row.is_comment]
    if width == 1 or sum(len(row.cells) == 1 and row.n_values for row in body or head) > len(rows):
        return False
    if delimiter not in ", ":
        return True
    lines = [delimiter.join(row.cells) for row in head if len(row.cells) == width and row.n_values]
    first = next((row for row in head if not row.is_comment), head[0])
    has_names = any(len(row.cells) == width and not row.n_values for row in head)
    has_lone_name = len(first.cells) == 1 and options.header is not False
    if not lines or (delimiter == " " and not all(row.n_values for row in rows)):
        return delimiter == ","  # spaces stand between words

    # Commas and spaces also stand inside the numbers and dates of a lone column.
    if all(kind_of(line) in ("time", "duration") for line in lines):
        return not has_lone_name and (delimiter == "," or has_names)
    if delimiter == " " and any("text" in row.kinds for row in rows):
        return has_names or first.starts_quoted or all(row.n_values > 1 for row in rows)
    if not all(map(is_number, lines)):
        return True
    if delimiter == "," and any(len(row.cells) > 1 and "text" in row.kinds for row in head):
        return True
    if delimiter == "," and options.decimal == ",":
        return False
    if has_lone_name or delimiter == " ":
        word = "comma" if delimiter == "," else "space"
        raise UnreadableTableError(
            f"Line {rows[-1].line}, {excerpt(lines[-1])}, could be one number or several. Set "
            f"`delimiter` to {word} for several columns, or to semicolon for one column."
        )
    return True


def _of_one_column(start: bytes, options: ReadOptions) -> str:
    """One that leaves the cells whole, unless the first line shows that rows are cut short."""
    first_line = re.split(rb"[\r\n]", start.lstrip(), maxsplit=1)[0].decode(errors="ignore")
    for delimiter in _CANDIDATES:
        if delimiter in first_line and kind_of(first_line) == "text":
            return delimiter
    has_bare_commas = b"," in start and b'"' not in start
    return ";" if has_bare_commas or options.decimal == "," else ","
