"""Where the table starts and ends: which rows are titles, the header, data and closing lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NoReturn

from fitline.errors import UnreadableTableError, excerpt
from fitline.tables.cells.spelling import are_plain
from fitline.tables.files.head import Row, core
from fitline.tables.files.options import ReadOptions
from fitline.tables.files.shape import Shape, is_detail, is_note

EMPTY_FILE = "The file is empty. Send a table with at least one row."
_YEARS = range(1900, 2101)
_COUNTED = 4  # rows
_FAR = 3  # times the range of a column


class NoRowsError(UnreadableTableError):
    """There is nothing where the names or the data should be."""


@dataclass(frozen=True)
class Layout:
    shape: Shape
    titles: list[Row]  # with the rules and the units below the header
    header: Row | None
    data: list[Row]  # the first rows only

    @property
    def names(self) -> list[str] | None:
        if self.header is None:
            return None
        first, *others = self.header.cells
        for upper in self.titles:
            if _are_two_tiers(upper, self.header) and not (upper.n_values or self._is_numbered):
                first, *others = (
                    a or b for a, b in zip(self.header.cells, upper.cells, strict=True)
                )
        is_commented_out = self.header.is_comment and not first.startswith("# of ")
        return [first.lstrip("# ") if is_commented_out else first, *others]

    @property
    def _is_numbered(self) -> bool:
        """By pandas or R, whose header has a gap for that reason alone."""
        assert self.header
        firsts = [row.cells[0] for row in self.data[:_COUNTED]]
        counts = ([*map(str, range(start, start + len(firsts)))] for start in (0, 1))
        return all(self.header.cells[1:]) and firsts in counts

    @property
    def last_line_above(self) -> int:
        return max((r.line + r.n_lines - 1 for r in (*self.titles, self.header) if r), default=0)

    def rowlike_titles(self, width: int) -> list[int]:
        """The lines above the header that could have been part of a table of this width."""
        lines: list[int] = []
        for row in self.titles if self.header else ():
            is_full = row.filled >= width and (width > 1 or row.n_values)
            is_aside = (
                row.is_comment or row.is_rule or (self.header and row.line > self.header.line)
            )
            # Below a full line, one with numbers may be a row with gaps.
            if not is_aside and (is_full or (lines and row.n_values)):
                lines.append(row.line)
        return lines

    def closing_rows(self, tail: Sequence[Row]) -> list[Row]:
        """Of the last filled rows of the file, those that follow the table."""
        tail = [row for row in tail if row.line >= self.data[0].line]
        start = len(tail)
        for at in range(len(tail) - 1, 0, -1):
            if not self.shape.is_closing(tail[at], is_set_apart=True):
                break
            is_set_apart = tail[at].line - tail[at - 1].line > self.shape.spacing
            if is_set_apart or (start == at + 1 and self.shape.is_closing(tail[at], False)):
                start = at
        return tail[start:]


def find_layout(head: list[Row], options: ReadOptions, is_spaced: bool = False) -> Layout:
    header, span = options.header, options.line_range
    rows = [row for row in head if span is None or row.line in span]
    if not rows:
        raise NoRowsError(f"There is no row on lines {options.lines}." if span else EMPTY_FILE)
    if header is not None and not isinstance(header, bool):
        names = _row_on_line(head, header)
        below = [row for row in rows if row.line > header]
        return _around(rows, names, Shape(core(below or [names]), is_spaced), span is None)

    shape = Shape(core(rows), is_spaced)
    if span is not None:
        return _within_span(head, rows, shape, header)
    above = list(takewhile(lambda row: not shape.is_data(row), rows))
    if header is not False and (found := _likeliest_header(above, shape)):
        return _around(rows, found, shape)
    data = rows[len(above) :]
    if header is not False and data and _is_numbered_header(data[0], data[1:]):
        if not header and not _names_years(data[0], data[1:]):
            _refuse_doubtful(data[0])
        return _around(rows, data[0], shape)

    start = next((i for i, row in enumerate(above) if not shape.is_title(row)), len(above))
    start = 0 if start == len(rows) else start
    if header:
        return _around(rows, rows[start], shape)
    if header is None and shape.count(rows[start])[1]:
        _refuse_doubtful(rows[start])
    return Layout(shape, rows[:start], None, rows[start:])


def _within_span(head: list[Row], rows: list[Row], shape: Shape, header: bool | None) -> Layout:
    """The names are on the first of the lines, or else above them, and as many as the columns."""
    above = [row for row in head if row.line < rows[0].line and len(row.cells) == shape.n_cells]
    names = None
    if header is not False:
        names = next((row for row in (rows[0], *above) if _names_years(row, rows[1:])), None)
        names = names or _likeliest_header(rows[:1], shape) or _likeliest_header(above, shape)
    if names := names or (rows[0] if header else None):
        return _around(rows, names, shape, guesses=False)
    return Layout(shape, [], None, rows)


def _likeliest_header(rows: Sequence[Row], shape: Shape) -> Row | None:
    def merit(row: Row) -> tuple[int, ...]:
        # Names may run past the data, over columns that are still empty.
        reach = min(row.filled + (not row.cells[0]), shape.width)
        return reach, not row.is_comment, not is_note(row), not is_detail(row), not row.n_values

    candidates = [row for row in rows if shape.could_name(row)]
    if not candidates:
        return None
    best = max(map(merit, candidates))
    finalists = [row for row in candidates if merit(row) == best]
    if not shape.value_columns:
        return finalists[0]
    # Export details end at an empty line or a line of another shape. Of rows that touch, the
    # first holds the names, and the next their units.
    chosen = finalists.pop()
    for row in reversed(finalists):
        touches = chosen.line - row.line <= shape.spacing
        if not touches or len(row.cells) != len(chosen.cells) or chosen.is_comment:
            break
        chosen = row
    return chosen


def _around(rows: list[Row], header: Row, shape: Shape, guesses: bool = True) -> Layout:
    below = [row for row in rows if row.line > header.line]
    if guesses and below[1:] and _are_two_tiers(header, lower := below[0]):
        is_text = not lower.n_values and shape.count(lower)[1] and not shape.is_units(lower)
        header = below.pop(0) if is_text or _is_numbered_header(lower, below[1:]) else header
    trim = list(takewhile(lambda row: guesses and (row.is_rule or shape.is_units(row)), below))
    if len(trim) == len(below):
        raise NoRowsError(
            f"There are no rows below the column names on line {header.line}. Add the data, or "
            "set `header` to false if that line is data."
        )
    titles = [row for row in rows if row.line < header.line]
    return Layout(shape, titles + trim, header, below[len(trim) :])


def _are_two_tiers(upper: Row, lower: Row) -> bool:
    """Of names, as merged cells leave them: each row has gaps that the other fills."""
    if lower.line != upper.line + upper.n_lines or len(upper.cells) != len(lower.cells):
        return False
    pairs = {(bool(a), bool(b)) for a, b in zip(upper.cells, lower.cells, strict=True)}
    return pairs >= {(True, False), (False, True), (True, True)} and not upper.is_comment


def _row_on_line(head: list[Row], line: int) -> Row:
    for row in head:
        if row.line == line:
            return row
    raise NoRowsError(
        f"No row starts on line {line}. Set `header` to the line of the column names.", "/header"
    )


def _refuse_doubtful(row: Row) -> NoReturn:
    raise UnreadableTableError(
        f"Line {row.line}, {excerpt(', '.join(row.cells))}, could be column names or "
        "data. Set `header` to true or false, or `lines` to the lines of the data.",
        "/0",
    )


def _is_numbered_header(row: Row, below: list[Row]) -> bool:
    """Whether columns seem to be called 2021, 2022 or 400, 450 or, as by pandas, 0, 1, 2."""
    run, others = _counting_run(row), map(_counting_run, below)
    if below and len(run) > 1 and run[0] in _YEARS:
        return not any(len(other) > 1 and other[0] in _YEARS for other in others)
    columns = _beside_those_below(row, below)
    are_apart = [_is_apart(*column) for column in columns]
    if len(columns) > 1 and all(are_apart):
        return True
    if not below or len(run) < 2 or run[0] or any(others):
        return False
    has_whole_numbers = any(cell.isdigit() for cell in below[0].cells[1:])
    # A table of a function may well start at 0, 1.
    goes_on = not columns or columns[0][1] == sorted(columns[0][1])
    is_odd = len(run) > 2 or not row.cells[0] or not goes_on
    return any(are_apart) or (is_odd and not has_whole_numbers)


def _beside_those_below(row: Row, below: list[Row]) -> list[tuple[float, list[float]]]:
    """If a row's numbers all differ: each, with the plain numbers below it."""
    places = [at for at, kind in enumerate(row.kinds) if kind == "number"]
    rows = [other.cells for other in (row, *below) if len(other.cells) == len(row.cells)]
    texts = [[cells[at].replace(",", ".") for cells in rows if cells[at]] for at in places]
    if not all(len(own) > _COUNTED and are_plain(own) for own in texts):
        return []
    columns = [(float(own[0]), [*map(float, own[1:])]) for own in texts]
    return columns if len(dict(columns)) == len(columns) else []


def _is_apart(value: float, others: list[float]) -> bool:
    low, high = min(others), max(others)
    return max(low - value, value - high) > _FAR * (high - low) > 0


def _names_years(row: Row, below: list[Row]) -> bool:
    """Beyond doubt, as in Country,Code,2020,2021 over a row that has no year."""
    if row.kinds.count("text") < 2 or not _is_numbered_header(row, below):
        return False
    return _counting_run(row)[0] in _YEARS and not {*map(str, _YEARS)} & {*below[0].cells}


def _counting_run(row: Row) -> list[int]:
    cells = row.of_kind("number")
    if not cells or not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return []
    numbers = [int(cell) for cell in cells]
    return numbers if numbers == list(range(numbers[0], numbers[0] + len(numbers))) else []
