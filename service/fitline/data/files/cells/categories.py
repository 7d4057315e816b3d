"""Reading a column of categories, in which only an empty cell is missing."""

from fitline.data.columns import Categories
from fitline.data.files.arrow import distinct, matches
from fitline.data.files.cells.column import BadCellsError, Cells
from fitline.data.files.cells.spelling import SPREADSHEET_ERROR
from fitline.data.files.formulas import restore


def read_categories(cells: Cells) -> Categories:
    if (errors := matches(cells.texts, SPREADSHEET_ERROR)).any():
        raise BadCellsError(errors, "is not a category", "Correct the cell.")
    texts, codes = distinct(cells.texts)
    spellings = Categories.of([restore(text) for text in texts])
    return Categories(spellings.levels, spellings.codes[codes])
