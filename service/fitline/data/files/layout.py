"""Where the table starts: which of the first rows are titles, the header and data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fitline.data.files.cells.spelling import CellKind, kind_of
from fitline.errors import UnreadableTableError, excerpt

MAX_COLUMNS = 16_384  # as many as a spreadsheet has
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000
_FEWEST_HEAD_ROWS = 20
_VALUES = ("number", "time")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # trimmed

    @cached_property
    def kinds(self) -> list[CellKind]:
        return [kind_of(cell) for cell in self.cells]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """How many cells there are up to the last filled one."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        lone = self.filled == 1 and first.startswith("#") and kind_of(first) == "text"
        return lone or first.startswith("# ")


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


def take_head(rows: Iterable[Row], header: bool | int | None) -> list[Row]:
    """Enough of the first filled rows to tell titles from data."""
    head = []
    n_rows = n_cells = 0
    for row in rows:
        check_width(len(row.cells))
        if not row.filled:
            continue
        head.append(row)
        if row.line >= (header or 0) and not row.is_comment:
            n_rows += 1
            n_cells += len(row.cells)
        if n_rows >= (_HEAD_ROWS if n_cells < _HEAD_CELLS else _FEWEST_HEAD_ROWS):
            break
    return head


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise UnreadableTableError(
            f"A row has {n_columns:,} cells, and a table may have {MAX_COLUMNS:,} columns. "
            "Put each observation in a row of its own."
        )


def lower_half(head: Sequence[Row]) -> list[Row]:
    """The rows least likely to be titles."""
    rows = [row for row in head if not row.is_comment] or list(head)
    return rows[len(rows) // 2 :]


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
        self.extent = max(row.extent for row in rows)
        self.width = len({index for index, kind in tally if kind != "empty"})
        self.value_columns = {
            index
            for index in range(self.extent)
            if tally[index, "number"] + tally[index, "time"] >= max(tally[index, "text"], 1)
        }

    def count(self, row: Row) -> tuple[int, int]:
        """How many values and how many texts a row has in the columns of values."""
        kinds = [kind for index, kind in enumerate(row.kinds) if index in self.value_columns]
        return sum(kind in _VALUES for kind in kinds), kinds.count("text")

    def is_data(self, row: Row) -> bool:
        values, texts = self.count(row)
        well_filled = values == len(self.value_columns) or 2 * row.filled > self.width
        return values > 0 and not texts and well_filled and not _is_note(row)

    def is_title(self, row: Row) -> bool:
        return _is_note(row) or (row.filled == 1 < self.width and "text" in row.kinds)

    def could_name(self, row: Row) -> bool:
        values, texts = self.count(row)
        if self.value_columns and texts <= values:
            return False
        if _is_note(row):  # NumPy writes its header as a comment
            return row.filled == self.width and not values
        return row.filled > 1 or self.width == 1 or (self.width == 2 and not row.cells[0])


def _is_note(row: Row) -> bool:
    return row.is_comment or row.cells[0].endswith(":")


def _likeliest_header(rows: Sequence[Row], shape: _Shape) -> Row | None:
    def merit(row: Row) -> tuple[bool, bool, int]:
        # Names may run past the data, over columns that are still empty.
        return row.filled >= shape.width, not _is_note(row), min(row.filled, shape.width)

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
    while finalists and finalists[-1].line == chosen.line - 1 and not _is_note(chosen):
        if len(finalists[-1].cells) != len(chosen.cells):
            break
        chosen = finalists.pop()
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
