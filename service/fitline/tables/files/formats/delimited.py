"""Delimited text: CSV, TSV and their kin."""

import re

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.formats.commented_names import split_commented_names
from fitline.tables.files.formats.decoding import to_utf8
from fitline.tables.files.formats.delimiters import split_head, usual_width
from fitline.tables.files.formats.records import records
from fitline.tables.files.formats.splitting import RowShape, split_body
from fitline.tables.files.grid import Grid, Reading, tidy_grid
from fitline.tables.files.layout import Layout, find_layout
from fitline.tables.files.options import ReadOptions

_JSON_OR_MARKUP = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{]|<(?:!doctype|html|table|\?xml))', re.I)
_SNIFFED_BYTES = 4096
_END_OF_FILE = b"\x1a"  # as DOS programs mark it
_DOUBLED_RETURN = b"\r\r\n"  # one line end, as Python's csv module may write it on Windows


def read_delimited(data: bytes, options: ReadOptions, limits: Limits) -> Grid:
    text, encoding = to_utf8(data, options.encoding)
    text = text.removesuffix(_END_OF_FILE)
    _refuse_other_content(text[:_SNIFFED_BYTES])
    if 0 < text.count(_DOUBLED_RETURN, 0, _SNIFFED_BYTES) == text.count(b"\n", 0, _SNIFFED_BYTES):
        text = text.replace(_DOUBLED_RETURN, b"\r\n")

    delimiter, head = split_head(text, options)
    layout = find_layout(split_commented_names(head, delimiter), options.header)
    first_line = _first_line(text, delimiter, layout)
    body = split_body(text, first_line, _row_shape(layout, delimiter), limits)

    reading = Reading(
        "csv",
        encoding=encoding,
        delimiter=delimiter,
        header_line=layout.header.line if layout.header else None,
        skipped_lines=(*(row.line for row in layout.titles), *body.comment_lines),
    )
    columns = [Cells(texts) for texts in body.columns]
    # pandas writes a lone missing cell as "", so that it is not taken for a blank line.
    ends_in_a_cell = text[-_SNIFFED_BYTES:].rstrip(b"\r\n").endswith(b'""')
    return tidy_grid(layout, columns, body.lines, reading, last_row_counts=ends_in_a_cell)


def _first_line(text: bytes, delimiter: str, layout: Layout) -> int:
    """Where the rows start, empty ones included. With no header, blank lines are a margin."""
    above = [layout.header] if layout.header else layout.titles
    last_above = above[-1].line if above else 0
    return next(
        line
        for line, cells in records(text, delimiter)
        if line > last_above and (cells or layout.header)
    )


def _row_shape(layout: Layout, delimiter: str) -> RowShape:
    if layout.header:
        return RowShape(delimiter, len(layout.header.cells), layout.header.extent)
    width = usual_width(layout.data)
    needed = max(row.extent for row in layout.data if len(row.cells) == width)
    return RowShape(delimiter, width, needed)


def _refuse_other_content(start: bytes) -> None:
    if start.count(0) > len(start) / 20:
        raise UnreadableTableError(
            "The file is binary, or UTF-16 without a byte order mark. Send delimited text, xlsx "
            "or Parquet, or set `encoding` to utf-16-le or utf-16-be."
        )
    if _JSON_OR_MARKUP.match(start):
        raise UnreadableTableError(
            "The file is JSON, HTML or XML. Send delimited text, xlsx or Parquet; JSON goes to "
            "the routes without /table."
        )
