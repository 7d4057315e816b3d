"""Which character separates the cells of a text file."""

import re
from collections import Counter
from collections.abc import Sequence

from fitline.errors import UnreadableTableError, excerpt
from fitline.tables.files.cells.spelling import is_number, kind_of
from fitline.tables.files.formats.records import records
from fitline.tables.files.head import Row, lower_half, take_head
from fitline.tables.files.options import ReadOptions

_CANDIDATES = "\t;|,"  # a tie goes to the character that is rarer inside cells


def split_head(text: bytes, options: ReadOptions) -> tuple[str, list[Row]]:
    """The delimiter, and the first rows as it splits them."""
    if options.delimiter:
        return options.delimiter, _head(text, options.delimiter, options)

    heads: dict[str, list[Row]] = {}
    for delimiter in _CANDIDATES + " ":
        if delimiter == " " and heads:
            break
        try:
            head = _head(text, delimiter, options) if delimiter.encode() in text[: 2**18] else []
        except UnreadableTableError:
            continue  # quotes make sense only with the right delimiter
        if head and _splits_into_columns(head, delimiter, options):
            heads[delimiter] = head
    if heads:
        return max(heads.items(), key=lambda item: _merit(item[1]))

    delimiter = _delimiter_of_one_column(text, options)
    return delimiter, _head(text, delimiter, options)


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _head(text: bytes, delimiter: str, options: ReadOptions) -> list[Row]:
    rows = (Row(line, [cell.strip() for cell in cells]) for line, cells in records(text, delimiter))
    return take_head(rows, options.header)


def _merit(head: list[Row]) -> tuple[int, int]:
    """The right delimiter leaves numbers and dates whole, and gives rows one length."""
    rows = lower_half(head)
    in_values = sum(
        len(cell)
        for row in rows
        for cell, kind in zip(row.cells, row.kinds, strict=True)
        if kind != "text"
    )
    width = usual_width(rows)
    return in_values, sum(len(row.cells) == width for row in head)


def _splits_into_columns(head: list[Row], delimiter: str, options: ReadOptions) -> bool:
    rows = lower_half(head)
    if usual_width(rows) == 1:
        return False
    if delimiter not in ", ":
        return True
    lines = [delimiter.join(row.cells) for row in rows]
    if delimiter == " " and any("text" in row.kinds for row in rows):
        return False  # words, or a date and its time

    # Commas and spaces also stand inside the numbers and dates of a lone column.
    first = next((row for row in head if not row.is_comment), head[0])
    has_lone_name = len(first.cells) == 1 and options.header is not False
    if has_lone_name and all(kind_of(line) == "time" for line in lines):
        return False
    if not all(map(is_number, lines)):
        return True
    if delimiter == "," and any(len(row.cells) > 1 and "text" in row.kinds for row in head):
        return True
    if delimiter == "," and options.decimal == ",":
        return False
    if has_lone_name or delimiter == " ":
        word = "comma" if delimiter == "," else "space"
        raise UnreadableTableError(
            f"Line {rows[0].line}, {excerpt(lines[0])}, could be one number or several. Set "
            f"`delimiter` to {word} for several columns, or to semicolon for one column."
        )
    return True


def _delimiter_of_one_column(text: bytes, options: ReadOptions) -> str:
    """One that leaves the cells whole, unless the first line shows that rows are cut short."""
    first_line = re.split(rb"[\r\n]", text[: 2**16].lstrip(), maxsplit=1)[0].decode(errors="ignore")
    for delimiter in _CANDIDATES:
        if delimiter in first_line and kind_of(first_line) == "text":
            return delimiter
    has_bare_commas = b"," in text[: 2**16] and b'"' not in text[: 2**16]
    return ";" if has_bare_commas or options.decimal == "," else ","
