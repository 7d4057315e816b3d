"""Splitting text into rows with the csv module, which knows the line that each row is on."""

import csv
import io
import re
from collections.abc import Iterator

from fitline.errors import UnreadableTableError
from fitline.tables.files.head import Row

_LONGEST_LINE = 2**22
_REMARK = re.compile(r"[#%;!]+\s|//")


def rows_of(
    text: bytes, delimiter: str, gaps: frozenset[str] = frozenset(), first_line: int = 1
) -> Iterator[Row]:
    """Each row of UTF-8 text. A delimiter of a space stands for any run of spaces and tabs."""
    source: list[str] = []  # the lines of the row being read
    is_spaced = delimiter == " "

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="\n"):
            if len(line) > _LONGEST_LINE:
                raise UnreadableTableError(
                    f"A line has over {_LONGEST_LINE:,} characters. End each row with a line break."
                )
            source.append(line.replace("\t", " ").strip() + "\n" if is_spaced else line)
            yield source[-1]
        source.append("")  # so that a quote left open on the last line spans two

    line = first_line
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(source) > 1:
                # A stray quote swallows the rows below it. Only a strict reading shows that,
                # and it is too strict for other rows: it refuses a space after a quote.
                list(csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True))
            is_remark = is_spaced and bool(_REMARK.match(source[0]))
            cells = [source[0].strip()] if is_remark else [cell.strip() for cell in cells]
            yield Row(line, cells, gaps, is_remark, source[0].startswith('"'), len(source))
            line += len(source)
            source.clear()
    except csv.Error:
        raise UnreadableTableError(
            f"Line {line} opens a quote that is not closed where its cell ends, or has a cell of "
            f"over {csv.field_size_limit():,} characters. Close the quote, and write a quote "
            'inside a quoted cell as "".'
        ) from None
