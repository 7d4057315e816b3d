"""Reading a column of categories, in which only an empty cell is missing."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Indices
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.formulas import restore
from fitline.tables.cells.spelling import JSON_NAN, NOT_PLAIN, SPREADSHEET_ERROR
from fitline.tables.columns import Categories

_NEEDLESS_END = re.compile(r"(?:T00:00:00)?(?:\.0+)?$")
_is_no_level = re.compile(f"{SPREADSHEET_ERROR}|{NOT_PLAIN}|{JSON_NAN}").fullmatch


def _distinct(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """A row of each value, in rising order of value, and each row's place among those."""
    is_number = values.dtype.kind in "fi" and len(values) > 0
    if is_number and float(high := values.max()) - float(low := values.min()) < len(values):
        offsets = values.astype(np.intp)
        if values.dtype.kind == "i" or (offsets == values).all():  # which need no sorting
            offsets -= int(low)
            rows = np.full(int(high) - int(low) + 1, -1)
            rows[offsets] = np.arange(len(values))
            if (is_taken := rows >= 0).all():
                return rows, offsets
            return rows[is_taken], (is_taken.cumsum() - 1).take(offsets)
    return np.unique(values, return_index=True, return_inverse=True)[1:]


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
        firsts, codes = _distinct(cells.values)
        texts = cells.texts.take(firsts).tolist()
        texts = [text if text.isdigit() else _NEEDLESS_END.sub("", text) for text in texts]
    if any(errors := [bool(_is_no_level(text)) for text in texts]):
        raise BadCellsError(np.array(errors)[codes], "is not a category", "Correct the cell.")
    # Fixed-width exports pad with NUL.
    return Categories.of([restore(text.rstrip("\0")) for text in texts], codes)
