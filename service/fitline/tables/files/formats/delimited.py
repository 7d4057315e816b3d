"""Delimited text: CSV, TSV and their kin."""

import re
from contextlib import suppress
from functools import cache
from itertools import chain, dropwhile

import numpy as np

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.formats.bare_na import without_bare_na
from fitline.tables.files.formats.delimiters import find_delimiter
from fitline.tables.files.formats.mending import RowShape
from fitline.tables.files.formats.name_lines import with_names_aligned
from fitline.tables.files.formats.records import rows_of
from fitline.tables.files.formats.splitting import split_body
from fitline.tables.files.grid import Grid, Reading, tidy_grid
from fitline.tables.files.head import Row, take_head, usual_width
from fitline.tables.files.layout import Layout, find_layout
from fitline.tables.files.options import ReadOptions
from fitline.tables.line_index import LineIndex

_JSON_OR_MARKUP = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{]|<(?:!doctype|html|table|\?xml))', re.I)
_SNIFFED_BYTES = 4096
_END_BYTES = 2**18  # looked at, at either end, for the delimiter and for closing lines
_TAIL_LINES = 200
_END_OF_FILE = b"\x1a"  # as DOS programs mark it
_DOUBLED_RETURN = b"\r\r\n"  # one line end, as Python's csv module may write it on Windows


def read_delimited(
    data: bytes, options: ReadOptions, limits: Limits, charset: str | None, is_echoed: bool
) -> Grid:
    text, encoding = _to_utf8(data, options.encoding, charset)
    text = _without_padding(text)
    _refuse_other_content(text[:_SNIFFED_BYTES])
    text = _with_line_feeds(text.removesuffix(_END_OF_FILE))
    span, gaps = options.line_range, options.missing_texts
    index, top = LineIndex(text), span.start if span else 1
    if span is not None:
        index = index.before(span.stop)
    text = index.text
    from_top = text[index.start_of(top) :]

    @cache
    def head_by(delimiter: str) -> list[Row]:
        return take_head(rows_of(from_top, delimiter, gaps, top), options.header or 0)

    delimiter = options.delimiter or find_delimiter(from_top[:_END_BYTES], head_by, options)
    above: list[Row] = []
    if span and options.header is not False:
        with suppress(UnreadableTableError):  # what `lines` leaves out may be anything
            before = text[: len(text) - len(from_top)]
            above = take_head(rows_of(before, delimiter, gaps), options.header or 0)
    head = with_names_aligned([*above, *head_by(delimiter)], delimiter, options.header)
    layout = find_layout(head, options, is_spaced=delimiter == " ")

    # With no header, blank lines above the data are a margin.
    first_line = max(layout.last_line_above + 1, top)
    if not layout.header:
        margin = re.compile(rb"[\r\n]*").match(text, index.start_of(first_line))
        assert margin is not None
        first_line += margin[0].count(b"\n")
    closing = [] if span else layout.closing_rows(_tail(index, delimiter, gaps))
    shape = _row_shape(layout, delimiter, options)
    closing = [*dropwhile(shape.only_looks_like_a_comment, closing)]
    index = index.before(closing[0].line) if closing else index
    lines = range(first_line, index.n_line_ends + 2)
    body = split_body(index, lines, shape, limits, [] if is_echoed else layout.data)

    skipped = chain((row.line for row in layout.titles + closing), body.comment_lines)
    header_line = layout.header.line if layout.header else None
    reading = Reading("csv", encoding, delimiter, header_line, None, tuple(sorted(skipped)))
    # pandas writes a lone missing cell as "", so that it is not taken for a blank line.
    ends_in_a_cell = text[-_SNIFFED_BYTES:].rstrip(b"\r\n").endswith(b'""')
    columns = (
        without_bare_na(body, text, layout.data, delimiter) if index.has_quotes else body.columns
    )
    return tidy_grid(layout, columns, body.lines, reading, last_row_counts=ends_in_a_cell)


def _to_utf8(data: bytes, encoding: str | None, charset: str | None) -> tuple[bytes, str]:
    """The text without its byte order mark, and the encoding that it was in."""
    if encoding is None and charset in (None, "utf-8") and data.isascii():
        return data, "utf-8"
    if encoding is None:
        from bs4 import UnicodeDammit

        tried = [charset or "utf-8", "utf-8", "cp1252", "latin-1"]  # the last reads any bytes
        decoded = UnicodeDammit(data, user_encodings=tried)
        return str(decoded.unicode_markup).encode(errors="replace"), str(decoded.original_encoding)
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        where = f" at byte {error.start:,}" if isinstance(error, UnicodeDecodeError) else ""
        raise UnreadableTableError(
            f"The file is not valid {encoding}{where}. Correct `encoding`, or save it as UTF-8.",
            "/encoding",
        ) from None


def _without_padding(text: bytes) -> bytes:
    """A logger that loses its power leaves NULs, and before them perhaps half of a number."""
    if not text.endswith(b"\0\0") or b"\0" in (filled := text.rstrip(b"\0")):
        return text
    if not filled.endswith((b"\n", b"\r")):
        raise UnreadableTableError(
            "The file ends in NUL bytes, as after a power cut, and its last line may be cut "
            "short. Delete that line, or end it with a line break."
        )
    return filled


def _with_line_feeds(text: bytes) -> bytes:
    """So that each line, as an editor counts them, ends in one line feed."""
    if b"\r" not in text:
        return text
    if 0 < text.count(_DOUBLED_RETURN, 0, _SNIFFED_BYTES) == text.count(b"\n", 0, _SNIFFED_BYTES):
        text = text.replace(_DOUBLED_RETURN, b"\n")
    characters = np.frombuffer(text, np.uint8)
    followers = characters.take(np.flatnonzero(characters == ord("\r")) + 1, mode="clip")
    if (followers == ord("\n")).all():
        return text
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _tail(index: LineIndex, delimiter: str, gaps: frozenset[str]) -> list[Row]:
    """The last filled rows, or none if they may lie inside a quoted cell."""
    text, n_line_ends = index.text, index.n_line_ends
    count = min(_TAIL_LINES, n_line_ends + 1, text[-_END_BYTES:].count(b"\n") + 2)
    lines = text[index.start_of(n_line_ends + 2 - count) :]
    with suppress(UnreadableTableError):
        if not lines.count(b'"') % 2 or count > n_line_ends:
            rows = rows_of(lines, delimiter, gaps, n_line_ends + 2 - count)
            return [row for row in rows if row.filled]
    return []


def _row_shape(layout: Layout, delimiter: str, options: ReadOptions) -> RowShape:
    has_hashes = 2 * sum(row.cells[0].startswith("# ") for row in layout.data) > len(layout.data)
    rows = [row for row in layout.data if row.n_values] or layout.data
    width = usual_width(rows)
    if header := layout.header:
        # Unless the user vouches for the names, one too many may have shifted the others.
        needed = min(header.extent, width) if type(options.header) is int else header.extent
        return RowShape(delimiter, len(header.cells), needed, has_hashes)
    needed = max(row.extent for row in rows if len(row.cells) == width)
    return RowShape(delimiter, width, needed, has_hashes)


def _refuse_other_content(start: bytes) -> None:
    if start.count(0) > len(start) / 20:
        raise UnreadableTableError(
            "The file is binary, or UTF-16 without a byte order mark. Send delimited text, xlsx, "
            "Parquet or Arrow, or set `encoding` to utf-16-le or utf-16-be."
        )
    if _JSON_OR_MARKUP.match(start):
        raise UnreadableTableError(
            "The file is JSON, HTML or XML. Send delimited text, xlsx, Parquet or Arrow; JSON "
            "goes to the routes without /table."
        )
