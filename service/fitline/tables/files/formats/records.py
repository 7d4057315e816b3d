"""Splitting text into rows with the csv module, which knows the line that each row is on."""

import csv
import io
import re
from collections.abc import Iterator

from fitline.errors import UnreadableTableError
from fitline.tables.files.head import Row

_LONGEST_LINE = 2**22
REMARK = re.compile(r"[#%;!]+\s|//")


class Records:
    """Of UTF-8 text. A delimiter of a space stands for any run of spaces and tabs."""

    def __init__(self, text: bytes, delimiter: str, gaps: frozenset[str] = frozenset()):
        self.file, self._delimiter, self._gaps = io.BytesIO(text), delimiter, gaps
        self._source: list[str] = []  # the lines of the row being read
        lines = _lines(self.file, delimiter == " ", self._source)
        self._reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    def read(self, line: int) -> Row | None:
        """The row that starts where `file` stands, which is on this line."""
        source = self._source
        source.clear()
        try:
            if (cells := next(self._reader, None)) is None:
                return None
            if len(source) > 1:
                # A stray quote swallows the rows below it. Only a strict reading shows that,
                # and it is too strict for other rows: it refuses a space after a quote.
                list(csv.reader(source, self._reader.dialect, strict=True))
        except csv.Error:
            raise UnreadableTableError(
                f"Line {line} opens a quote that is not closed where its cell ends, or has a cell "
                f"of over {csv.field_size_limit():,} characters. Close the quote, and write a "
                'quote inside a quoted cell as "".'
            ) from None
        if len(source) == 1 and '"' in source[0]:
            cells = _with_own_quotes(cells, source[0], self._delimiter)
        is_remark = self._delimiter == " " and bool(REMARK.match(source[0]))
        cells = [source[0].strip()] if is_remark else [*map(str.strip, cells)]
        return Row(line, cells, self._gaps, is_remark, source[0].startswith('"'), len(source))


def rows_of(
    text: bytes, delimiter: str, gaps: frozenset[str] = frozenset(), first_line: int = 1
) -> Iterator[Row]:
    records, line = Records(text, delimiter, gaps), first_line
    while row := records.read(line):
        yield row
        line += row.n_lines


def _with_own_quotes(cells: list[str], line: str, delimiter: str) -> list[str]:
    """Quotes that do not wrap their cell, as in "Big" box, are part of its text."""
    sign = re.escape(delimiter)
    written = re.findall(rf' *("(?:[^"]|"")*+")?([^{sign}]*){sign}?', line)
    return [
        quoted + rest if quoted and rest.strip() else cell
        for cell, (quoted, rest) in zip(cells, written, strict=False)
    ]


def _lines(file: io.BytesIO, is_spaced: bool, source: list[str]) -> Iterator[str]:
    for line in map(bytes.decode, file):
        if len(line) > _LONGEST_LINE:
            raise UnreadableTableError(
                f"A line has over {_LONGEST_LINE:,} characters. End each row with a line break."
            )
        source.append(line.replace("\t", " ").strip() + "\n" if is_spaced else line)
        yield source[-1]
        if source and source[0].startswith("# "):  # a quote that a comment opens ends with it
            yield '"'
    source.append("")  # so that a quote left open on the last line spans two
