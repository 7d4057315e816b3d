"""A table of cells: its columns read on demand, and the words for a cell that cannot be read."""

import re
from abc import abstractmethod
from copy import copy
from typing import ClassVar, Self

import numpy as np

from fitline.errors import MAX_FAULTS, Fault, FitlineError, InvalidInputError, excerpt
from fitline.solver.caching import cached_property
from fitline.tables.cells import spelling
from fitline.tables.cells.categories import read_categories
from fitline.tables.cells.clocks import as_written
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.date_formats import refuse_open_century
from fitline.tables.cells.durations import read_durations, refuse_midnight
from fitline.tables.cells.guessing import guess_type
from fitline.tables.cells.missing import are_named, refuse_codes, refuse_placeholders, without_named
from fitline.tables.cells.number_dates import refuse_dotted_months, refuse_fiscal_years
from fitline.tables.cells.numbers import DecimalMarks, read_flags, read_numbers
from fitline.tables.cells.options import DURATION_FORMATS, CellOptions
from fitline.tables.cells.spelling import kind_of
from fitline.tables.cells.times import read_times
from fitline.tables.columns import Column, ColumnType, Durations, Expected, Flags, Numbers, Times
from fitline.tables.table import Table

_SPECIAL_CELLS = {
    spelling.UNSAVED_FORMULA: (
        "stands for a formula with no saved result",
        "Open the workbook in a spreadsheet program and save it, so that it is calculated.",
    ),
    spelling.SPREADSHEET_ERROR: (
        "is a spreadsheet error",
        "Mend the formula, empty the cell, or list its text in `missing_values`.",
    ),
    spelling.NOT_PLAIN: ("is no plain value", "Give each cell one value, or leave the column out."),
    spelling.NOT_FINITE: (
        "is not finite",
        "Correct it, or make it null or empty if it is missing.",
    ),
}


class CellTable(Table):
    refusal: ClassVar[type[FitlineError]] = InvalidInputError
    options = CellOptions.model_construct()
    # People and instruments write codes for gaps and dates as numbers. Typed values mean what
    # they say.
    is_handwritten = False

    @abstractmethod
    def given(self, index: int) -> Cells:
        """A column's cells as they came."""

    def using(self, options: CellOptions) -> Self:
        if options.of_cells == self.options.of_cells:
            return self
        table = copy(self)
        for cache in ("_cells", "_types", "_columns", "decimal_marks"):
            vars(table).pop(cache, None)
        table.options, table.matrix, table.record = options, None, None
        return table

    @cached_property
    def decimal_marks(self) -> DecimalMarks:
        return DecimalMarks(self.options.decimal)

    def cells(self, index: int) -> Cells:
        if index not in self._cells:
            cells, named = self.given(index), self.options.missing_texts
            self._cells[index] = without_named(cells, named) if named else cells
        return self._cells[index]

    def guess_type(self, index: int) -> ColumnType:
        if self.matrix is not None:
            return "number"
        if index not in self._types:
            self._types[index] = guess_type(
                self.cells(index), self._date_format, self.is_handwritten
            )
        return self._types[index]

    def column(self, index: int, expected: Expected | None) -> Column:
        if self.matrix is not None and expected in (None, "number"):
            return Numbers(self.matrix[:, index])
        if expected == "clock":
            times = self.column(index, "time")
            assert isinstance(times, Times)
            return as_written(times, self.cells(index))
        if expected == "flag":
            flags = read_flags(self.cells(index))
            return self.column(index, "number") if flags is None else Flags(flags)
        if expected is None and self.is_text(index):
            raise self._text_column_error(index)
        guessed = expected or self.guess_type(index)
        column_type = "number" if expected is None and self.cells(index).are_flags else guessed
        try:
            column = self._read(index, column_type)
            if self.is_handwritten:
                self._refuse_disguises(index, column, is_guessed=expected is None)
            if expected is None and isinstance(column, Times) and self._date_format:
                refuse_open_century(column.values, self.cells(index), self._date_format)
            elif expected is None and isinstance(column, Times):
                refuse_fiscal_years(self.cells(index))
        except BadCellsError as bad:
            raise self._refusal(index, bad, is_guessed=expected is None) from None
        return column

    def is_text(self, index: int) -> bool:
        if self.guess_type(index) != "category":
            return False
        return not (self.cells(index).is_category or self.cells(index).are_flags)

    def is_idle(self, index: int) -> bool:
        cells = self.cells(index)
        if cells.values is not None:
            return bool(cells.values[0] != cells.values[0] and cells.empty.all())
        return not cells.sample and bool(cells.empty.all())

    def is_plain_numbers(self, index: int) -> bool:
        """Whether each of a column's cells is a number."""
        numbers = self.numbers_or_none(index)
        return numbers is not None and not np.isnan(numbers).any()

    def numbers_or_none(self, index: int) -> np.ndarray | None:
        """For a look at a column that may never be used, and so may not cause an error."""
        try:
            column = self._read(index, "number") if self.guess_type(index) == "number" else None
        except BadCellsError:
            return None
        return column.values if isinstance(column, Numbers) else None

    @cached_property
    def _cells(self) -> dict[int, Cells]:
        return {}

    @cached_property
    def _types(self) -> dict[int, ColumnType]:
        return {}

    @cached_property
    def _columns(self) -> dict[tuple[int, ColumnType], Column]:
        return {}

    @property
    def _date_format(self) -> str | None:
        given = self.options.date_format
        return None if given in DURATION_FORMATS else given

    def _read(self, index: int, column_type: ColumnType) -> Column:
        if (column := self._columns.get((index, column_type))) is not None:
            return column
        cells = self.cells(index)
        if column_type == "category":
            column = read_categories(cells)
        elif column_type == "time":
            column = Times(read_times(cells, self._date_format))
        elif column_type == "number":
            numbers, named = read_numbers(cells, self.decimal_marks), self.options.missing_texts
            column = (Flags if cells.are_flags else Numbers)(
                np.where(are_named(numbers, named), np.nan, numbers) if named else numbers
            )
        elif self.guess_type(index) == "number":  # of days, as a model reports them
            column = Durations(read_numbers(cells, self.decimal_marks))
        else:
            column = Durations(read_durations(cells, self.options.date_format))
        self._columns[index, column_type] = column
        return column

    def _refuse_disguises(self, index: int, column: Column, is_guessed: bool) -> None:
        if isinstance(column, Durations):
            if is_guessed:
                refuse_midnight(column.values)
        elif isinstance(column, Numbers):
            if is_guessed and not self.options.decimal and not self._date_format:
                refuse_dotted_months(self.cells(index), self.decimal_marks)
            if not self.options.codes_are_real:
                refuse_codes(column.values)
        elif isinstance(column, Times) and not self.options.codes_are_real:
            refuse_placeholders(column.values, self.cells(index))

    def _refusal(self, index: int, bad: BadCellsError, is_guessed: bool) -> FitlineError:
        faults = []
        for row in bad.rows[:MAX_FAULTS].tolist():
            cells = self.cells(index)
            text = cells.text(row).removesuffix("" if cells.values is None else ".0")
            cause, remedy = self._explain(row, index, text) or (bad.cause, bad.remedy)
            pointer, words = self.place(row, index)
            faults.append(Fault(pointer, f"At {words}, {excerpt(text)} {cause}. {remedy}"))
        detail = faults[0].detail
        if is_guessed and kind_of(self.cells(index).text(int(bad.rows[0]))) == "text":
            detail += " A column of categories is listed in `categorical`."
        if len(bad.rows) > 1:
            detail += f" The column has {len(bad.rows):,} such cells."
        return self.refusal(detail, faults=faults)

    def _explain(self, row: int, index: int, text: str) -> tuple[str, str] | None:
        """A better cause and remedy than the reader of the column could give."""
        return next((why for form, why in _SPECIAL_CELLS.items() if re.fullmatch(form, text)), None)

    def _text_column_error(self, index: int) -> FitlineError:
        cells = self.cells(index)
        text = next(text for text in cells.sample if kind_of(text) == "text")
        is_datelike = re.search("[0-9]", text) is not None
        has_failed = is_datelike and self._date_format is not None
        dates = "dates must fit the format" if has_failed else "unusual dates need `date_format`"
        bad = BadCellsError(
            ~cells.missing & ~cells.ascii_texts.matches(spelling.QUANTITY),
            "is text, as is most of the column" + ", and does not fit `date_format`" * has_failed,
            'List the column in `categorical` if it holds categories, or set that to "auto" for '
            "every column of text. Otherwise leave it out of `x`. Numbers must be bare, without "
            "units"
            + (f", and {dates}, with months as numbers or in English." if is_datelike else "."),
        )
        return self._refusal(index, bad, is_guessed=False)
