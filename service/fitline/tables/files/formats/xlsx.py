"""Excel workbooks."""

import io
import zlib
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fitline.errors import UnreadableTableError, excerpt, listing
from fitline.limits import Limits
from fitline.tables.files.arrow import pa
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.cells.spelling import UNSAVED_FORMULA
from fitline.tables.files.formats.xlsx_formulas import unsaved_formulas
from fitline.tables.files.formats.xlsx_size import check_workbook_size
from fitline.tables.files.grid import Grid, Reading, tidy_grid
from fitline.tables.files.head import Row, lower_half, take_head
from fitline.tables.files.layout import find_layout
from fitline.tables.files.options import ReadOptions
from fitline.tables.names import name_key

# zipfile raises RuntimeError for an encrypted member or an unknown compression.
_DAMAGE = (
    BadZipFile,
    CalamineError,
    EOFError,
    LookupError,
    OSError,
    ParseError,
    RuntimeError,
    ValueError,
    zlib.error,
)


class _Sheet(NamedTuple):
    name: str
    first_line: int
    first_column: int
    rows: Sequence[Sequence[object]]
    head: list[Row]


def read_xlsx(data: bytes, options: ReadOptions, limits: Limits) -> Grid:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            archive.getinfo("xl/workbook.xml")  # calamine opens other formats, which we cannot size
            check_workbook_size(archive, limits)
            with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
                sheet = _choose_sheet(workbook, options)
            sheet = _mark_unsaved_formulas(sheet, archive, options)
    except _DAMAGE:
        raise UnreadableTableError(
            "The file is a damaged workbook, or an archive that is not xlsx. Unpack it, or save "
            "it again as xlsx or CSV."
        ) from None

    layout = find_layout(sheet.head, options.header)
    first_line = layout.header.line + 1 if layout.header else layout.data[0].line
    rows = sheet.rows[first_line - sheet.first_line :]
    reading = Reading(
        "xlsx",
        header_line=layout.header.line if layout.header else None,
        sheet=sheet.name,
        skipped_lines=tuple(row.line for row in layout.titles),
    )
    columns = [_to_cells([row[index] for row in rows]) for index in range(len(rows[0]))]
    return tidy_grid(layout, columns, np.arange(len(rows)) + first_line, reading)


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions) -> _Sheet:
    worksheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        return _load(workbook, _find_name([s.name for s in worksheets], options.sheet), options)

    visible = [s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible]
    # Only the head of each is kept, so that many sheets take no more memory than one.
    heads = {}
    for name in visible:
        sheet = _load(workbook, name, options)
        heads[name] = sheet.head
    filled = [name for name, head in heads.items() if head]
    tables = [name for name in filled if _holds_values(heads[name])] or filled or visible[:1]
    if len(tables) > 1:
        raise UnreadableTableError(
            f"Several sheets hold a table: {listing(tables)}. Set `sheet` to one of them."
        )
    return sheet if tables[0] == visible[-1] else _load(workbook, tables[0], options)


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
    rows = lower_half(head)
    with_values = sum(row.has_values for row in rows)
    return len(head) > 1 and 2 * with_values > len(rows)


def _load(workbook: CalamineWorkbook, name: str, options: ReadOptions) -> _Sheet:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    return _Sheet(name, top + 1, left + 1, rows, _head(rows, top + 1, options))


def _head(rows: Sequence[Sequence[object]], first_line: int, options: ReadOptions) -> list[Row]:
    as_text = (Row(line, list(map(_text, row))) for line, row in enumerate(rows, first_line))
    return take_head(as_text, options.header)


def _mark_unsaved_formulas(sheet: _Sheet, archive: ZipFile, options: ReadOptions) -> _Sheet:
    places = list(unsaved_formulas(archive, sheet.name))
    if not places or not sheet.rows:
        return sheet
    rows, width = [list(row) for row in sheet.rows], len(sheet.rows[0])
    for line, column in places:
        row, index = line - sheet.first_line, column - sheet.first_column
        if row >= 0 and 0 <= index < width:
            rows += [[""] * width for _ in range(row + 1 - len(rows))]
            rows[row][index] = UNSAVED_FORMULA
    return sheet._replace(rows=rows, head=_head(rows, sheet.first_line, options))


def _to_cells(values: list[object]) -> Cells:
    stored = [type(value) in (int, float) or isinstance(value, date) for value in values]
    return Cells(pa.chunked_array([list(map(_text, values))], pa.string()), np.array(stored, bool))


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, CellError):
        return value.value
    return str(value).upper() if isinstance(value, bool) else str(value).strip()
