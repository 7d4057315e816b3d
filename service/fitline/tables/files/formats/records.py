"""Splitting text into rows with the csv module, which knows the line that each row is on."""

import csv
import io
from collections.abc import Iterator

from fitline.errors import UnreadableTableError

_LONGEST_LINE = 2**22


def records(text: bytes, delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row of UTF-8 text, with the line that it starts on."""
    source: list[str] = []  # the lines of the row being read

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""):
            if len(line) > _LONGEST_LINE:
                raise UnreadableTableError(
                    f"A line has over {_LONGEST_LINE:,} characters. End each row with a line break."
                )
            source.append(line)
            yield line
        source.append("")  # so that a quote left open on the last line spans two

    line = first_line
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(source) > 1:
                # A stray quote swallows the rows below it. Only a strict reading shows that,
                # and it is too strict for other rows: it refuses a space after a quote.
                list(csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True))
            is_comment = delimiter == " " and cells[:1] == ["#"]  # its words are not cells
            yield line, [" ".join(cells)] if is_comment else cells
            line += len(source)
            source.clear()
    except csv.Error:
        raise UnreadableTableError(
            f"Line {line} opens a quote that is not closed where its cell ends, or has a cell of "
            f"over {csv.field_size_limit():,} characters. Close the quote, and write a quote "
            'inside a quoted cell as "".'
        ) from None
