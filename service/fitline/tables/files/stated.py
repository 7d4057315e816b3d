"""The numbers of a table, and how closely a cell can be held to a figure that it may state."""

from collections.abc import Iterator

import numpy as np

from fitline.errors import UnreadableTableError
from fitline.solver.arrays import Floats, Mask
from fitline.tables.columns import Numbers
from fitline.tables.files.arrow import pa, pc
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.table import FileTable

_ROUNDED_ADDENDS = 0.005  # cells shown rounded do not add up exactly
_TWO_DIGITS = 0.05  # a cell of one digit is near too many figures to be evidence by itself


def number_columns(table: FileTable) -> Iterator[tuple[int, Floats]]:
    for index in range(len(table.names)):
        if table.guess_type(index) != "number":
            continue
        try:
            column = table.column(index, "number")
        except UnreadableTableError:
            continue  # reported if the column is used
        assert isinstance(column, Numbers)
        yield index, column.values


def rounding(cells: Cells, rows: Mask, at_most: float = _TWO_DIGITS) -> Floats:
    """Half a unit of each cell's last digit, as a share of its number: 0.5 / 38 for 3.8."""
    digits = pc.replace_substring_regex(cells.keep(rows).ascii_texts, "[eE].*|[^0-9]", "")
    whole = pc.utf8_lpad(pc.utf8_slice_codeunits(digits, 0, 30), 1, "0").cast(pa.float64())
    shares = 0.5 / np.maximum(whole.to_numpy(), 1)
    return np.maximum(np.where(shares <= at_most, shares, 0), _ROUNDED_ADDENDS)


def close(
    stated: Floats, expected: Floats | float, tolerance: Floats | float = _ROUNDED_ADDENDS
) -> Mask:
    # A mean of 3.75 is shown as 3.8, and in binary that is a hair over half a unit away.
    return np.abs(stated - expected) <= tolerance * np.abs(stated) * (1 + 1e-9)
