"""Where the table starts: which of the first rows are titles, the header and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fitline.errors import UnreadableTableError, excerpt
from fitline.tables.files.cells.spelling import CellKind
from fitline.tables.files.head import Row, lower_half

# In a table of two columns, only its words tell "Exported by,Ann" from a header.
_ABOUT_THE_EXPORT = re.compile(
    r"(?:export(?:ed)?|generated|created|printed|downloaded|report|source|author)(?: .*)?", re.I
)
_NAME_OF_A_FIGURE = re.compile(r"date|rows|records|version", re.I)


@dataclass(frozen=True)
class Layout:
    titles: list[Row]
    header: Row | None
    data: list[Row]  # the first rows only

    @property
    def names(self) -> list[str] | None:
        if self.header is None:
            return None
        first, *others = self.header.cells
        is_commented_out = self.header.is_comment and not first.startswith("# of ")
        return [first[1:].strip() if is_commented_out else first, *others]

    def rowlike_titles(self, width: int) -> list[int]:
        """The lines above the header that could have been part of a table of this width."""
        lines: list[int] = []
        for row in self.titles if self.header else ():
            is_full = row.filled >= width and (width > 1 or row.has_values)
            # Below a full line, one with numbers may be a row with gaps.
            if not row.is_comment and (is_full or (lines and row.has_values)):
                lines.append(row.line)
        return lines


def find_layout(head: list[Row], header: bool | int | None) -> Layout:
    if not head:
        raise UnreadableTableError("The file is empty. Send a table with at least one row.")
    if header is not None and not isinstance(header, bool):
        return _around(head, _row_on_line(head, header))

    shape = _Shape(lower_half(head))
    above = head[: next((i for i, row in enumerate(head) if shape.is_data(row)), len(head))]
    if header is not False and (names := _likeliest_header(above, shape)):
        return _around(head, names)

    start = next((i for i, row in enumerate(above) if not shape.is_title(row)), len(above))
    if start == len(head):
        start = 0
    if header:
        return _around(head, head[start])
    if header is None:
        _refuse_doubtful_first_row(head[start:], shape)
    return Layout(head[:start], None, head[start:])


class _Shape:
    """What the rows of data look like."""

    def __init__(self, rows: Sequence[Row]):
        tally = Counter((index, kind) for row in rows for index, kind in enumerate(row.kinds))
        filled_columns = {index for index, kind in tally if kind != "empty"}
        self.width = len(filled_columns)
        self.spacing = min((b.line - a.line for a, b in pairwise(rows)), default=1)
        self.value_columns: dict[int, CellKind] = {
            index: "number" if tally[index, "number"] >= tally[index, "time"] else "time"
            for index in filled_columns
            if tally[index, "number"] + tally[index, "time"] >= max(tally[index, "text"], 1)
        }

    def count(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers and times, how many of a row's cells fit and do not fit."""
        fits = [
            kind == self.value_columns[index]
            for index, kind in enumerate(row.kinds)
            if index in self.value_columns and kind not in ("empty", "gap")
        ]
        return sum(fits), len(fits) - sum(fits)

    def is_data(self, row: Row) -> bool:
        fits, misfits = self.count(row)
        well_filled = fits == len(self.value_columns) or 2 * row.filled > self.width
        return fits > 0 and not misfits and well_filled and not (_is_note(row) or _is_detail(row))

    def is_title(self, row: Row) -> bool:
        if _is_note(row) or _is_detail(row):
            return row.is_comment or self.count(row)[1] > 0
        return row.filled == 1 < self.width and "text" in row.kinds

    def could_name(self, row: Row) -> bool:
        fits, misfits = self.count(row)
        if self.value_columns and misfits <= fits:
            return False
        if _is_note(row) or _is_detail(row):  # NumPy writes its header as a comment
            return row.filled >= self.width and not row.has_values
        return row.filled > 1 or self.width == 1 or (self.width == 2 and not row.cells[0])


def _is_note(row: Row) -> bool:
    return row.is_comment or row.cells[0].endswith(":")


def _is_detail(row: Row) -> bool:
    label = row.cells[0]
    is_figure = _NAME_OF_A_FIGURE.fullmatch(label) and row.has_values
    return row.filled == 2 and bool(is_figure or _ABOUT_THE_EXPORT.fullmatch(label))


def _likeliest_header(rows: Sequence[Row], shape: _Shape) -> Row | None:
    def merit(row: Row) -> tuple[int, ...]:
        # Names may run past the data, over columns that are still empty.
        reach = min(row.filled + (not row.cells[0]), shape.width)
        return reach, not row.is_comment, not _is_note(row), not _is_detail(row), not row.has_values

    candidates = [row for row in rows if shape.could_name(row)]
    if not candidates:
        return None
    best = max(map(merit, candidates))
    finalists = [row for row in candidates if merit(row) == best]
    if not shape.value_columns:
        return finalists[0]
    # Export details end at an empty line or a line of another shape. Of rows that touch, the
    # first holds the names; the next is a row of units, refused when its column is read.
    chosen = finalists.pop()
    for row in reversed(finalists):
        touches = chosen.line - row.line <= shape.spacing
        if not touches or len(row.cells) != len(chosen.cells) or chosen.is_comment:
            break
        chosen = row
    return chosen


def _around(head: list[Row], header: Row) -> Layout:
    position = head.index(header)
    if header is head[-1]:
        raise UnreadableTableError(
            f"There are no rows below the column names on line {header.line}. Add the data, or "
            "set `header` to false if that line is data."
        )
    return Layout(head[:position], header, head[position + 1 :])


def _row_on_line(head: list[Row], line: int) -> Row:
    for row in head:
        if row.line == line:
            return row
    raise UnreadableTableError(
        f"No row starts on line {line}. Set `header` to the line of the column names.", "/header"
    )


def _refuse_doubtful_first_row(rows: list[Row], shape: _Shape) -> None:
    first = rows[0]
    if shape.count(first)[1] or _is_numbered_header(first, rows[1:]):
        raise UnreadableTableError(
            f"Line {first.line}, {excerpt(', '.join(first.cells))}, could be column names or "
            "data. Set `header` to true or false, or to the line of the names.",
            "/0",
        )


def _is_numbered_header(row: Row, below: list[Row]) -> bool:
    """Whether columns seem to be called 2021, 2022, 2023 or, as by pandas, 0, 1, 2."""
    run = _counting_run(row)
    if not below or any(_counting_run(other) for other in below):
        return False
    if len(run) >= 2 and 1900 <= run[0] <= 2100:
        return True
    return len(run) >= 3 and run[0] == 0 and not any(cell.isdigit() for cell in below[0].cells[1:])


def _counting_run(row: Row) -> list[int]:
    cells = [cell for cell, kind in zip(row.cells, row.kinds, strict=True) if kind == "number"]
    if not cells or not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return []
    numbers = [int(cell) for cell in cells]
    return numbers if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else []
