"""What the rows of a table look like, and so which lines around them are something else."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from fitline.tables.cells.spelling import VALUE_KINDS, CellKind, is_no_reading
from fitline.tables.files.head import Row, usual_width

# In a table of two columns, only its words tell "Exported by,Ann" from a header.
_ABOUT_THE_EXPORT = re.compile(
    r"(?:export(?:ed)?|generated|created|printed|downloaded|report|source|author)(?: .*)?", re.I
)
_NAME_OF_A_FIGURE = re.compile(r"date|rows|records|version", re.I)
_IN_BRACKETS = re.compile(r"\[.*\]|\(.*\)")
_UNIT = (
    "(?:[pnuµμmcdhkMG]?(?:m|g|s|[lL]|V|A|W|Wh|Hz|Pa|bar|mol|M|J|eV|N|t|B)|°?[CFK]|°|deg(?:rees?)?"
    "(?:_? ?[CFK])?|%|pp[mb]|min|h|d|sec|yr|days?|years?|counts?|rpm|dB|psi|[aA]\\.?[uU]\\.?|ft|in"
    "|lbs?|mph|[$€£]|USD|EUR|units?|-|1(?=/))(?:\\^?-?[1-3]|[²³])?"
)
_UNITS = re.compile(f"{_UNIT}(?:[/·* ]{_UNIT}){{0,3}}")


class Shape:
    def __init__(self, rows: Sequence[Row], is_spaced: bool):
        """Where spaces separate the cells, any sentence has some, so their number must be right."""
        tally = Counter((index, kind) for row in rows for index, kind in enumerate(row.kinds))
        filled_columns = {index for index, kind in tally if kind != "empty"}
        self.is_spaced = is_spaced
        self.n_cells = usual_width(rows)
        self.width = len(filled_columns)
        self.spacing = min((b.line - a.line for a, b in pairwise(rows)), default=1)
        self.value_columns: dict[int, CellKind] = {}
        for index in filled_columns:
            counts = {kind: tally[index, kind] for kind in VALUE_KINDS}
            if sum(counts.values()) >= max(tally[index, "text"], 1):
                self.value_columns[index] = max(counts, key=counts.__getitem__)

    def count(self, row: Row) -> tuple[int, int]:
        """In the columns of values, how many of a row's cells fit and do not fit."""
        fits = [
            kind == self.value_columns[index]
            for index, kind in enumerate(row.kinds)
            if index in self.value_columns and kind not in ("empty", "gap")
        ]
        return sum(fits), len(fits) - sum(fits)

    def is_data(self, row: Row) -> bool:
        fits, misfits = self.count(row)
        well_filled = fits == len(self.value_columns) or 2 * row.filled > self.width
        is_aside = is_note(row) or is_detail(row) or self._is_prose(row)
        return fits > 0 and not misfits and well_filled and not is_aside

    def is_title(self, row: Row) -> bool:
        if row.is_rule or self._is_prose(row):
            return True
        if is_note(row) or is_detail(row):
            return row.is_comment or self.count(row)[1] > 0
        return row.filled == 1 < self.width and "text" in row.kinds

    def could_name(self, row: Row) -> bool:
        fits, misfits = self.count(row)
        # The only values may be row numbers, over which pandas and R leave a gap.
        starts_with_a_gap = row.kinds == ["empty", *["text"] * (self.n_cells - 1)]
        misfits += starts_with_a_gap and self.value_columns.keys() == {0}
        if (self.value_columns and misfits <= fits) or row.is_rule or self._is_prose(row):
            return False
        if is_note(row) or is_detail(row):  # NumPy writes its header as a comment
            return row.filled >= self.width and not row.n_values
        return row.filled > 1 or self.width == 1 or (self.width == 2 and not row.cells[0])

    def is_units(self, row: Row) -> bool:
        """A sample called A with the reading M is not enough: it takes brackets, or two units."""
        texts = [cell for cell in row.cells if cell]
        if row.n_values or "gap" in row.kinds or not self.count(row)[1]:
            return False
        if all(map(is_no_reading, texts)):
            return False
        if all(_IN_BRACKETS.fullmatch(text) or text == "-" for text in texts):
            return True
        return self.width > 1 and all(map(_UNITS.fullmatch, texts)) and self.count(row)[1] > 1

    def is_closing(self, row: Row, is_set_apart: bool) -> bool:
        """Whether a last line is a note. One with the table's shape is a row, if a bad one."""
        if row.is_comment or (row.is_rule and self.width > 1):
            return True
        fits, misfits = self.count(row)
        if self._is_prose(row) and (is_set_apart or not fits):
            return True
        texts = row.of_kind("text")
        if fits or self.width == 1 or all(map(is_no_reading, texts)):
            return False
        if row.filled == 1:  # a lone word in a column of text may be a row that was cut short
            return (
                misfits > 0 or is_set_apart or (len(row.cells) < self.n_cells and " " in texts[0])
            )
        is_odd = is_note(row) or len(row.cells) != self.n_cells
        return misfits > 0 if is_odd else misfits > 1 and is_set_apart

    def _is_prose(self, row: Row) -> bool:
        """Where rows have text of their own, it takes more words than values."""
        if not self.is_spaced or len(row.cells) == self.n_cells:
            return False
        return row.kinds.count("text") > row.n_values * (len(self.value_columns) < self.width)


def is_note(row: Row) -> bool:
    return row.is_comment or row.cells[0].endswith(":")


def is_detail(row: Row) -> bool:
    label = row.cells[0]
    is_figure = _NAME_OF_A_FIGURE.fullmatch(label) and row.n_values
    return row.filled == 2 and bool(is_figure or _ABOUT_THE_EXPORT.fullmatch(label))
