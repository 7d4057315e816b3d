"""Excel workbooks."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import numpy as np
import polars as pl

from fitline.errors import UnreadableTableError, excerpt, listing
from fitline.limits import Limits
from fitline.tables.cells.column import Cells
from fitline.tables.cells.series import SeriesTexts, series_cells
from fitline.tables.files.formats.xlsx_archive import TEXT_MARK, Workbook, prepared
from fitline.tables.files.grid import Grid, Reading, tidy_grid
from fitline.tables.files.head import Row, core, take_head
from fitline.tables.files.layout import find_layout
from fitline.tables.files.options import ReadOptions
from fitline.tables.names import name_key

# zipfile raises RuntimeError for an encrypted member or an unknown compression.
_DAMAGE = (
    BadZipFile,
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    EOFError,
    LookupError,
    OSError,
    ParseError,
    RuntimeError,
    ValueError,
    zlib.error,
)
_STORED_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_TAIL_ROWS = 200
_FIRST_MARCH = 60  # days; a workbook's calendar is wrong before then, so no date lies there


def read_xlsx(data: bytes, options: ReadOptions, limits: Limits) -> Grid:
    try:
        return _read(prepared(data, limits), options)
    except _DAMAGE:
        raise UnreadableTableError(
            "The file is a damaged workbook, or an archive that is not xlsx. Unpack it, or save "
            "it again as xlsx or CSV."
        ) from None


def _read(workbook: Workbook, options: ReadOptions) -> Grid:
    reader = fastexcel.read_excel(workbook.start)
    name = _choose_sheet(reader, options)
    # fastexcel gives a column one type, and its text has a number only to nine decimals.
    texts, numbers = _load(workbook.start, name, "string"), _load(workbook.whole, name, "float")
    rest = numbers[len(texts) :]
    if len(rest) and (rest.width != texts.width or any(rest.null_count().row(0))):
        texts = _load(workbook.whole, name, "string")
    elif len(rest):
        texts = texts.vstack(rest.cast(pl.String))
    span, gaps = options.line_range, options.missing_texts
    texts = texts.head(min(span.stop - 1, len(texts))) if span else texts
    top = span.start if span else 1
    above = take_head(_rows(texts.head(top - 1), 1, gaps), options.header or 0)
    layout = find_layout(above + take_head(_rows(texts, top, gaps), options.header or 0), options)
    tail = [row for row in _rows(texts, max(len(texts) - _TAIL_ROWS, 1), gaps) if row.filled]
    closing = [] if span else layout.closing_rows(tail)

    first = max(layout.last_line_above + 1, top) if layout.header else layout.data[0].line
    lines = range(first, closing[0].line if closing else len(texts) + 1)
    rows = slice(lines.start - 1, lines.stop - 1)
    columns = list(map(_cells, texts[rows], numbers[rows]))
    if early := [index for index, cells in enumerate(columns) if _has_only_early_dates(cells)]:
        durations = _load(workbook.whole, name, "duration")[rows]
        for index in early:
            elapsed = series_cells(durations.to_series(index))
            days = durations.to_series(index).dt.total_days().to_numpy()
            if workbook.has_elapsed or np.nanmax(days) < _FIRST_MARCH:
                columns[index] = _with_durations(columns[index], elapsed)
    skipped = tuple(row.line for row in layout.titles + closing)
    header_line = layout.header.line if layout.header else None
    reading = Reading("xlsx", None, None, header_line, name, skipped, tuple(reader.sheet_names))
    return tidy_grid(layout, columns, lines, reading)


def _load(workbook: bytes, name: str, kind: fastexcel.DType) -> pl.DataFrame:
    """Every row from the first, so that a row's place is its number."""
    reader = fastexcel.read_excel(workbook)
    return reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _rows(texts: pl.DataFrame, first_line: int, gaps: frozenset[str]) -> Iterator[Row]:
    for line, cells in enumerate(texts[first_line - 1 :].iter_rows(), first_line):
        yield Row(line, [(cell or "").strip() for cell in cells], gaps)


def _choose_sheet(reader: fastexcel.ExcelReader, options: ReadOptions) -> str:
    if options.sheet is not None:
        return _find_name(reader.sheet_names, options.sheet)
    if len(reader.sheet_names) == 1:
        return reader.sheet_names[0]
    heads = {}
    for name in reader.sheet_names:
        with suppress(fastexcel.CalamineError):  # a chart has no cells
            sheet = reader.load_sheet(name, header_row=None, dtypes="string")
            if sheet.visible == "visible":
                heads[name] = take_head(_rows(sheet.to_polars(), 1, frozenset()))
    filled = [name for name, head in heads.items() if head]
    tables = [name for name in filled if _holds_values(heads[name])] or filled or list(heads)[:1]
    if len(tables) > 1:
        raise UnreadableTableError(
            f"Several sheets hold a table: {listing(tables)}. Set `sheet` to one of them."
        )
    return tables[0]


def _find_name(names: list[str], wanted: str) -> str:
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    by_key = by_position | {name_key(name): name for name in names}
    if name := wanted if wanted in names else by_key.get(name_key(wanted)):
        return name
    raise UnreadableTableError(
        f"There is no sheet {excerpt(wanted)}. Set `sheet` to one of {listing(names)}.", "/sheet"
    )


def _holds_values(head: list[Row]) -> bool:
    """Tell a table from a cover sheet or notes."""
    rows = core(head)
    return len(head) > 1 and 2 * sum(bool(row.n_values) for row in rows) > len(rows)


def _cells(texts: pl.Series, numbers: pl.Series) -> Cells:
    is_number = numbers.is_finite().fill_null(False) & ~texts.is_in(["true", "false"])
    if is_number.sum() == len(texts) - texts.null_count():
        return series_cells(numbers)
    exact = numbers.cast(pl.String).str.strip_suffix(".0").zip_with(is_number, texts)
    exact = exact.str.strip_prefix(TEXT_MARK)
    is_date = texts.str.contains(_STORED_DATE).fill_null(False)
    exact = texts.str.strip_suffix(" 00:00:00").zip_with(is_date, exact)
    return Cells(SeriesTexts(exact), None, (is_number | is_date).fill_null(False).to_numpy())


def _has_only_early_dates(cells: Cells) -> bool:
    """A workbook stores a duration as a date in its first years."""
    dates = [text for text in cells.sample if text[4:5] == "-"]
    return bool(dates) and max(dates) < "1910" and bool(cells.stored.any())


def _with_durations(cells: Cells, durations: Cells) -> Cells:
    texts = np.where(durations.empty, cells.texts.tolist(), durations.texts.tolist())
    return Cells(SeriesTexts(pl.Series(texts)))
