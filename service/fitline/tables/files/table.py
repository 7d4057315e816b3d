"""A file's grid as a table of named columns, whose refusals name the line."""

import re

from fitline.errors import MAX_FAULTS, Fault, UnreadableTableError, excerpt
from fitline.tables.columns import Column, ColumnType, Numbers, Times
from fitline.tables.files.cells.categories import read_categories
from fitline.tables.files.cells.column import BadCellsError
from fitline.tables.files.cells.guessing import guess_type
from fitline.tables.files.cells.numbers import DecimalMarks, read_numbers
from fitline.tables.files.cells.spelling import (
    CLOCK_ALONE,
    NO_READING,
    NOT_PLAIN,
    SPREADSHEET_ERROR,
    UNSAVED_FORMULA,
    kind_of,
)
from fitline.tables.files.cells.times import read_times
from fitline.tables.files.formulas import restore
from fitline.tables.files.grid import Grid
from fitline.tables.files.options import ReadOptions
from fitline.tables.names import default_names, name_key
from fitline.tables.table import Place, Table

_LONGEST_PREAMBLE = 20  # rows of export details that may have passed for data
_CLOCK_CAUSE = "is a time of day or a duration, with no date"
_CLOCK_REMEDY = "Add a date, as in 2024-01-31 09:00, or write minutes as plain numbers."


class FileTable(Table):
    def __init__(self, grid: Grid, options: ReadOptions):
        if not grid.columns or not len(grid.lines):
            raise UnreadableTableError("The file is empty. Send a table with at least one row.")
        self.reading = grid.reading
        self.line_word = "line" if grid.reading.format == "csv" else "row"
        self.empty_lines = grid.empty_lines
        self.rowlike_titles = grid.rowlike_titles
        self.cells = grid.columns
        self.decimal_marks = DecimalMarks(grid.columns, grid.reading.delimiter, options.decimal)
        self.n_rows = len(grid.lines)
        self.named = grid.names is not None
        if grid.names is None:
            self.names = default_names(len(grid.columns))
        else:
            self.names = [restore(name) or f"column {i}" for i, name in enumerate(grid.names, 1)]
        self._lines = grid.lines
        self._date_format = options.date_format
        self._read: dict[tuple[int, ColumnType], Column] = {}
        self._refuse_duplicate_names()

    def line(self, row: int) -> int:
        """The line as an editor shows it; in a workbook or Parquet, the row counted from 1."""
        return int(self._lines[row])

    def place(self, row: int, index: int) -> Place:
        words = f"{self.line_word} {self.line(row)}, column {excerpt(self.names[index])}"
        return Place(f"/{row}/{index}", words)

    def texts(self, index: int, stop: int | None = None) -> list[str | None]:
        """A column's cells as trimmed text, or None where empty."""
        return [text or None for text in self.cells[index].slice(0, stop)]

    def guess_type(self, index: int) -> ColumnType:
        """The type of most of a column's cells."""
        return guess_type(self.cells[index], self._date_format)

    def column(self, index: int, expected: ColumnType | None) -> Column:
        column_type = expected or self.guess_type(index)
        if expected is None and column_type == "category":
            raise self._text_column_error(index)
        if (index, column_type) not in self._read:
            try:
                self._read[index, column_type] = self._read_as(index, column_type)
            except BadCellsError as bad:
                raise self._refusal(index, bad) from None
        return self._read[index, column_type]

    def _read_as(self, index: int, column_type: ColumnType) -> Column:
        cells = self.cells[index]
        if column_type == "number":
            return Numbers(read_numbers(cells, self.decimal_marks))
        if column_type == "time":
            return Times(read_times(cells, self._date_format))
        return read_categories(cells)

    def _refusal(self, index: int, bad: BadCellsError) -> UnreadableTableError:
        faults = [self._fault(int(row), index, bad) for row in bad.rows[:MAX_FAULTS]]
        count = f" The column has {len(bad.rows):,} such cells." if len(bad.rows) > 1 else ""
        return UnreadableTableError(faults[0].detail + count, faults=faults)

    def _fault(self, row: int, index: int, bad: BadCellsError) -> Fault:
        text, cause, remedy = self.cells[index].text(row), bad.cause, bad.remedy
        if text == UNSAVED_FORMULA:
            pointer, words = self.place(row, index)
            return Fault(
                pointer,
                f"At {words}, the formula has no saved result. Open the workbook in a spreadsheet "
                "program and save it, so that its formulas are calculated.",
            )
        if re.fullmatch(CLOCK_ALONE, text):
            cause, remedy = _CLOCK_CAUSE, _CLOCK_REMEDY
        elif re.fullmatch(SPREADSHEET_ERROR, text):
            cause, remedy = "is a spreadsheet error", "Mend the formula, or empty the cell."
        elif text == NOT_PLAIN:
            cause, remedy = "stands for lists, structures or bytes", "Leave the column out."
        elif self.named and name_key(text) == name_key(self.names[index]):
            cause, remedy = "repeats the column's name", "Delete the repeated header."
        elif self._looks_like_a_header(row):
            cause += ", in what looks like a row of units or of names"
            remedy = (
                f"Delete that row, or set `header` to {self.line(row)} if it has the names. If it "
                "is an observation, correct or empty the cell."
            )
        pointer, words = self.place(row, index)
        return Fault(pointer, f"At {words}, {excerpt(text)} {cause}. {remedy}")

    def _looks_like_a_header(self, row: int) -> bool:
        if self.reading.format == "parquet" or row > (0 if self.named else _LONGEST_PREAMBLE):
            return False
        texts = [cells.text(row) for cells in self.cells]
        if {"number", "time"} & set(map(kind_of, texts)):
            return False
        # A sample's name is no evidence, and nor is "<LOD".
        return any(
            kind_of(text) == "text"
            and not re.fullmatch(NO_READING, text)
            and self.guess_type(index) != "category"
            for index, text in enumerate(texts)
        )

    def _text_column_error(self, index: int) -> UnreadableTableError:
        cells = self.cells[index]
        rows = (row for row, text in enumerate(cells.texts) if kind_of(text.as_py()) == "text")
        row = next(rows, 0)
        pointer, words = self.place(row, index)
        if re.fullmatch(CLOCK_ALONE, cells.text(row)):
            return UnreadableTableError(
                f"At {words}, {excerpt(cells.text(row))} {_CLOCK_CAUSE}. {_CLOCK_REMEDY} If each "
                "time is a group, list the column in `categorical`.",
                pointer,
            )
        return UnreadableTableError(
            f"At {words}, {excerpt(cells.text(row))} is text, as is most of the column. List the "
            "column in `categorical` if it holds categories, or leave it out of `x`. Numbers must "
            "be bare, without units, and unusual dates need `date_format`.",
            pointer,
        )

    def _refuse_duplicate_names(self) -> None:
        for indices in self._indices_by_key.values():
            if len(indices) > 1:
                first, second = indices[:2]
                line = self.reading.header_line
                raise UnreadableTableError(
                    f"Duplicate column names{f' on line {line}' if line else ''}: column "
                    f"{first + 1} is {excerpt(self.names[first])} and column {second + 1} is "
                    f"{excerpt(self.names[second])}. Rename one; letter case and spacing do not "
                    "tell names apart."
                )
