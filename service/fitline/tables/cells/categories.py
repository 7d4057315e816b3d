"""Reading a column of categories, in which only an empty cell is missing."""

import re

import numpy as np

from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.formulas import restore
from fitline.tables.cells.spelling import JSON_NAN, NOT_PLAIN, SPREADSHEET_ERROR
from fitline.tables.columns import Categories

_is_no_level = re.compile(f"{SPREADSHEET_ERROR}|{NOT_PLAIN}|{JSON_NAN}").fullmatch


def read_categories(cells: Cells) -> Categories:
    if cells.values is None:
        texts, codes = cells.texts.distinct()
    else:
        if (
            cells.values.dtype.kind == "f"
            and (long := np.abs(cells.values) >= np.float64(2**53)).any()
        ):
            raise BadCellsError(
                long, "is too long a number to tell levels apart", "Send it as text."
            )
        _, firsts, codes = np.unique(cells.values, return_index=True, return_inverse=True)
        texts = [text.removesuffix(".0") for text in cells.texts.take(firsts).tolist()]
    if any(errors := [bool(_is_no_level(text)) for text in texts]):
        raise BadCellsError(np.array(errors)[codes], "is not a category", "Correct the cell.")
    # Fixed-width exports pad with NUL.
    return Categories.of([restore(text.rstrip("\0")) for text in texts], codes)
