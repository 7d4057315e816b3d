"""R quotes every text, so that its bare NA is a missing value and "NA" is Namibia."""

import re

import numpy as np

from fitline.tables.cells.column import Cells
from fitline.tables.files.formats.splitting import SplitRows
from fitline.tables.files.head import Row
from fitline.tables.line_index import holds


def without_bare_na(body: SplitRows, text: bytes, first: list[Row], delimiter: str) -> list[Cells]:
    """The columns, with NA emptied where the `first` rows show that other cells are quoted."""
    columns = list(body.columns)
    if not any(holds(text, f"{sign}NA".encode()) for sign in (delimiter, "\n")):
        return columns
    start = b"\n".join(text.split(b"\n", first[-1].line)[first[0].line - 1 : first[-1].line])
    quoted = {cell.strip() for cell in re.findall('"([^"]*)"', start.decode())}
    # Both kinds of NA on one line cannot be told apart here, and stay text.
    lines = text.split(b"\n") if b'"NA"' in text else []
    for index, cells in enumerate(columns):
        texts = {cell for row in first for cell in row.cells[index : index + 1]} - {"", "NA"}
        plain = {cell for cell in texts if not {delimiter, '"', "\n"} & {*cell}}  # need no quotes
        if plain and plain <= quoted:
            rows = cells.texts.among(["NA"]).copy()
            for row in np.flatnonzero(rows).tolist() if lines else ():
                rows[row] = b'"NA"' not in lines[body.lines[row] - 1]
            columns[index] = cells.blank(rows) if rows.any() else cells
    return columns
