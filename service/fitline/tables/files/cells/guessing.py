"""Which type a column is meant to have, whatever is wrong with some of its cells."""

from collections import Counter

from fitline.tables.columns import ColumnType
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.cells.date_formats import parse_with_format
from fitline.tables.files.cells.spelling import CellKind, kind_of


def guess_type(cells: Cells, date_format: str | None) -> ColumnType:
    if cells.plain_numbers is not None and date_format is None:
        return "number"
    kinds = Counter(_kind(text, date_format) for text in cells.sample())
    if kinds["text"] > kinds["number"] + kinds["time"]:
        return "category"
    return "time" if kinds["time"] > kinds["number"] else "number"


def _kind(text: str, date_format: str | None) -> CellKind:
    kind = kind_of(text)
    if date_format is None or (moment := parse_with_format(text, date_format)) is None:
        return kind
    # strptime would take a price of 201011 for 1 January 2010.
    return "number" if kind == "number" and moment.strftime(date_format) != text else "time"
