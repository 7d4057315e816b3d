"""Reading a column of categories, in which only an empty cell is missing."""

from fitline.tables.columns import Categories
from fitline.tables.files.arrow import distinct, matches
from fitline.tables.files.cells.column import BadCellsError, Cells
from fitline.tables.files.cells.spelling import NOT_PLAIN, SPREADSHEET_ERROR
from fitline.tables.files.formulas import restore


def read_categories(cells: Cells) -> Categories:
    if (errors := matches(cells.texts, f"{SPREADSHEET_ERROR}|{NOT_PLAIN}")).any():
        raise BadCellsError(errors, "is not a category", "Correct the cell.")
    texts, codes = distinct(cells.texts)
    # Fixed-width exports pad with NUL.
    spellings = Categories.of([restore(text.rstrip("\0")) for text in texts])
    return Categories(spellings.levels, spellings.codes[codes])
