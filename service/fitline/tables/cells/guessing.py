"""Which type a column is meant to have, whatever is wrong with some of its cells."""

from collections import Counter

from fitline.tables.cells.column import Cells
from fitline.tables.cells.date_formats import parse_with_format
from fitline.tables.cells.number_dates import are_dates
from fitline.tables.cells.spelling import VALUE_KINDS, CellKind, are_plain, is_no_reading, kind_of
from fitline.tables.columns import ColumnType

_TYPE_OF_ARRAY: dict[str, ColumnType] = {"M": "time", "m": "duration"}


def guess_type(cells: Cells, date_format: str | None, compact: bool) -> ColumnType:
    """With `compact`, numbers such as 20240131 are dates even without a format."""
    if cells.is_category or cells.are_flags:
        return "category"
    typed = None if cells.values is None else _TYPE_OF_ARRAY.get(cells.values.dtype.kind, "number")
    if typed and (typed != "number" or not (compact or date_format)):
        return typed
    texts = [text.removesuffix(".0") for text in cells.sample] if typed else cells.sample
    if not date_format and are_dates(texts, compact):
        return "time"
    if not date_format and (typed or are_plain(texts)):
        return "number"
    kinds = Counter[str](_kind(text, date_format) for text in texts)
    n_values = sum(kinds[kind] for kind in VALUE_KINDS)
    if 0 < n_values < kinds["text"]:  # most samples of a trace element may be <LOD
        kinds["text"] -= sum(map(bool, map(is_no_reading, texts)))
    return "category" if kinds["text"] > n_values else max(VALUE_KINDS, key=kinds.__getitem__)


def _kind(text: str, date_format: str | None) -> CellKind:
    kind = kind_of(text)
    if date_format is None or (moment := parse_with_format(text, date_format)) is None:
        return kind
    # strptime would take a price of 201011 for 1 January 2010.
    is_exact = moment.strftime(date_format) in (text, "0" * ("." in text) + text)
    return "number" if kind == "number" and not is_exact else "time"
