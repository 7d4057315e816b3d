"""A file's grid as a table of named columns, whose refusals name the line."""

import re

from fitline.errors import UnreadableTableError, excerpt
from fitline.solver.caching import cached_property
from fitline.tables.cells.column import Cells
from fitline.tables.cells.formulas import restore
from fitline.tables.cells.numbers import DecimalMarks
from fitline.tables.cells.spelling import is_no_reading, kind_of
from fitline.tables.cells.table import CellTable
from fitline.tables.files.grid import Grid
from fitline.tables.files.head import YEARS, Row
from fitline.tables.files.layout import EMPTY_FILE, NoRowsError
from fitline.tables.files.options import ReadOptions
from fitline.tables.names import default_names, name_key
from fitline.tables.table import Place

_LONGEST_PREAMBLE = 20  # rows of export details that may have passed for data
# What pandas and R call a column of row numbers, once they have read it back without a name.
_NO_NAME = re.compile(r"|Unnamed: 0(?:\.[0-9])?|\.\.\.1|rownames")
_CLOCK = re.compile("[0-9:]{4,8} ?[ap]m", re.I)


class FileTable(CellTable):
    refusal = UnreadableTableError

    def __init__(self, grid: Grid, options: ReadOptions):
        if not grid.columns or not len(grid.lines):
            raise NoRowsError(EMPTY_FILE)
        self.options = options
        self.reading = grid.reading
        self.is_handwritten = grid.reading.format in ("csv", "xlsx")
        self.line_word = "line" if grid.reading.format == "csv" else "row"
        self.empty_lines = grid.empty_lines
        self.rowlike_titles = grid.rowlike_titles
        self.n_rows = len(grid.lines)
        self.named = grid.names is not None
        if grid.names is None:
            self.names = default_names(len(grid.columns))
        else:
            self.names = [restore(name) or f"column {i}" for i, name in enumerate(grid.names, 1)]
        self._grid = grid
        self._is_cut = not (options.lines or "-").endswith("-")
        self.matrix = None if options.missing_texts or options.date_format else grid.matrix
        self.ranges, self.row_numbers = grid.ranges, grid.row_numbers
        self._refuse_duplicate_names()

    def given(self, index: int) -> Cells:
        return self._grid.columns[index]

    @cached_property
    def decimal_marks(self) -> DecimalMarks:
        columns = self._all_cells if self.is_handwritten else None
        return DecimalMarks(self.options.decimal, columns, self.reading.delimiter)

    def line(self, row: int) -> int:
        """The line as an editor shows it; in other files than text, the row counted from 1."""
        return int(self._grid.lines[row])

    def lines_from(self, row: int) -> str:
        """As `lines` takes them. It would take closing notes for rows, so they are left out."""
        last = self.line(self.n_rows - 1)
        has_notes = max(self.reading.skipped_lines, default=0) > last
        return f"{self.line(row)}-{last if has_notes or self._is_cut else ''}"

    def place(self, row: int, index: int) -> Place:
        words = f"{self.line_word} {self.line(row)}, column {excerpt(self.names[index])}"
        return Place(f"/{row}/{index}", words)

    def find(self, name: str, pointer: str, advice: str = "") -> int:
        for index in range(len(self.names)) if self.is_handwritten and not self.has(name) else ():
            keys = [name_key(text or "") for text in self.texts(index, _LONGEST_PREAMBLE)]
            if name_key(name) in keys:
                line = self.line(keys.index(name_key(name)))
                advice = f" If the names are on {self.line_word} {line}, set `header` to {line}."
        return super().find(name, pointer, advice)

    def texts(self, index: int, stop: int) -> list[str | None]:
        """A column's first cells as trimmed text, or None where empty."""
        return [text or None for text in self.given(index).texts.some(range(self.n_rows)[:stop])]

    def is_idle(self, index: int) -> bool:
        return super().is_idle(index) or self._labels_the_rows(index)

    def _labels_the_rows(self, index: int) -> bool:
        """Years or dates with no name are an index that means something."""
        names = self._grid.names
        if names is None or not all(map(_NO_NAME.fullmatch, names[: index + 1])):
            return False
        if self.is_text(index):
            return len(self.cells(index).texts.distinct()[0]) == self.n_rows
        numbers = self.numbers_or_none(index)
        if numbers is None or not numbers.min() >= 0 or (numbers % 1).any():
            return False
        return not YEARS[0] <= numbers.min() <= numbers.max() <= YEARS[1]

    def _all_cells(self) -> list[Cells]:
        return [self.cells(index) for index in range(len(self.names))]

    def _explain(self, row: int, index: int, text: str) -> tuple[str, str] | None:
        if special := super()._explain(row, index, text):
            return special
        if _CLOCK.fullmatch(text):
            return "is a time of day, with no date", "Add a date, as in 2024-01-31 9:00 PM."
        if self.named and name_key(text) == name_key(self.names[index]):
            return "repeats the column's name", "Delete the repeated header."
        if self._looks_like_a_header(row) and not self.is_text(index):
            below = range(row + 1, min(row + _LONGEST_PREAMBLE, self.n_rows))
            if (start := next(filter(self._has_a_value, below), None)) is None:
                return None
            names = f", or `header` to {self.line(row)} if it has the names" * (start == row + 1)
            return (
                "is text, in what looks like a row of units or of names",
                f"Set `lines` to {self.lines_from(start)} to leave that row out{names}. If it is "
                "an observation, correct or empty the cell.",
            )
        return None

    def _has_a_value(self, row: int) -> bool:
        """Of its column's type, or a mark for one that was not measured."""
        texts = (cells.text(row) for cells in self._grid.columns)
        return any(
            kind_of(text) in ("number", "gap", self.guess_type(at)) or is_no_reading(text)
            for at, text in enumerate(texts)
        )

    def _looks_like_a_header(self, row: int) -> bool:
        if not self.is_handwritten or row > (0 if self.named else _LONGEST_PREAMBLE):
            return False
        texts = [cells.text(row) for cells in self._grid.columns]
        # A sample's name is no evidence, and nor is "<LOD".
        return not Row(row, texts).n_values and any(
            kind_of(text) == "text" and not is_no_reading(text) and not self.is_text(at)
            for at, text in enumerate(texts)
        )

    def _refuse_duplicate_names(self) -> None:
        firsts: dict[str, int] = {}
        for second, name in enumerate(self.names):
            if (first := firsts.setdefault(name_key(name, match_case=True), second)) != second:
                line = self.reading.header_line
                raise UnreadableTableError(
                    f"Duplicate column names{f' on line {line}' if line else ''}: column "
                    f"{first + 1} is {excerpt(self.names[first])} and column {second + 1} is "
                    f"{excerpt(name)}. Rename one; spacing does not tell names apart."
                )
